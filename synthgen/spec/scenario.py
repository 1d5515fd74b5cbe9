"""The scenario: everything that decides what a data set holds."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationError, field_validator, model_validator

import synthgen
from synthgen.errors import InputError
from synthgen.spec import loading, messages, recipe
from synthgen.spec.base import BUILTIN, Spec
from synthgen.spec.distributions import Number, Within, lowest
from synthgen.spec.effects import Effect
from synthgen.spec.objects import ObjectClass, Objects
from synthgen.spec.recipe import Setup
from synthgen.spec.surroundings import Background, Camera, ClutterBackground, Lighting, Occluders

MAX_IMAGES = 100_000_000
MAX_SIDE = 4096
MAX_CLASSES = 10_000

Engine = Literal["auto", "raster", "cycles"]
_format = BeforeValidator(lambda value: value.lower().replace("jpeg", "jpg") if isinstance(value, str) else value)


class Image(Spec):
    """The images' size and format."""

    width: int = Field(640, ge=16, le=MAX_SIDE, description="In pixels.")
    height: int = Field(640, ge=16, le=MAX_SIDE, description="In pixels.")
    format: Annotated[Literal["jpg", "png"], _format] = Field(
        "jpg", description="Unset, it is `png` before a `color` background, which JPEG would not keep exact."
    )
    quality: Annotated[Number, Within(1, 100, whole=True)] = Field(92, description="For JPEG.")


class Splits(Spec):
    """Weights. If you give any, those that you leave out are 0."""

    train: float = Field(0, ge=0, description="The weight of the training split.")
    val: float = Field(0, ge=0, description="The weight of the validation split.")
    test: float = Field(0, ge=0, description="The weight of the test split.")

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.train + self.val + self.test:
            raise ValueError("at least one split needs a share above 0")
        return self


class Labels(Spec):
    """Which objects are fit to learn from, and the labels that cost extra."""

    min_visible: float = Field(0.25, ge=0, le=1, description="An object with a smaller share showing is placed again.")
    min_pixels: int = Field(24, ge=1, description="So is one with fewer pixels showing.")
    amodal: bool = Field(False, description="Record each object's whole box, hidden part and all.")
    depth: bool = Field(False, description="Write a depth map for each image.")


class Cycles(Spec):
    """Settings of the path tracer."""

    samples: int = Field(16, ge=1, le=65_536, description="Paths a pixel.")
    denoise: bool = Field(True, description="Use OpenImageDenoise, where this Blender has it.")
    device: Literal["auto", "cpu", "gpu"] = Field("auto", description="`auto` takes a GPU if there is one.")


class Augment(Spec):
    """What training may do to the images without confusing the classes. It is written to `data.yaml`."""

    mirror: bool | None = Field(None, description="Unset, allowed only if every model is built in.")
    hue: bool | None = Field(None, description="Unset, allowed only if every model is built in and keeps its colours.")
    zoom: bool | None = Field(None, description="Unset, allowed unless a class has physical scale.")


class Scenario(Spec):
    """What to render. Only `classes` is required."""

    classes: dict[str, ObjectClass] = Field(
        min_length=1, max_length=MAX_CLASSES, description="Names and their models. Ids follow this order."
    )
    count: int = Field(1000, ge=1, le=MAX_IMAGES, description="Images, over all splits.")
    seed: int = Field(0, ge=0, lt=2**63, description="The same seed gives the same images.")
    splits: Splits = Field(default_factory=lambda: Splits(train=0.8, val=0.1, test=0.1))
    image: Image = Field(default_factory=Image)
    objects: Objects = Field(default_factory=Objects)
    background: Background = Field(
        default_factory=ClutterBackground, description="Unset, and with no `mix`, the default recipe mixes several."
    )
    occluders: Occluders = Field(default_factory=Occluders)
    lighting: Lighting = Field(default_factory=Lighting)
    camera: Camera = Field(default_factory=Camera)
    effects: list[Effect] = Field(
        default_factory=recipe.default_effects,
        max_length=100,
        description="Applied in order. Unset, each kind on some of the images.",
    )
    mix: list[Setup] = Field(default_factory=list, max_length=100, description="Set-ups, of which each image has one.")
    labels: Labels = Field(default_factory=Labels)
    augment: Augment = Field(default_factory=Augment)
    engine: Engine = Field("auto", description="`auto` takes `raster`, or `cycles` where there is no OpenGL.")
    cycles: Cycles = Field(default_factory=Cycles)

    _name: str = PrivateAttr("scenario")
    _files: tuple[Path, ...] = PrivateAttr(())

    @field_validator("classes")
    @classmethod
    def _usable_names(cls, classes: dict[str, ObjectClass]) -> dict[str, ObjectClass]:
        for name in classes:
            if not name.strip() or any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
                raise ValueError(f"the class name {name!r} is empty or holds a control character")
        return {"".join(name): spec for name, spec in classes.items()}

    @classmethod
    def load(cls, source: str | Path, overrides: Iterable[str] = ()) -> Self:
        """Read a YAML file or a shipped scenario. Each override is `key.path=value`, as for `--set`."""
        from synthgen.spec.digits import DigitsScenario  # it derives from this class

        data, paths = loading.load(source, overrides)
        model: Any = DigitsScenario if "kind" in data else cls
        try:
            scenario = model.model_validate(data)
        except ValidationError as error:
            raise InputError(messages.explain(error, data, model, paths[0])) from None
        scenario._name, scenario._files = paths[0].stem, paths
        return scenario

    @property
    def name(self) -> str:
        return self._name

    @property
    def files(self) -> tuple[Path, ...]:
        """The YAML file that it was read from, and those that this extends."""
        return self._files

    def changed(self, **values: Any) -> Self:
        """A copy with these top-level keys replaced. None leaves a key as it is."""
        copy = self.model_copy(deep=True)
        for key, value in values.items():
            try:
                if value is not None:
                    setattr(copy, key, value)
            except ValidationError as error:
                raise InputError(f"{key}: {error.errors()[0]['msg']}, but found {value!r}") from None
        return copy

    def resolved(self) -> Self:
        """A copy with the defaults that depend on other keys written out, and each set-up whole in `mix`."""
        copy = self.model_copy(deep=True)
        copy.mix = recipe.setups(self)
        if "format" not in self.image.model_fields_set and any(one.background.kind == "color" for one in copy.mix):
            copy.image.format = "png"
        if "min_visible" not in self.labels.model_fields_set:  # or it would undo the occlusion that was asked for
            least = min(lowest(one.occluders.visible) for one in copy.mix)
            copy.labels.min_visible = min(self.labels.min_visible, round(0.75 * least, 4))
        specs = self.classes.values()
        builtin = all(source.startswith(BUILTIN) for spec in specs for source in spec.models)
        allowed = {
            "mirror": builtin,
            "hue": builtin and all(spec.material.color is None for spec in specs),
            "zoom": all(spec.placement(one.objects).scale == "image" for spec in specs for one in copy.mix),
        }
        copy.augment = Augment(**allowed | self.augment.model_dump(exclude_none=True))
        return copy

    def _repr_png_(self) -> bytes:
        """In a notebook, a scenario shows as its contact sheet."""
        return synthgen.preview(self)._repr_png_()
