"""A scene as plain data.

Everything is in the camera's frame, as in OpenCV: x right, y down, z forward. Colours are linear unless a field
says otherwise.
"""

from dataclasses import dataclass

import numpy as np

from synthgen.color import Rgb


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    focal: float  # pixels
    elevation: float  # degrees above the horizon from which it looks down

    def project(self, points: np.ndarray) -> np.ndarray:
        """Image coordinates, where the top left pixel spans 0 to 1."""
        return points[..., :2] / points[..., 2:] * self.focal + (self.width / 2, self.height / 2)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """The points at z = 1 that project to these image coordinates."""
        flat = (pixels - (self.width / 2, self.height / 2)) / self.focal
        return np.concatenate([flat, np.ones_like(flat[..., :1])], -1)

    @property
    def up(self) -> np.ndarray:
        """The direction of the sky."""
        angle = np.radians(self.elevation)
        return np.array([0, -np.cos(angle), -np.sin(angle)])


@dataclass(frozen=True)
class Paint:
    """Changes to a model's own materials. None keeps what the model has."""

    color: Rgb | None = None
    metal: float | None = None
    roughness: float | None = None


@dataclass(frozen=True)
class Instance:
    """A labelled object: a model, centred and scaled to a sphere of `radius`, then turned and moved."""

    class_id: int
    model: str  # a key of the asset library
    rotation: np.ndarray
    position: np.ndarray
    radius: float
    paint: Paint = Paint()  # over the whole model
    bare: Paint = Paint()  # for the parts that have no material
    slot: int = 0  # which of the image's planned objects this is
    attempt: int = 0

    def place(self, points: np.ndarray) -> np.ndarray:
        return points @ (self.rotation.T * self.radius) + self.position


@dataclass(frozen=True)
class Shapes:
    """Unlabelled simple solids, one row each."""

    kinds: np.ndarray  # (n,) indices of the built-in shapes, which fit the unit sphere
    rotations: np.ndarray  # (n, 3, 3)
    scales: np.ndarray  # (n, 3)
    positions: np.ndarray  # (n, 3)
    colors: np.ndarray  # (n, 3), shown where there is no texture
    textures: np.ndarray  # (n,) indices of `palette`, or -1
    hues: np.ndarray  # (n,) degrees by which the texture's hue is turned
    roughness: np.ndarray  # (n,)
    palette: tuple[str, ...]  # keys of the asset library

    def __len__(self) -> int:
        return len(self.kinds)


@dataclass(frozen=True)
class Backdrop:
    """What shows, unlit, where there is nothing else: a part of a photo, or rows of sRGB bytes from top to bottom."""

    rows: np.ndarray | None = None
    photo: str | None = None
    crop: tuple[float, float, float] = (1, 0.5, 0.5)  # share of the largest crop that fits; place across; place down


@dataclass(frozen=True)
class Light:
    direction: np.ndarray  # towards the light
    color: Rgb  # what a white matt surface that faces it reflects


@dataclass(frozen=True)
class Lighting:
    lights: tuple[Light, ...]
    sky: Rgb  # light from all directions above the horizon
    ground: Rgb  # and below it
    shadows: bool  # cast by the first light


@dataclass(frozen=True)
class Scene:
    index: int
    seed: int  # for an engine's own sampling
    camera: Camera
    lighting: Lighting
    objects: tuple[Instance, ...]
    backdrop: Backdrop
    occluders: Shapes | None = None
    clutter: Shapes | None = None
