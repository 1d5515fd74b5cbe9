"""Rotation matrices."""

import numpy as np


def about(axis: int, degrees: float) -> np.ndarray:
    """A right-handed turn about x (0), y (1) or z (2)."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[i, i], matrix[i, j], matrix[j, i], matrix[j, j] = cos, -sin, sin, cos
    return matrix


def from_quaternions(quaternions: np.ndarray) -> np.ndarray:
    """Matrices for (..., 4) quaternions in x, y, z, w order, of any length."""
    x, y, z, w = np.moveaxis(quaternions / np.linalg.norm(quaternions, axis=-1, keepdims=True), -1, 0)
    entries = [
        *(1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        *(2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        *(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    ]
    return np.stack(entries, -1).reshape(*quaternions.shape[:-1], 3, 3)


def uniform(rng: np.random.Generator, count: int) -> np.ndarray:
    """Rotations that favour no orientation: a normal draw in 4D points anywhere with equal chance."""
    return from_quaternions(rng.standard_normal((count, 4)))


def stand_up(up: str, front: str | None = None) -> np.ndarray:
    """The turn that takes a file's up axis to +z, and its front to -y."""
    if front:
        z, y = (np.eye(3)["xyz".index(name[-1])] * (-1) ** name.startswith("-") for name in (up, front))
        return np.stack([np.cross(-y, z), -y, z])
    axis, degrees = {"z": (0, 0), "-z": (0, 180), "y": (0, 90), "-y": (0, -90), "x": (1, -90), "-x": (1, 90)}[up]
    return about(axis, degrees).round()


def between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The shortest turn from one unit vector to another."""
    quaternion = np.append(np.cross(start, end), 1 + start @ end)
    if quaternion[3] < 1e-9:  # opposite: half a turn about anything square to them
        quaternion = np.append(np.cross(start, np.eye(3)[np.abs(start).argmin()]), 0)
    return from_quaternions(quaternion)


def world_to_camera(elevation: float) -> np.ndarray:
    """From a z-up world to the frame of a camera that looks along +y, down from `elevation` degrees."""
    return about(0, 90 + elevation)
