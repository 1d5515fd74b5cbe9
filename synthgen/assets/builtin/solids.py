"""Surfaces of revolution and boxes, of which the built-in models and shapes are made."""

from collections.abc import Callable, Sequence

import numpy as np

from synthgen.assets.geometry import face_normals, sums, unit
from synthgen.assets.parts import BARE, Part
from synthgen.blender.drawing import Material

Profile = list[tuple[float, float]]  # radius and height, upwards on the outside. A point given twice is a sharp edge.
Section = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from angle and height to a factor on the radius


def lathe(profile: Profile, material: Material = BARE, sides: int = 24, section: Section | None = None) -> Part:
    """Turn a profile about the z axis. A texture wraps once round it, upright."""
    radii, heights = np.array(profile, float).T[..., None]
    turns = np.arange(sides + 1) / sides
    angles = 2 * np.pi * (np.arange(sides + 1) % sides) / sides
    radii = radii * (section(angles, heights) if section else 1)
    grid = np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights), -1)
    down = (heights.max() - heights) / max(np.ptp(heights), 1e-9)
    uvs = np.stack(np.broadcast_arrays(turns, down), -1)
    corner = (np.arange(len(profile) - 1)[:, None] * (sides + 1) + np.arange(sides)).reshape(-1, 1, 1)
    triangles = (corner + np.array([[0, 1, sides + 2], [0, sides + 2, sides + 1]])).reshape(-1, 3)
    positions = grid.reshape(-1, 3)
    areas = face_normals(positions[triangles])
    real = np.abs(areas).sum(1) > 1e-14
    triangles = triangles[real]
    normals = sums(triangles.ravel(), np.repeat(unit(areas[real]), 3, 0), len(positions)).reshape(grid.shape)
    normals[:, 0] = normals[:, -1] = normals[:, 0] + normals[:, -1]
    return Part(positions, triangles, material, unit(normals.reshape(-1, 3)), uvs.reshape(-1, 2))


def arc(centre: tuple[float, float], radii: tuple[float, float], start: float, end: float, steps: int) -> Profile:
    """A part of an ellipse, with its angles in degrees."""
    angles = np.radians(np.linspace(start, end, steps + 1))
    return list(zip((centre[0] + radii[0] * np.cos(angles)).round(9), centre[1] + radii[1] * np.sin(angles)))


def squircle(power: float, depth: float = 1) -> Section:
    """A cross-section from round (power 2) to square, and `depth` times as deep as it is wide."""
    return lambda angle, _: (np.abs(np.cos(angle)) ** power + np.abs(np.sin(angle) / depth) ** power) ** (-1 / power)


def boxes(spans: Sequence[Sequence[float]], material: Material = BARE) -> Part:
    """Boxes given as x0, x1, y0, y1, z0, z1."""
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    faces = [
        np.roll(np.column_stack([np.full(4, side), square[:: 1 if side else -1]]), axis, 1)
        for axis in range(3)
        for side in (0, 1)
    ]
    low, high = np.sort(np.reshape(spans, (-1, 1, 3, 2))).transpose(3, 0, 1, 2)
    positions = (low + (high - low) * np.concatenate(faces)).reshape(-1, 3)
    triangles = (np.arange(0, len(positions), 4)[:, None, None] + np.array([[0, 1, 2], [0, 2, 3]])).reshape(-1, 3)
    normals = np.repeat(unit(face_normals(positions[triangles[::2]])), 4, 0)
    return Part(positions, triangles, material, normals, np.zeros((len(positions), 2)))
