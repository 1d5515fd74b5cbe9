"""Everything round the objects: background, occluders, light, camera and effects."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from synthgen.spec.base import Images, Spec, Textures
from synthgen.spec.colors import Color
from synthgen.spec.distributions import Number, Within
from synthgen.spec.objects import Share, Size, Turn

MAX_SHAPES = 10_000
MAX_LIGHTS = 4


class ShapeLook(Spec):
    textures: Textures = Field("builtin", description="`builtin`, `none`, or your images: a file, folder or glob.")
    plain: Share | None = Field(
        None, description="The share of shapes with a colour and no texture. Unset, 0 if you give `textures`, else 0.3."
    )
    color: Color = Field("random", description="The colour of plain shapes.")
    hue: Turn = Field([0, 360], description="Degrees by which each shape's texture is shifted in hue.")

    @property
    def plain_share(self) -> Number:
        if self.textures == "none":
            return 1
        if self.plain is None:
            return 0 if "textures" in self.model_fields_set else 0.3
        return self.plain


class ClutterBackground(ShapeLook):
    """Randomly turned shapes that cover the frame."""

    kind: Literal["clutter"] = "clutter"
    count: Annotated[Number, Within(0, MAX_SHAPES, whole=True)] = Field(
        {"log_uniform": [8, 300]}, description="Shapes an image, before a wall."
    )
    size: Size | None = Field(None, description="As `objects.size`. Unset, large enough to cover the frame.")


class ColorBackground(Spec):
    """One exact colour. It turns off the default occluders and effects."""

    kind: Literal["color"] = "color"
    color: Color = Field("#808080", description="The colour of every pixel outside the objects.")


class SkyBackground(Spec):
    """A plain sky over plain ground, like Unity's default scene."""

    kind: Literal["sky"] = "sky"
    horizon: Share = Field(0.5, description="Its place, from the top of the image (0) to the bottom (1).")


class ImagesBackground(Spec):
    """A part of one of your photos."""

    kind: Literal["images"] = "images"
    images: Images = Field(description="A file, a folder, a glob, or a list of these.")
    crop: Annotated[Number, Within(0.01, 1)] = Field(
        [0.6, 1], description="The part shown, as a share of the largest crop that has the image's shape."
    )


def background_kind(keys: dict[str, Any]) -> Any:
    """The kind given, or the one that the keys imply."""
    implied = {"images": "images", "horizon": "sky"} | ({"color": "color"} if len(keys) == 1 else {})
    return keys.get("kind", next((kind for key, kind in implied.items() if key in keys), "clutter"))


def _default_kind(value: Any) -> Any:
    if isinstance(value, str):
        return {"kind": str(value)}
    return {"kind": background_kind(value)} | value if isinstance(value, dict) else value


Background = Annotated[
    ClutterBackground | ColorBackground | SkyBackground | ImagesBackground,
    Field(discriminator="kind"),
    BeforeValidator(_default_kind),
]


class Occluders(ShapeLook):
    """Unlabelled shapes in front of the objects."""

    count: Annotated[Number, Within(0, 1000, whole=True)] = Field([0, 5], description="Shapes an image.")
    size: Size | None = Field(None, description="As `objects.size`. Unset, 0.4 to 1 times an object's.")
    aimed: Share = Field(0.6, description="The share that are put over an object's edge. The rest lie anywhere.")


class Lighting(Spec):
    """Distant lights, and light from all round. Give constants for a fixed light."""

    count: Annotated[Number, Within(0, MAX_LIGHTS, whole=True)] = Field(
        [1, 2], description="Lights an image. Those after the first are fill: 0.3 times as strong, with no shadow."
    )
    azimuth: Turn = Field([-75, 75], description="Degrees to the right of the camera.")
    elevation: Annotated[Number, Within(-90, 90)] = Field([-10, 70], description="Degrees above the camera.")
    color: Color = Field([[0.85, 1], [0.85, 1], [0.75, 1]], description="Each light's colour.")
    intensity: Annotated[Number, Within(0, 100)] = Field(
        [0.3, 1.2], description="At 1, a white matt surface that faces a white light is just white."
    )
    ambient: Annotated[Number, Within(0, 100)] = Field(
        [0.2, 0.7], description="Light from the sky, on the same scale. The ground gives 0.4 times as much."
    )
    shadows: bool = Field(True, description="Whether the first light casts shadows.")


class Camera(Spec):
    """A perspective camera."""

    fov: Annotated[Number, Within(1, 120)] = Field([40, 65], description="Degrees across the image's longer side.")
    elevation: Annotated[Number, Within(-90, 90)] = Field(
        [5, 65], description="Degrees above the horizon from which upright objects are seen."
    )
    distance: Annotated[Number, Within(0.001, 10_000)] = Field(1, description="Metres to the objects at depth 1.")


class Blur(Spec):
    """Gaussian blur."""

    kind: Literal["blur"] = "blur"
    sigma: Annotated[Number, Within(0, 50)] = Field([0.3, 1.3], description="In pixels.")
    probability: float = Field(1, ge=0, le=1, description="The share of images that get it.")


class Noise(Spec):
    """Gaussian noise, in each channel of each pixel."""

    kind: Literal["noise"] = "noise"
    sigma: Share = Field([0, 0.03], description="As a share of full brightness.")
    probability: float = Field(1, ge=0, le=1, description="The share of images that get it.")


Effect = Annotated[
    Blur | Noise,
    Field(discriminator="kind"),
    BeforeValidator(lambda value: {"kind": str(value)} if isinstance(value, str) else value),
]
