"""A scene as plain data.

Everything is in the camera's frame, as in OpenCV: x right, y down, z forward. Colours are linear unless a field
says otherwise.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synthgen import rotations
from synthgen.color import Rgb


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    focal: float  # pixels, across
    elevation: float  # degrees above the horizon from which it looks down
    roll: float = 0  # degrees by which the picture is turned clockwise
    aspect: float = 1  # the focal length down, over that across
    shift: tuple[float, float] = (0, 0)  # pixels from the image's middle to the optical axis

    @cached_property
    def size(self) -> np.ndarray:
        return np.array([self.width, self.height])

    @cached_property
    def focals(self) -> np.ndarray:
        return np.array([self.focal, self.focal * self.aspect])

    @cached_property
    def centre(self) -> np.ndarray:
        return self.size / 2 + self.shift

    @cached_property
    def rotation(self) -> np.ndarray:
        """From a z-up world, in which it looks along +y, to its own frame."""
        return rotations.about(2, self.roll) @ rotations.world_to_camera(self.elevation)

    @property
    def up(self) -> np.ndarray:
        """The direction of the sky."""
        return self.rotation[:, 2]

    def project(self, points: np.ndarray) -> np.ndarray:
        """Image coordinates, where the top left pixel spans 0 to 1."""
        return points[..., :2] / points[..., 2:] * self.focals + self.centre

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """The points at z = 1 that project to these image coordinates."""
        flat = (pixels - self.centre) / self.focals
        return np.concatenate([flat, np.ones_like(flat[..., :1])], -1)

    def corners(self) -> np.ndarray:
        """The rays through the image's corners."""
        return self.rays(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.size)


@dataclass(frozen=True)
class Paint:
    """Changes to a model's own materials. None keeps what the model has."""

    color: Rgb | None = None
    metal: float | None = None
    roughness: float | None = None
    hue: float = 0  # degrees by which its colours are turned
    brightness: float = 1
    saturation: float = 1
    tint: Rgb = (1, 1, 1)  # multiplies its colours
    dullness: float = 1  # multiplies its roughness
    wrinkles: float = 0  # added to its own


@dataclass(frozen=True)
class Wear:
    """Dirt and scuffs."""

    amount: float = 0
    color: Rgb = (0.2, 0.15, 0.1)
    seed: int = 0  # says where they lie, and where wrinkles do


@dataclass(frozen=True)
class Instance:
    """A model, centred and scaled to a sphere of `radius`, then turned and moved."""

    class_id: int  # -1 for a distractor
    model: str  # a key of the asset library
    rotation: np.ndarray
    position: np.ndarray
    radius: float
    paint: Paint = Paint()  # over the whole model
    bare: Paint = Paint()  # for the parts that have no material
    slot: int = 0  # which of the image's planned objects this is
    attempt: int = 0
    wear: Wear = Wear()

    def place(self, points: np.ndarray) -> np.ndarray:
        return points @ (self.rotation.T * self.radius) + self.position


@dataclass(frozen=True)
class Shapes:
    """Unlabelled simple solids, one row each."""

    kinds: np.ndarray  # (n,) indices of the built-in shapes, which fit the unit sphere
    rotations: np.ndarray  # (n, 3, 3)
    scales: np.ndarray  # (n, 3)
    positions: np.ndarray  # (n, 3)
    colors: np.ndarray  # (n, 3); where there is a texture, the brightest channel multiplies it
    textures: np.ndarray  # (n,) indices of `palette`, or -1
    hues: np.ndarray  # (n,) degrees by which the texture's hue is turned
    roughness: np.ndarray  # (n,)
    palette: tuple[str, ...]  # keys of the asset library

    def __len__(self) -> int:
        return len(self.kinds)

    def __add__(self, other: "Shapes") -> "Shapes":
        """Both must draw on the same palette."""
        rows = {name: np.concatenate([value, vars(other)[name]]) for name, value in self._columns().items()}
        return Shapes(**rows, palette=self.palette)

    def where(self, rows: np.ndarray) -> "Shapes":
        return Shapes(**{name: value[rows] for name, value in self._columns().items()}, palette=self.palette)

    def _columns(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if name != "palette"}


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
    softness: float = 0  # the angle that the first light spans, in degrees
    environment: np.ndarray | None = None  # a sphere map of the light from all round, in place of `sky` and `ground`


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
    distractors: tuple[Instance, ...] = ()  # unlabelled models
    ground: Shapes | None = None  # lies behind all else, and casts no shadow
    floor: float | None = None  # how far below the camera is the plane that things rest on
    setup: int = 0  # its place in the scenario's mix
