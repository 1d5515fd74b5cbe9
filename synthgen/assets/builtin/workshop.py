"""Where a built-in model is put together."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from synthgen.assets import prepare
from synthgen.assets.builtin import print as printing
from synthgen.assets.builtin.solids import Profile, Section, lathe
from synthgen.assets.model import Facts, Level, Model
from synthgen.assets.parts import Part
from synthgen.blender.drawing import CLAMP, REPEAT, Material, Mesh
from synthgen.color import Rgb, from_hsv, rgb, to_linear

LABEL_SIZE = 256


class Workshop:
    """Collects a model's parts and its label."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.parts: list[Part] = []
        self.textures: dict[str, np.ndarray] = {}

    def pick(self, *options: float) -> float:
        return float(self.rng.choice(options))

    def color(self, hue: float, saturation: tuple[float, float], value: tuple[float, float]) -> Rgb:
        srgb = from_hsv(hue + self.rng.normal(0, 0.015), self.rng.uniform(*saturation), self.rng.uniform(*value))
        return rgb(to_linear(srgb))

    def plastic(self, white: float = 0.25, black: float = 0.07) -> Material:
        lot = self.rng.random()
        hue = self.pick(0, 0.07, 0.14, 0.36, 0.58, 0.62, self.rng.random())
        shade = ((0, 0.06), (0.85, 0.97)) if lot < white else ((0.7, 1), (0.5, 0.95))
        color = self.color(hue, (0, 0.1), (0.1, 0.4)) if lot > 1 - black else self.color(hue, *shade)
        return Material(color, roughness=self.rng.uniform(0.25, 0.5))

    def turn(self, profile: Profile, material: Material, sides: int = 24, section: Section | None = None) -> None:
        self.parts.append(lathe(profile, material, sides, section))

    def label(self, profile: Profile, sides: int = 24, section: Section | None = None, metal: float = 0) -> None:
        (radius, low), (_, high) = profile[0], profile[-1]
        self.textures["label"] = printing.label(self.rng, LABEL_SIZE, 2 * np.pi * radius / (high - low))
        paper = Material(texture="label", wrap=(REPEAT, CLAMP), metal=metal, roughness=self.rng.uniform(0.25, 0.55))
        self.turn(profile, paper, sides, section)

    def cap(self, radius: float, low: float, high: float, material: Material, taper: float = 1) -> None:
        edge = min(radius, high - low) * 0.15
        side = [(radius * 0.8, low), (radius, low), (radius, low), (radius * taper, high - edge)]
        self.turn([*side, (radius * taper - edge, high), (radius * taper - edge, high), (0, high)], material, 16)

    def finish(self, key: str) -> Model:
        """The parts are light and clean, so they skip the welding and simplifying that a user's model gets."""
        used = [replace(part, positions=part.positions[np.unique(part.triangles)]) for part in self.parts]
        centre, radius, extents = prepare.fit(used)
        materials = list(dict.fromkeys(part.material for part in self.parts))
        sizes, groups = prepare.textures(materials, self.textures)
        counts = []
        for slot, material in enumerate(materials):
            mesh = _joined([part for part in self.parts if part.material == material], centre, radius)
            groups[f"mesh0.{slot}"] = prepare.mesh_arrays(mesh)
            counts.append(len(mesh.triangles))
        whole = prepare.mesh_arrays(_joined(self.parts, centre, radius))
        points, triangles = whole["positions"], whole["triangles"]
        groups["outline"] = {"points": points, "triangles": triangles, "rim": points[np.unique(triangles)]}
        measures = centre.tolist(), radius, extents.tolist()
        facts = Facts(*measures, "z", 1, sum(counts), [Level(0, counts)], materials, [0.0] * len(materials), sizes)
        return Model(key, facts, groups.__getitem__)


def _joined(parts: list[Part], centre: np.ndarray, radius: float) -> Mesh:
    positions, normals, uvs = (
        np.concatenate([vars(p)[name] for p in parts]) for name in ("positions", "normals", "uvs")
    )
    starts = np.cumsum([0, *(len(part.positions) for part in parts)])
    triangles = np.concatenate([part.triangles + start for part, start in zip(parts, starts)])
    colors = parts[0].colors if len(parts) == 1 else None
    return Mesh((positions - centre) / radius, normals, triangles, uvs, colors)
