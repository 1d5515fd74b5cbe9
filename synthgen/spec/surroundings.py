"""Everything round the objects: background, occluders, light, camera and effects."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from synthgen.spec.base import Environments, Images, Models, Spec, Textures
from synthgen.spec.colors import Color
from synthgen.spec.distributions import Number, Within
from synthgen.spec.objects import Share, Size, Turn

MAX_SHAPES = 10_000
MAX_LIGHTS = 4


class ShapeLook(Spec):
    textures: Textures = Field("builtin", description="`builtin`, `none`, or your images: a file, folder or glob.")
    plain: Share | None = Field(
        None,
        description="The share of shapes with a colour and no texture. Unset, 0 if you give `textures`, else 0.45.",
    )
    color: Color = Field("random", description="The colour of plain shapes.")
    hue: Turn = Field([0, 360], description="Degrees by which each shape's texture is shifted in hue.")
    lifelike: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The share that are like things in a room: thin or flat, dark or grey, or of an object's colour. "
        "Unset, 0 if you give `textures` or `color`, else 0.8.",
    )

    def completed(self) -> Self:
        """With the defaults that depend on other keys."""
        own = 0 if {"textures", "color"} & self.model_fields_set else 0.8
        lifelike = own if self.lifelike is None else self.lifelike
        return self.model_copy(update={"plain": self.plain_share, "lifelike": lifelike})

    @property
    def plain_share(self) -> Number:
        if self.textures == "none":
            return 1
        if self.plain is None:
            return 0 if "textures" in self.model_fields_set else 0.45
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


class SurfaceBackground(ShapeLook):
    """The objects rest on an endless floor, a table, or a conveyor belt."""

    kind: Literal["floor", "table", "belt"] = "floor"
    hue: Turn = Field({"normal": [0, 40]}, description="Degrees by which each texture is shifted in hue.")
    count: Annotated[Number, Within(0, 1000, whole=True)] = Field(
        0, description="Loose shapes that lie about, less those that would touch or hide an object."
    )
    litter: Annotated[Number, Within(0, 1000, whole=True)] = Field(
        {"choice": [0, 0, 0, 3, 10, 40]}, description="Flat scraps, stains and sheets of paper."
    )
    width: Annotated[Number, Within(0.05, 10)] = Field(
        [0.7, 1.1], description="Of a table or belt, as a share of the image's shorter side."
    )
    turn: Turn = Field([0, 360], description="Degrees by which it is turned. At 0 a belt runs across the image.")


class ShelfBackground(ShapeLook):
    """The objects stand on shelves, in rows of repeated products that touch, with their fronts outwards."""

    kind: Literal["shelf"] = "shelf"
    facings: Annotated[Number, Within(1, 100, whole=True)] = Field([1, 4], description="Copies side by side.")
    turn: Annotated[Number, Within(-60, 60)] = Field([-20, 20], description="Degrees from square to the camera.")


def background_kind(keys: dict[str, Any]) -> Any:
    """The kind given, or the one that the keys imply."""
    implied = {"images": "images", "horizon": "sky"} | ({"color": "color"} if len(keys) == 1 else {})
    return keys.get("kind", next((kind for key, kind in implied.items() if key in keys), "clutter"))


def _default_kind(value: Any) -> Any:
    if isinstance(value, str):
        return {"kind": str(value)}
    return {"kind": background_kind(value)} | value if isinstance(value, dict) else value


Background = Annotated[
    ClutterBackground | ColorBackground | SkyBackground | ImagesBackground | SurfaceBackground | ShelfBackground,
    Field(discriminator="kind"),
    BeforeValidator(_default_kind),
]


class Occluders(ShapeLook):
    """Unlabelled things among the objects and in front of them."""

    count: Annotated[Number, Within(0, 1000, whole=True)] = Field([0, 5], description="Things an image.")
    size: Size | None = Field(None, description="As `objects.size`. Unset, about an object's.")
    aimed: Share = Field(
        0.5, description="The share that each hide a part of an object; 1 if you give `visible`. The rest keep clear."
    )
    visible: Share = Field([0.35, 0.9], description="The share of an object that shows when something is put over it.")
    hover: float = Field(
        0, ge=0, le=1, description="On a surface, the share of those that hang over an object they cannot hide at rest."
    )
    alike: Share = Field(
        0.7,
        description="The share that are models, not simple shapes. The built-in ones often take an object's colour. "
        "Unset, 1 if you give `models`, and 0 if you give the shapes a look.",
    )
    models: Models | None = Field(None, description="Your own distractors, as a class's `models`.")


class Lighting(Spec):
    """Distant lights, and light from all round. Give constants for a fixed light."""

    count: Annotated[Number, Within(0, MAX_LIGHTS, whole=True)] = Field(
        [1, 3], description="Lights an image. Only the first casts shadows."
    )
    azimuth: Turn = Field([-75, 75], description="Degrees to the right of the camera.")
    elevation: Annotated[Number, Within(-90, 90)] = Field([-10, 70], description="Degrees above the camera.")
    color: Color = Field([[0.85, 1], [0.85, 1], [0.75, 1]], description="Each light's colour.")
    intensity: Annotated[Number, Within(0, 100)] = Field(
        [0.1, 1.1], description="At 1, a white matt surface that faces a white light is just white."
    )
    fill: Share = Field(0.3, description="The strength of the lights after the first, as a share of `intensity`.")
    ambient: Annotated[Number, Within(0, 100)] = Field(
        [0.2, 0.8], description="Light from the sky, on the same scale. The ground gives 0.4 times as much."
    )
    environment: Environments = Field(
        "builtin",
        description="How that light is spread: `builtin` rooms and skies, your HDRIs (`.hdr` or `.exr`), or `none` for "
        "an even sky. Unset, `none` if you give `ambient`.",
    )
    shadows: bool = Field(True, description="Whether there are shadows.")
    softness: Annotated[Number, Within(0, 90)] = Field(
        {"log_uniform": [2, 50]}, description="Degrees that the first light spans, which softens shadows on a surface."
    )


class Intrinsics(Spec):
    """A real camera's matrix, as OpenCV's calibration gives it, for an image of this scenario's size."""

    fx: float = Field(gt=1, le=1e6, description="The focal length across, in pixels.")
    fy: float | None = Field(None, gt=1, le=1e6, description="And down. Unset, `fx`.")
    cx: float | None = Field(None, ge=0, le=1e4, description="The optical axis's column. Unset, the middle.")
    cy: float | None = Field(None, ge=0, le=1e4, description="And its row.")


class Camera(Spec):
    """A perspective camera."""

    fov: Annotated[Number, Within(1, 120)] = Field(
        [40, 65], description="Degrees across the image's longer side. Unset, 50 at physical scale."
    )
    intrinsics: Intrinsics | None = Field(None, description="Replaces `fov`.")
    elevation: Annotated[Number, Within(-90, 90)] = Field(
        [5, 80], description="Degrees above the horizon from which upright objects, and surfaces, are seen."
    )
    roll: Turn = Field(0, description="Degrees by which the picture is turned clockwise.")
    distance: Annotated[Number, Within(0.001, 10_000)] = Field(
        1, description="Metres to the objects at depth 1, or to the surface in the middle of the image."
    )
