"""The labelled objects: their classes, and how they are placed."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from synthgen.spec.base import Models, Spec
from synthgen.spec.colors import Color
from synthgen.spec.distributions import Number, Within

MAX_OBJECTS = 1000
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}

_lower = BeforeValidator(lambda value: value.lower().removeprefix("+") if isinstance(value, str) else value)

Count = Annotated[Number, Within(0, MAX_OBJECTS, whole=True)]
Share = Annotated[Number, Within(0, 1)]
Size = Annotated[Number, Within(0.001, 4)]
Depth = Annotated[Number, Within(0.05, 50)]
Margin = Annotated[Number, Within(-1, 2)]
Rotation = Literal["uniform", "euler", "stable", "upright", "none"]
Scale = Literal["image", "physical"]
Turn = Annotated[Number, Within(-360, 360)]
Axis = Annotated[Literal["x", "y", "z", "-x", "-y", "-z"], _lower]
Damage = Literal["squash", "dent", "crumple", "bend", "twist"]


class Objects(Spec):
    """How many objects an image has, and how they are placed."""

    count: Count = Field({"log_uniform": [1, 10]}, description="Objects an image.")
    empty: float = Field(0, ge=0, le=1, description="The share of images that have none, whatever `count` is.")
    classes: Literal["many", "one"] = Field("many", description="Whether an image mixes classes.")
    rotation: Rotation = Field(
        "uniform",
        description="`uniform` over all orientations; `euler`, three independent angles; `stable`, as if dropped on a "
        "floor; `upright`, turned only about the up axis; `none`, upright and square to the camera. On a surface, "
        "`uniform` and `euler` say how it is dropped.",
    )
    turn: Turn = Field([0, 360], description="Degrees about the up axis, for `upright`.")
    scale: Scale = Field("image", description="`image` follows `size`; `physical` keeps the models' real dimensions.")
    size: Size | None = Field(
        None,
        description="The diameter of the sphere round a model, as a share of the image's shorter side at depth 1. "
        "Unset, it runs from 0.04 to 1.4, and is smaller the more objects an image has.",
    )
    depth: Depth = Field(1, description="Distance from the camera, as a multiple of `camera.distance`.")
    margin: Margin = Field(
        0.3, description="How far a centre keeps from the frame's edge, in radii. At 1 no object is cut by the frame."
    )
    overlap: float = Field(
        0, ge=0, le=1, description="The share that are put behind another object, as far as `occluders.visible` says."
    )
    vary: float = Field(
        0,
        ge=0,
        le=2,
        description="How far your models' shade, gloss and relief stray, unless `material` gives them.",
    )
    crush: Share | None = Field(
        None,
        description="From intact (0) to trodden flat (1). Unset, 0 for your models, and by kind for built-in waste.",
    )
    crush_by: list[Damage] = Field(list(get_args(Damage)), min_length=1, description="What crushing may do.")
    dirt: Share | None = Field(
        None, description="Dirt and scuffs. Unset, 0 for your models, and some for built-in waste."
    )


class Material(Spec):
    """Replaces these properties of a model's own materials."""

    color: Color | None = Field(None, description="Replaces colours and textures. Cut-outs and glass stay.")
    metal: Share | None = Field(None, description="0 for paint or plastic, 1 for bare metal.")
    roughness: Share | None = Field(None, description="0 is polished, 1 matt.")
    hue: Turn = Field(0, description="Degrees by which its colours are shifted, for a class that comes in many.")
    brightness: Annotated[Number, Within(0, 4)] = Field(1, description="Multiplies its colours.")


class ObjectClass(Spec):
    """A class of objects. A path, or a list of paths, alone stands for `models`."""

    models: Models = Field(description="A file, a folder, a glob, `builtin:NAME`, or a list of these.")
    share: float = Field(1, gt=0, le=1e9, description="Its weight among the classes.")
    up: Axis | None = Field(None, description="The axis that points up in the files. Unset, the format's custom.")
    front: Axis | None = Field(
        None, description="The axis that faces the camera at a `turn` of 0. Unset, z if y is up, and -y if z is."
    )
    units: Annotated[Literal["m", "cm", "mm", "in", "ft"], _lower] | None = Field(
        None, description="The files' unit of length. Physical scale needs it for OBJ, PLY and STL."
    )
    material: Material = Field(default_factory=Material)
    count: Count | None = Field(
        None,
        description="With `objects.classes: one`, replaces `objects.count` in this class's images. With `many`, every "
        "image has this many, and `objects.count` counts the other classes.",
    )
    rotation: Rotation | None = Field(None, description="Replaces `objects.rotation`.")
    turn: Turn | None = Field(None, description="Replaces `objects.turn`.")
    scale: Scale | None = Field(None, description="Replaces `objects.scale`.")
    size: Size | None = Field(None, description="Replaces `objects.size`.")
    depth: Depth | None = Field(None, description="Replaces `objects.depth`.")
    margin: Margin | None = Field(None, description="Replaces `objects.margin`.")
    crush: Share | None = Field(None, description="Replaces `objects.crush`.")
    crush_by: list[Damage] | None = Field(None, min_length=1, description="Replaces `objects.crush_by`.")
    dirt: Share | None = Field(None, description="Replaces `objects.dirt`.")

    @model_validator(mode="after")
    def _front_is_not_up(self) -> Self:
        if self.front and (not self.up or self.front[-1] == self.up[-1]):
            raise ValueError("`front` needs an `up` that is another axis")
        return self

    @model_validator(mode="before")
    @classmethod
    def _models_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict | ObjectClass) else {"models": value}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}, handler(schema)]}

    def placement(self, objects: Objects) -> Objects:
        """The scenario's `objects` with this class's own keys on top."""
        own = {key: getattr(self, key, None) for key in Objects.model_fields}
        return objects.model_copy(update={key: value for key, value in own.items() if value is not None})
