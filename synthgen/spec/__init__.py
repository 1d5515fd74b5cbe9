"""The scenario's Pydantic models."""

from synthgen.spec.effects import (
    Blur,
    Defocus,
    Exposure,
    Jpeg,
    MotionBlur,
    Noise,
    Sharpen,
    Tone,
    Vignette,
    WhiteBalance,
)
from synthgen.spec.objects import Material, ObjectClass, Objects
from synthgen.spec.recipe import Setup
from synthgen.spec.scenario import Augment, Cycles, Image, Labels, Scenario, Splits
from synthgen.spec.surroundings import (
    Camera,
    ClutterBackground,
    ColorBackground,
    ImagesBackground,
    Intrinsics,
    Lighting,
    Occluders,
    ShelfBackground,
    SkyBackground,
    SurfaceBackground,
)

__all__ = [
    "Augment",
    "Blur",
    "Camera",
    "ClutterBackground",
    "ColorBackground",
    "Cycles",
    "Defocus",
    "Exposure",
    "Image",
    "ImagesBackground",
    "Intrinsics",
    "Jpeg",
    "Labels",
    "Lighting",
    "Material",
    "MotionBlur",
    "Noise",
    "ObjectClass",
    "Objects",
    "Occluders",
    "Scenario",
    "Setup",
    "Sharpen",
    "ShelfBackground",
    "SkyBackground",
    "Splits",
    "SurfaceBackground",
    "Tone",
    "Vignette",
    "WhiteBalance",
]
