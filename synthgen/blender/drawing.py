"""What the server is asked to draw: a scene with every choice made and every asset turned into arrays."""

from dataclasses import dataclass, field

import numpy as np

from synthgen.color import Rgb
from synthgen.scene import Camera, Lighting

REPEAT, CLAMP, MIRROR = 0, 1, 2
LEAST_ALPHA = 0.05  # a surface more see-through than this is not there, for the picture or for labels
TILE = 256  # the side of a shape's texture
CELL = 16  # pixels; see `Drawing.busy`
TILES = 128  # how many of them the server holds


@dataclass(frozen=True)
class Material:
    color: Rgb = (1, 1, 1)  # multiplies the texture and the vertex colours
    alpha: float = 1
    metal: float = 0
    roughness: float = 0.5
    transmission: float = 0  # glass: the share of light that passes, tinted by the colour
    solid: bool = False  # glass that bends light, as a thin wall does not
    blend: bool = False  # alpha lets what lies behind show
    cutoff: float = 0  # the surface is cut away where alpha is less
    texture: str | None = None  # sRGB colour and alpha
    surface: str | None = None  # green multiplies roughness, and blue metal
    wrap: tuple[int, int] = (REPEAT, REPEAT)
    bare: bool = False  # the file says nothing about its looks
    wrinkles: float = 0  # how far the surface is ruffled, on a scale too fine for the mesh

    @property
    def clear(self) -> bool:
        return self.blend or self.transmission > 0

    @property
    def least_alpha(self) -> float:
        """Where alpha is less, there is no surface."""
        return max(self.cutoff, LEAST_ALPHA * self.blend)


@dataclass(frozen=True)
class Mesh:
    positions: np.ndarray
    normals: np.ndarray
    triangles: np.ndarray
    uvs: np.ndarray  # v runs down the texture
    colors: np.ndarray | None = None


@dataclass(frozen=True)
class Texture:
    levels: list[np.ndarray]  # RGBA bytes: a square whose side is a power of two, and each half of it down to 1
    srgb: bool = True


@dataclass(frozen=True)
class Draw:
    mesh: str
    material: Material
    matrix: np.ndarray  # (4, 4), from the unit sphere to the camera's frame
    id: int  # 0 for a distractor
    painted: bool  # the material's colour stands alone: vertex colours are ignored, and the texture gives only alpha
    mixing: Rgb = (1, 0, 0)  # the weights of the colour's rgb, gbr and brg
    grain: "Grain | None" = None


@dataclass(frozen=True)
class Grain:
    """Wrinkles, dirt and scuffs. They are projected from one texture, so a mesh needs no coordinates for them."""

    texture: str  # red and green tilt the normal, blue is dirt, and alpha scuffs
    mapping: np.ndarray  # (2, 4), from the mesh's positions to the texture
    dirt: float
    color: Rgb


@dataclass(frozen=True)
class Soup:
    """Many shapes as one mesh in the camera's frame, so that they cost one draw call. The nearest come first."""

    positions: np.ndarray
    normals: np.ndarray
    uvs: np.ndarray
    triangles: np.ndarray
    shapes: np.ndarray  # for each vertex, its row in the arrays below
    faces: np.ndarray  # for each vertex, a byte that differs across a sharp edge or an outline
    colors: np.ndarray  # (n, 4): colour and roughness
    mixes: np.ndarray  # (n, 4): the weights of a texel's rgb, gbr and brg, added to the colour, and the tile


@dataclass
class Drawing:
    camera: Camera
    lighting: Lighting
    seed: int
    draws: list[Draw]
    occluders: Soup | None
    clutter: Soup | None
    ground: Soup | None
    contact: np.ndarray | None  # the share of the light from all round that reaches the ground, over the frame
    environment: np.ndarray  # a sphere map; see `synthgen.spheremaps`
    busy: np.ndarray  # for each square of CELL pixels, whether a draw or an occluder may show in it
    glassy: np.ndarray  # and whether a clear draw may
    backdrop: np.ndarray  # RGB bytes, stretched over the frame
    near: float
    far: float
    sun: np.ndarray | None  # (4, 4), from the camera's frame to the shadow map's clip space, if there are shadows
    penumbra: float  # how far a shadow's edge spreads on the ground
    depth: bool  # whether to return it
    # The client keeps track of what the server holds, and sends each asset once.
    load: dict[str, Mesh | Texture] = field(default_factory=dict)
    unload: list[str] = field(default_factory=list)
    tiles: dict[int, Texture] = field(default_factory=dict)


@dataclass(frozen=True)
class Layers:
    """What the server gives back."""

    front: np.ndarray  # sRGB, and the low byte of a mark: 0 for nothing, 1 for what has no label, or a draw's id + 1
    high: np.ndarray | None  # the mark's high byte, if any has one
    back: np.ndarray | None  # sRGB of the clutter and ground, with jagged edges, and `Soup.faces`
    depth: np.ndarray | None  # at four samples a pixel
