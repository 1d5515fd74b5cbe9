"""`kind: digits`: de Schipper's scene (2024, section 3.2), an MNIST digit on a white trapezoid before a background."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter, WithJsonSchema, model_validator

from synthgen.spec.base import Images, Spec
from synthgen.spec.effects import Effect
from synthgen.spec.objects import ObjectClass
from synthgen.spec.scenario import MAX_IMAGES, Augment, Image, Scenario, Splits
from synthgen.spec.surroundings import ColorBackground
from synthgen.spec.text import Text

POOLS = ("A", "B", "C", "D", "E", "rest")
DRAWN = ("builtin", "strata")  # backgrounds that need no files
MOST_SIDE = 1024
SIDE = 64
CORNERS = ((20, 14), (44, 14), (58, 50), (6, 50))  # in an image of SIDE pixels
KEYS = ("kind", "count", "seed", "splits", "image", "mnist", "digits", "background", "effects", "augment", "engine")


def _folder(value: Any) -> str:
    if value == "builtin":
        return "builtin"
    if not isinstance(value, str | Path):
        raise ValueError("expected `builtin`, or a folder of idx files")
    path = (value.folder if isinstance(value, Text) else Path.cwd()) / Path(str(value).replace("\\", "/")).expanduser()
    if not path.is_dir():
        raise ValueError(f"no such folder: {path}")
    return path.resolve().as_posix()


def _photos(value: Any) -> Any:
    return str(value) if value in DRAWN else TypeAdapter(Images).validate_python(value)


class Digits(Spec):
    """The digit, and the white area that it lies on."""

    size: int = Field(10, ge=2, le=MOST_SIDE, description="The side of the digit's square, in pixels.")
    margin: int = Field(1, ge=0, le=MOST_SIDE, description="Pixels of white that the square keeps all round.")
    corners: list[tuple[float, float]] | None = Field(
        None,
        min_length=3,
        max_length=64,
        description=f"The white area's corners in turn, as [x, y] in pixels. Unset, {CORNERS} at 64 pixels, to scale.",
    )


class PoolBackground(Spec):
    """A fixed number of photos, each scaled to fill the image."""

    kind: Literal["images"] = "images"
    images: Annotated[Any, PlainValidator(_photos), WithJsonSchema({"type": ["string", "array"]})] = Field(
        "builtin", description="Files, folders or globs; or `builtin` or `strata`, which are drawn patterns."
    )
    count: int | None = Field(None, ge=1, description="How many are used. Unset, all that the pool or folder has.")
    pool: Literal["A", "B", "C", "D", "E", "rest"] | None = Field(
        None, description="One of six parts of the images that share none. Unset, all of them."
    )
    views: str | None = Field(
        None,
        description="A pattern of file names, such as `panorama_*`. Those that match, and differ only in a last "
        "number, show one place and go to one pool.",
    )


def _background(value: Any) -> Any:
    if isinstance(value, str):
        return {"kind": str(value)}
    return {"kind": "color" if "color" in value else "images"} | value if isinstance(value, dict) else value


def _classes() -> dict[str, ObjectClass]:
    return {str(digit): ObjectClass.model_construct(models=[]) for digit in range(10)}


class DigitsScenario(Scenario):
    """One MNIST digit on a white area. The classes are 0 to 9."""

    kind: Literal["digits"] = "digits"
    classes: dict[str, ObjectClass] = Field(default_factory=_classes)
    count: int = Field(1500, ge=1, le=MAX_IMAGES, description="Images, over all splits.")
    splits: Splits = Field(default_factory=lambda: Splits(train=1, val=1, test=1))
    mnist: Annotated[Any, PlainValidator(_folder), WithJsonSchema({"type": "string"})] = Field(
        "builtin", description="A folder of MNIST's idx files, gzipped or not, or `builtin` for 5,000 of its digits."
    )
    digits: Digits = Field(default_factory=Digits)
    background: Annotated[
        PoolBackground | ColorBackground, Field(discriminator="kind"), BeforeValidator(_background)
    ] = Field(default_factory=lambda: PoolBackground(count=10))  # type: ignore[assignment]
    effects: list[Effect] = Field(default_factory=list, max_length=100, description="Applied in order.")
    engine: Literal["auto", "raster"] = Field("auto", description="Only `raster` draws digits.")

    @model_validator(mode="after")
    def _usable(self) -> Self:
        # Assignment validates too, so this also holds for a scenario that is built in Python.
        if foreign := sorted(self.model_fields_set - set(KEYS)):
            raise ValueError(f"`kind: digits` has no use for {', '.join(foreign)}. Its keys are {', '.join(KEYS)}")
        if max(self.frame.width, self.frame.height) > MOST_SIDE:
            raise ValueError(f"image: with `kind: digits` a side is at most {MOST_SIDE} pixels")
        return self

    @property
    def frame(self) -> Image:
        """`image`, with this kind's defaults."""
        return Image.model_validate(
            {"width": SIDE, "height": SIDE, "format": "png"} | self.image.model_dump(exclude_unset=True)
        )

    @property
    def corners(self) -> np.ndarray:
        scaled = np.multiply(CORNERS, (self.frame.width / SIDE, self.frame.height / SIDE))
        return np.array(self.digits.corners or scaled, float)

    def resolved(self) -> Self:
        allowed = {"mirror": False, "hue": True, "zoom": True} | self.augment.model_dump(exclude_none=True)
        return self.changed(image=self.frame, augment=Augment(**allowed), engine="raster")

    def model_dump(self, **options: Any) -> dict[str, Any]:
        """Without the keys of 3D scenes, and without `mnist`, which counts by its content."""
        return {key: value for key, value in super().model_dump(**options).items() if key in KEYS and key != "mnist"}
