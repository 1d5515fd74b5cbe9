"""From what a reader hands over to a model ready to draw."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from synthgen.assets import geometry, images, outline, simplify
from synthgen.assets.geometry import distinct, dots, unit
from synthgen.assets.model import LEAST_TEXTURE, Facts, Level, lightest
from synthgen.assets.parts import Part, RawModel, limit_triangles
from synthgen.blender.drawing import Material, Mesh
from synthgen.color import rgb, to_linear
from synthgen.errors import InputError

Groups = dict[str, dict[str, np.ndarray]]

ERRORS = [2.0**-power for power in range(11, 3, -1)]
MOST_TRIANGLES = 250_000  # a denser model is drawn from its first simplified level, even in close-up
COLOR_WEIGHT = 0.06  # black against white counts as this many radii


def prepare(raw: RawModel) -> tuple[Facts, Groups]:
    parts = [_checked(part, raw.textures) for part in raw.parts if len(part.triangles)]
    if not parts:
        raise InputError("it has no faces. Points and lines cannot be drawn; make a mesh of them")
    limit_triangles(sum(len(part.triangles) for part in parts))
    centre, radius, extents = fit(parts)
    surface = _Surface(parts, centre, radius)
    groups: Groups = {}
    levels: list[Level] = []
    kept: list[dict[int, Mesh]] = []
    for error, meshes in surface.levels():
        counts = [len(meshes[part].triangles) if part in meshes else 0 for part in range(len(surface.materials))]
        groups |= {f"mesh{len(levels)}.{part}": mesh_arrays(mesh) for part, mesh in meshes.items()}
        levels.append(Level(error, counts))
        kept.append(meshes)
    # Outlines need only be right to a percent or so, and their cost comes with every object of every image.
    light = lightest(levels, 1 / 128, 1 / 64)
    groups["outline"] = outline.build(kept[light], kept[0], surface.materials, raw.textures)
    sizes, texture_groups = textures(surface.materials, raw.textures)
    facts = Facts(
        *(centre.tolist(), radius, extents.tolist(), raw.up, raw.metres, sum(len(part.triangles) for part in parts)),
        *(levels, surface.materials, surface.densities.tolist(), sizes, surface.moments()),
        texture_digest=zlib.crc32(
            b"".join(texture_groups[f"texture{name}.{LEAST_TEXTURE}"]["pixels"].tobytes() for name in sizes)
        ),
    )
    if any(part.material.texture and part.uvs is None for part in raw.parts):
        facts.warnings.append("a part has a texture but no texture coordinates, and is drawn in its mean colour")
    return facts, groups | texture_groups


def fit(parts: list[Part]) -> tuple[np.ndarray, float, np.ndarray]:
    """The centre of the parts' box, the radius of a sphere round it that holds them, and the box's sides."""
    points = np.concatenate([part.positions for part in parts])
    low, high = points.min(0), points.max(0)
    centre = (low + high) / 2
    return centre, float(np.linalg.norm(points - centre, axis=1).max()) or 1.0, high - low


def mesh_arrays(mesh: Mesh) -> dict[str, np.ndarray]:
    kept = {name: array for name, array in vars(mesh).items() if array is not None}
    return {name: np.ascontiguousarray(array, "i4" if name == "triangles" else "f4") for name, array in kept.items()}


def textures(materials: list[Material], pixels: dict[str, np.ndarray]) -> tuple[dict[str, int], Groups]:
    """Each texture at every power of two that may be drawn, and its largest size."""
    used = {name: name == material.texture for material in materials for name in (material.surface, material.texture)}
    sizes: dict[str, int] = {}
    groups: Groups = {}
    for name, srgb in used.items():
        if name is not None:
            chain = images.halvings(images.square(pixels[name], srgb), srgb, LEAST_TEXTURE)
            sizes[name] = len(chain[0])
            groups |= {f"texture{name}.{len(level)}": {"pixels": level} for level in chain}
    return sizes, groups


def _checked(part: Part, pixels: dict[str, np.ndarray]) -> Part:
    """The part without the vertices that no face uses, and with its material as simple as its looks allow."""
    triangles = np.asarray(part.triangles, np.int64)
    if triangles.min() < 0 or triangles.max() >= len(part.positions):
        raise InputError("a face names a vertex that is not there; the file is damaged or cut short")
    used, triangles = np.unique(triangles, return_inverse=True)
    positions = np.asarray(part.positions, float)[used]
    if not np.isfinite(positions).all():
        raise InputError("some of its coordinates are not numbers")
    normals, uvs, colors = (
        None if values is None else np.nan_to_num(values[used], posinf=0, neginf=0)
        for values in (part.normals, part.uvs, part.colors)
    )
    material = part.material
    if colors is not None and (colors.min() > 0.999 or (material.texture and colors.max() < 0.001)):
        colors = None  # exporters' placeholders
    if colors is not None:
        material = replace(material, bare=False)
    if material.texture and uvs is None:
        mean = to_linear(pixels[material.texture][::4, ::4, :3] / 255).mean((0, 1))
        material = replace(material, texture=None, color=rgb(mean * material.color))
    if not (material.texture or material.surface):
        uvs = None
    if material.blend and material.alpha > 0.98:
        # Exporters often call a material see-through when it is opaque, or only has holes.
        alpha = pixels[material.texture][..., 3] if material.texture else np.array([255])
        if np.count_nonzero((alpha > 8) & (alpha < 247)) < 0.002 * alpha.size:
            material = replace(material, blend=False, cutoff=0.5 if alpha.min() < 247 else 0)
    return Part(positions, triangles.reshape(-1, 3), material, normals, uvs, colors)


class _Surface:
    """All the parts welded into one mesh, so that no crack opens between them when it is simplified."""

    def __init__(self, parts: list[Part], centre: np.ndarray, radius: float) -> None:
        def joined(name: str, width: int, default: float) -> np.ndarray:
            filled = [
                np.full((len(p.positions), width), default) if vars(p)[name] is None else vars(p)[name] for p in parts
            ]
            return np.concatenate(filled, dtype=np.float32)

        slots = {material: slot for slot, material in enumerate(dict.fromkeys(part.material for part in parts))}
        self.materials = list(slots)
        self.colored = {slots[part.material] for part in parts if part.colors is not None}
        sizes = [len(part.positions) for part in parts]
        owners = np.repeat([slots[part.material] for part in parts], sizes)
        positions = np.concatenate([(part.positions - centre) / radius for part in parts], dtype=np.float32)
        uvs, colors = joined("uvs", 2, 0), joined("colors", 3, 1)
        vertices = np.concatenate([part.triangles + start for part, start in zip(parts, np.cumsum([0, *sizes]))])

        first, point_of = distinct(positions)
        self.points = positions[first]
        areas = geometry.face_normals(positions[vertices])
        faces = np.flatnonzero(areas.any(1))
        if not len(faces):
            raise InputError("none of its faces has any area")
        faces = faces[distinct(np.sort(point_of[vertices[faces]], 1))[0]]  # a face given twice would flicker
        vertices, areas = vertices[faces], areas[faces]

        normals = unit(joined("normals", 3, 0))[vertices]
        backwards = dots(normals.sum(1), areas) < 0  # the renderers tell a face's front by the order of its corners
        vertices[backwards], normals[backwards] = vertices[backwards, ::-1], normals[backwards, ::-1]
        lacking = ~normals.any(2).all(1)
        if lacking.any():
            normals[lacking] = geometry.smooth_normals(self.points, point_of[vertices[lacking]])
        first, normal_of = distinct(point_of[vertices].ravel(), np.round(normals.reshape(-1, 3) * 200).astype(int))
        self.normals, self.normal_points = normals.reshape(-1, 3)[first], point_of[vertices].ravel()[first]
        self.corner_normals = normal_of.reshape(-1, 3)

        first, wedge_of = distinct(point_of, owners, uvs, colors)
        used, triangles = np.unique(wedge_of[vertices], return_inverse=True)
        first, self.triangles = first[used], triangles.reshape(-1, 3)
        self.at, self.owners, self.uvs, self.colors = point_of[first], owners[first], uvs[first], colors[first]
        self.areas = np.linalg.norm(areas, axis=1)
        u, v = (self.uvs[self.triangles[:, 1:]] - self.uvs[self.triangles[:, :1]]).transpose(2, 0, 1)
        both = np.stack([np.abs(u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]), self.areas], 1)
        uv_area, area = geometry.sums(self.owners[self.triangles[:, 0]], both, len(slots)).T
        self.densities = np.sqrt(uv_area / np.maximum(area, 1e-30))

    def levels(self) -> Iterator[tuple[float, dict[int, Mesh]]]:
        last = np.inf
        if len(self.triangles) <= MOST_TRIANGLES:
            last = len(self.triangles)
            yield 0.0, self._meshes(self.triangles, self.at[self.triangles], self.corner_normals)
        if last < 500:
            return
        looks = [np.empty((len(self.at), 0))]
        if self.uvs.any():
            looks.append(self.uvs / np.maximum(self.densities, 0.02)[self.owners, None])
        if self.colored:
            looks.append(np.sqrt(self.colors.clip(0)) * COLOR_WEIGHT)  # the root is nearer to what the eye sees
        used, at = np.unique(self.at, return_inverse=True)
        simplified = simplify.levels(self.points[used], at, np.hstack(looks), self.triangles, ERRORS)
        for error, (faces, wedges, points) in zip(ERRORS, simplified):
            if len(faces) < 0.7 * last and (len(faces) <= 4 * MOST_TRIANGLES or error >= ERRORS[2]):
                last = len(faces)
                yield error, self._meshes(wedges, used[points], self._nearest_normals(used[points]))

    def _nearest_normals(self, points: np.ndarray) -> np.ndarray:
        """For each corner, that of its point's original normals which is most like its face's, so edges stay sharp."""
        order = np.argsort(self.normal_points, kind="stable")
        counts = np.bincount(self.normal_points, minlength=len(self.points))
        starts, counts = (np.cumsum(counts) - counts)[points.ravel()], counts[points.ravel()]
        wanted = np.repeat(geometry.face_normals(self.points[points]), 3, 0)
        best = order[starts]
        for k in range(1, min(counts.max(), 32)):
            rows = np.flatnonzero(counts > k)
            other = order[starts[rows] + k]
            better = dots(self.normals[other] - self.normals[best[rows]], wanted[rows]) > 0
            best[rows[better]] = other[better]
        return best.reshape(-1, 3)

    def _meshes(self, wedges: np.ndarray, points: np.ndarray, normals: np.ndarray) -> dict[int, Mesh]:
        owners = self.owners[wedges[:, 0]]
        order = np.argsort(owners, kind="stable")
        present, starts = np.unique(owners[order], return_index=True)
        meshes = {}
        for part, rows in zip(present.tolist(), np.split(order, starts[1:])):
            wedge, point, normal = wedges[rows].ravel(), points[rows].ravel(), normals[rows].ravel()
            first, corners = distinct(wedge, normal)
            colors = self.colors[wedge[first]] if part in self.colored else None
            positions, uvs = self.points[point[first]], self.uvs[wedge[first]]
            meshes[part] = Mesh(positions, self.normals[normal[first]], corners.reshape(-1, 3), uvs, colors)
        return meshes

    def moments(self) -> list[float]:
        """The area, and the surface's mean colour and moments up to the third, which tell left from right."""
        corners, weights = self.points[self.at[self.triangles]].astype(float), self.areas / self.areas.sum()
        found = [self.areas.sum() / 25, *weights @ self.colors[self.triangles].mean(1)]
        # These four samples integrate a cubic exactly, so the result does not depend on how faces are split.
        middle = corners.mean(1)
        samples = [(middle, -27 / 48), *((0.6 * middle + 0.4 * corners[:, k], 25 / 48) for k in range(3))]
        for axes in (axes for order in (1, 2, 3) for axes in combinations_with_replacement(range(3), order)):
            found.append(sum(share * weights @ sample[:, axes].prod(1) for sample, share in samples))
        return [float(value) for value in found]
