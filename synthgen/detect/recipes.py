"""Named sets of training settings. `dataclasses.replace` makes a variant, which `train` takes too."""

from dataclasses import dataclass, replace
from typing import Literal

from synthgen.errors import InputError


@dataclass(frozen=True)
class Jitter:
    """How far an image is changed at random. Each is the most in either direction."""

    hue: float = 0.015  # of a turn
    hue_is_gain: bool = False  # the classic YOLOv5 multiplies the hue, where ultralytics now adds to it
    saturation: float = 0.7
    value: float = 0.4
    shift: float = 0.1
    zoom: float = 0.5
    mirror: float = 0.5  # a probability
    mosaic: float = 1.0  # a probability
    camera: float = 0.0  # the probability of another camera's colour cast, tone curve, blur and noise
    ghost: float = 0.0  # the probability that the fine detail of another part of the image is laid over it
    stains: float = 0.0  # the probability of see-through grey patches
    closer: float = 0.0  # with renders, close-ups of up to this many times take the place of zoom and shift
    least_shown: float = 0.1  # of an object that an edge cuts, for it to keep its label
    trims: bool = False  # the cut box shrinks to what is left of the object, where a record has its mask


@dataclass(frozen=True)
class Recipe:
    """The defaults are ultralytics' own."""

    name: str
    model: str = "yolov5n"
    imgsz: int | None = 640  # None takes it from the data
    epochs: int | None = 100  # None takes it from the data
    batch: int = 16
    nominal_batch: int = 64  # gradients add up over this many images
    full_steps: bool = False  # or over one batch at first, and more through the warm-up
    least_part: int = 0  # a CPU may cut a batch into parts of this many images, each normalised alone; 0 never does
    optimizer: Literal["auto", "adamw", "sgd"] = "auto"  # `auto` also sets the rate, as in ultralytics
    rate: float = 0.01
    scratch_rate: float | None = None  # replaces it when there are no pretrained weights
    final_rate: float = 0.01  # a share of the first
    falls_by_epoch: bool = True  # or with each batch after the warm-up
    momentum: float = 0.937
    weight_decay: float = 5e-4
    warmup_epochs: float = 3
    warmup_batches: int = 0
    warmup_bias_rate: float = 0.0
    warmup_momentum: float = 0.8
    average_share: float | None = None  # the weight average spans this share of the steps; None is ultralytics' ramp
    class_gain: float | None = None  # of the classic loss; None is 0.5 for every 80 classes
    scratch_class_gain: float | None = None  # replaces it when there are no pretrained weights
    objectness_gain: float | None = None  # None is 1 at 640 px, in proportion to the area
    aligned: bool = False  # the classic head learns by `AlignedLoss`, if it starts from pretrained weights
    frozen_layers: int = 0  # the first ones keep their pretrained weights, and cost far less
    jitter: Jitter = Jitter()
    tiny_jitter: Jitter | None = None  # replaces it in images so small that a blur or a cut can erase an object
    obeys_data: bool = False  # mirror, zoom and shift hue only as the data sets allow
    photo_share: float = 0.0  # the least share of photos among synthetic images
    calm_epochs: int = 10  # the last ones have no mosaic
    calm_share: float = 0.0  # nor has this last share of the run
    patience: int = 100  # epochs without a better score before it stops; 0 never stops
    pick_by: Literal["map50", "map50_95"] = "map50_95"
    validate_after: float = 0  # training images for each validation image, between two validations
    conf: float = 0.001  # in validation
    iou: float = 0.7  # of NMS

    def from_scratch(self) -> Recipe:
        rate, class_gain = self.scratch_rate or self.rate, self.scratch_class_gain or self.class_gain
        return replace(self, rate=rate, class_gain=class_gain, aligned=False)


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            "default",
            imgsz=None,
            epochs=None,
            batch=8,
            nominal_batch=16,
            full_steps=True,
            least_part=8,
            optimizer="adamw",
            rate=1.1e-3,
            scratch_rate=4e-3,
            scratch_class_gain=1.5,
            falls_by_epoch=False,
            momentum=0.9,
            weight_decay=0.02,
            warmup_epochs=0,
            warmup_batches=30,
            average_share=0.05,
            class_gain=0.1,
            objectness_gain=1.0,
            aligned=True,
            frozen_layers=2,
            jitter=Jitter(
                saturation=0.5,
                value=0.25,
                zoom=0.35,
                mosaic=0.5,
                camera=0.7,
                ghost=0.5,
                stains=0.5,
                closer=2.25,
                least_shown=0.3,
                trims=True,
            ),
            tiny_jitter=Jitter(zoom=0.2, mosaic=0.0, least_shown=0.3),
            obeys_data=True,
            photo_share=0.2,
            calm_epochs=0,
            calm_share=0.15,
            validate_after=20,
            iou=0.6,
        ),
        # Section 4.2 of Tilkin's thesis.
        Recipe(
            "tilkin",
            model="yolov5s",
            batch=32,
            nominal_batch=1,
            optimizer="sgd",
            falls_by_epoch=False,
            warmup_epochs=0,
            warmup_batches=100,
            warmup_bias_rate=0.1,
            jitter=Jitter(hue_is_gain=True),
            calm_epochs=0,
            patience=0,
            pick_by="map50",
            conf=0.25,
            iou=0.6,
        ),
        Recipe("ultralytics"),
    )
}


def named(recipe: str | Recipe) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if recipe not in RECIPES:
        raise InputError(f"there is no recipe {recipe!r}: choose {', '.join(RECIPES)}")
    return RECIPES[recipe]
