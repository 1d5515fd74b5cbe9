"""Writes a factory's untextured parts into models/, in millimetres, with z up."""

from pathlib import Path

import trimesh
from trimesh import creation


def bracket() -> trimesh.Trimesh:
    """An L with a tab standing on its short arm, so that no turn makes it its own mirror image."""
    spans = [[[0, 0, 0], [70, 20, 5]], [[0, 20, 0], [20, 45, 5]], [[0, 40, 5], [20, 45, 22]]]
    return trimesh.util.concatenate([creation.box(bounds=span) for span in spans])


def bolt(length: float) -> trimesh.Trimesh:
    head = creation.cylinder(0.2, segment=[[0, 0, 0], [0, 0, 0.15]], sections=6)
    return (head + creation.cylinder(0.1, segment=[[0, 0, 0.15], [0, 0, 1]])).apply_scale(length)


parts = {
    "bracket_left": bracket(),
    "bracket_right": bracket().apply_scale([-1, 1, 1]),
    "bolt_small": bolt(45),
    "bolt_large": bolt(65),
    "washer": creation.annulus(8, 18, 4),
}
(folder := Path(__file__).with_name("models")).mkdir(exist_ok=True)
for name, mesh in parts.items():
    mesh.export(folder / f"{name}.stl")
