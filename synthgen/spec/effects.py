"""What a lens, a sensor and a camera's software do to an image."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from synthgen.spec.base import Spec
from synthgen.spec.distributions import Number, Within
from synthgen.spec.objects import Share

Pixels = Annotated[Number, Within(0, 50)]
Stops = Annotated[Number, Within(-8, 8)]
Factor = Annotated[Number, Within(0, 4)]


class Chance(Spec):
    probability: float = Field(1, ge=0, le=1, description="The share of images that get it.")


class Exposure(Chance):
    """More or less light."""

    kind: Literal["exposure"] = "exposure"
    stops: Stops = Field({"normal": [0, 0.45]}, description="Each doubles the light.")
    auto: Share = Field(0, description="How far the image is first brought to mid grey, as a camera's meter does.")


class WhiteBalance(Chance):
    """A colour cast."""

    kind: Literal["white_balance"] = "white_balance"
    warmth: Stops = Field({"normal": [0, 0.35]}, description="Stops of red over blue.")
    tint: Stops = Field({"normal": [0, 0.07]}, description="Stops of green over red and blue.")


class Vignette(Chance):
    """Darker corners."""

    kind: Literal["vignette"] = "vignette"
    strength: Share = Field([0.05, 0.4], description="The share of brightness that the corners lose.")


class Defocus(Chance):
    """A lens out of focus: each point becomes a disc."""

    kind: Literal["defocus"] = "defocus"
    radius: Pixels = Field([0.8, 2.5], description="In pixels.")


class MotionBlur(Chance):
    """A camera that moved: each point becomes a line, centred on it."""

    kind: Literal["motion_blur"] = "motion_blur"
    length: Pixels = Field([2, 8], description="In pixels.")
    angle: Annotated[Number, Within(-360, 360)] = Field([0, 180], description="Degrees clockwise from level.")


class Blur(Chance):
    """Gaussian blur."""

    kind: Literal["blur"] = "blur"
    sigma: Pixels = Field([0.3, 1.3], description="In pixels.")


class Noise(Chance):
    """Sensor noise: Gaussian, in each channel."""

    kind: Literal["noise"] = "noise"
    sigma: Share = Field([0, 0.03], description="As a share of full brightness.")
    grain: Annotated[Number, Within(1, 16)] = Field(1, description="The size of its specks, in pixels.")


class Tone(Chance):
    """The camera's own grading."""

    kind: Literal["tone"] = "tone"
    contrast: Factor = Field([0.8, 1.25], description="1 changes nothing.")
    saturation: Factor = Field([0.75, 1.35], description="1 changes nothing, and 0 is grey.")


class Sharpen(Chance):
    """The halos that a camera's sharpening leaves."""

    kind: Literal["sharpen"] = "sharpen"
    amount: Factor = Field([0.3, 1.2], description="How much of the fine detail is added again.")


class Jpeg(Chance):
    """Compression artefacts."""

    kind: Literal["jpeg"] = "jpeg"
    quality: Annotated[Number, Within(1, 100)] = Field([30, 85], description="From 1 to 100.")


Effect = Annotated[
    Exposure | WhiteBalance | Vignette | Defocus | MotionBlur | Blur | Noise | Tone | Sharpen | Jpeg,
    Field(discriminator="kind"),
    BeforeValidator(lambda value: {"kind": str(value)} if isinstance(value, str) else value),
]
