"""The scenario's Pydantic models."""

from synthgen.spec.objects import Material, ObjectClass, Objects
from synthgen.spec.scenario import Augment, Cycles, Image, Labels, Scenario, Splits
from synthgen.spec.surroundings import (
    Blur,
    Camera,
    ClutterBackground,
    ColorBackground,
    ImagesBackground,
    Lighting,
    Noise,
    Occluders,
    SkyBackground,
)

__all__ = [
    "Augment",
    "Blur",
    "Camera",
    "ClutterBackground",
    "ColorBackground",
    "Cycles",
    "Image",
    "ImagesBackground",
    "Labels",
    "Lighting",
    "Material",
    "Noise",
    "ObjectClass",
    "Objects",
    "Occluders",
    "Scenario",
    "SkyBackground",
    "Splits",
]
