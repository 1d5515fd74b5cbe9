"""A model ready to draw: centred, scaled to the unit sphere, in one part a material, with levels of detail."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from synthgen.assets.geometry import face_normals
from synthgen.blender.drawing import Material, Mesh
from synthgen.color import to_linear

LEAST_TEXTURE = 32
MOST_TEXTURE = 2048
SAMPLES = 2000
# The error on screen that a level of detail may have. Measured on scans, an outline moves by a tenth of it on average
# and by about half of it at worst.
PIXEL_ERROR = 0.5
HEAVY_ERROR = 2  # to get away from a level of more than `HEAVY` triangles
HEAVY = 8000


@dataclass(frozen=True)
class Level:
    error: float  # in radii
    triangles: list[int]  # in each part


def lightest(levels: list[Level], error: float, heavy_error: float) -> int:
    steps = enumerate(itertools.pairwise(levels), 1)
    allowed = (i for i, (finer, one) in steps if one.error <= (heavy_error if sum(finer.triangles) > HEAVY else error))
    return max(allowed, default=0)


@dataclass(frozen=True)
class Facts:
    """What is known about a model without reading its arrays."""

    centre: list[float]  # in the file's coordinates
    radius: float
    extents: list[float]
    up: str
    metres: float | None
    triangles: int
    levels: list[Level]  # finest first
    materials: list[Material]
    densities: list[float]  # for each part, the share of its texture's side that lies along one radius
    texture_sizes: dict[str, int]
    shape: list[float] = field(default_factory=list)  # moments that scaling leaves alone
    texture_digest: int = 0
    missing: list[str] = field(default_factory=list)  # files that it needs and that were not found
    warnings: list[str] = field(default_factory=list)


@dataclass
class Model:
    key: str
    facts: Facts
    read: Callable[[str], dict[str, np.ndarray]]  # the arrays of a group

    def level_for(self, radius: float) -> int:
        """The lightest level that looks right at this radius in pixels."""
        return lightest(self.facts.levels, PIXEL_ERROR / radius, HEAVY_ERROR / radius)

    def mesh(self, level: int, part: int) -> Mesh:
        return Mesh(**self.read(f"mesh{level}.{part}"))

    def texture_size(self, name: str, part: int, radius: float) -> int:
        """The smallest copy of a texture with a texel or more for each pixel."""
        wanted = max(radius / max(self.facts.densities[part], 1e-6), LEAST_TEXTURE)
        return min(2 ** int(np.ceil(np.log2(wanted))), self.facts.texture_sizes[name])

    def texture(self, name: str, size: int) -> np.ndarray:
        return self.read(f"texture{name}.{size}")["pixels"]

    @cached_property
    def outline(self) -> dict[str, np.ndarray]:
        """A light mesh without what is cut away (`points`, `triangles`), and the outermost points (`rim`)."""
        return self.read("outline")

    @cached_property
    def samples(self) -> np.ndarray:
        return spread(self.outline["points"][self.outline["triangles"]])

    @cached_property
    def opacity(self) -> float:
        """Roughly: the share of the triangles' light that is not let through."""
        clear = [material.transmission for material in self.facts.materials]
        return 1 - float(np.average(clear, weights=self.facts.levels[-1].triangles))

    @cached_property
    def color(self) -> np.ndarray:
        """The mean colour of its largest part."""
        level = len(self.facts.levels) - 1
        part = int(np.argmax(self.facts.levels[level].triangles))
        material, colors = self.facts.materials[part], self.mesh(level, part).colors
        color = np.array(material.color, float) * (1 if colors is None else colors.mean(0))
        if material.texture:
            color *= to_linear(self.texture(material.texture, LEAST_TEXTURE)[..., :3] / 255).mean((0, 1))
        return color


def spread(corners: np.ndarray) -> np.ndarray:
    """Points spread evenly over (n, 3, 3) triangles, in no order."""
    areas = np.cumsum(np.sqrt((face_normals(corners) ** 2).sum(1)))
    shares, weights = _lots()
    return (weights[:, None] @ corners[np.searchsorted(areas, shares * areas[-1]).clip(0, len(areas) - 1)])[:, 0]


@cache
def _lots() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    return (rng.permutation(SAMPLES) + 0.5) / SAMPLES, rng.dirichlet((1, 1, 1), SAMPLES).astype(np.float32)
