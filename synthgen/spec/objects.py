"""The labelled objects: their classes, and how they are placed."""

from typing import Annotated, Any, Literal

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
Rotation = Literal["uniform", "euler", "upright", "none"]
Scale = Literal["image", "physical"]
Turn = Annotated[Number, Within(-360, 360)]


class Objects(Spec):
    """How many objects an image has, and how they are placed."""

    count: Count = Field([1, 8], description="Objects an image.")
    classes: Literal["many", "one"] = Field("many", description="Whether an image mixes classes.")
    rotation: Rotation = Field(
        "uniform",
        description="`uniform` over all orientations; `euler`, three independent angles; `upright`, turned only about "
        "the up axis; `none`, upright and square to the camera.",
    )
    turn: Turn = Field([0, 360], description="Degrees about the up axis, for `upright`.")
    scale: Scale = Field("image", description="`image` follows `size`; `physical` keeps the models' real dimensions.")
    size: Size | None = Field(
        None,
        description="The diameter of the sphere round a model, as a share of the image's shorter side at depth 1. "
        "Unset, it is log-uniform from 0.14 to 0.7, and smaller in images of more than four objects.",
    )
    depth: Depth = Field(1, description="Distance from the camera, as a multiple of `camera.distance`.")
    margin: Margin = Field(
        0.3, description="How far a centre keeps from the frame's edge, in radii. At 1 no object is cut by the frame."
    )


class Material(Spec):
    """Replaces these properties of a model's own materials."""

    color: Color | None = Field(None, description="Replaces colours and textures. Cut-outs and glass stay.")
    metal: Share | None = Field(None, description="0 for paint or plastic, 1 for bare metal.")
    roughness: Share | None = Field(None, description="0 is polished, 1 matt.")


class ObjectClass(Spec):
    """A class of objects. A path, or a list of paths, alone stands for `models`."""

    models: Models = Field(description="A file, a folder, a glob, `builtin:NAME`, or a list of these.")
    share: float = Field(1, gt=0, le=1e9, description="Its weight among the classes.")
    up: Annotated[Literal["x", "y", "z", "-x", "-y", "-z"], _lower] | None = Field(
        None, description="The axis that points up in the files. Unset, the format's custom."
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
