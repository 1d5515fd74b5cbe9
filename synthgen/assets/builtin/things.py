"""Distractors: made-up toys, tools and packets, which look like objects and belong to no class."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from synthgen import rotations
from synthgen.assets.builtin import lumps, textures
from synthgen.assets.builtin.shapes import KINDS, shape
from synthgen.assets.builtin.workshop import Workshop
from synthgen.assets.model import Model
from synthgen.assets.parts import BARE, Part
from synthgen.blender.drawing import Material
from synthgen.spec.base import BUILTIN

PREFIX = f"{BUILTIN}thing:"
WINDOW = 160  # neighbouring images draw on one sliding window of them, as making one costs a twentieth of an image
PACE = 4  # images for each step of the window
PIECES = ("sphere", "sphere", "blob", "blob", "capsule", "cylinder", "cylinder", "cube", "cube", "cone", "ring")


@lru_cache(maxsize=2 * WINDOW)
def make(variant: int) -> Model:
    """A body with limbs. Most of it is bare, and takes the colour that it is given."""
    shop = Workshop(rng := np.random.default_rng([variant, 1000]))
    if rng.random() < 0.65:
        shop.parts.append(lumps.make(rng))
        return shop.finish(f"{PREFIX}{variant}")
    lot, body = rng.random() * 0.65, BARE
    if lot < 0.25:
        shop.textures["print"] = np.ascontiguousarray(textures.make(int(rng.integers(2**31)))[::2, ::2])
        body = Material(texture="print", roughness=rng.uniform(0.3, 0.8))
    elif lot < 0.32:  # wrapping
        body = Material((0.97,) * 3, roughness=0.25, transmission=rng.uniform(0.4, 0.9), wrinkles=1.5)
    trim, joints = shop.plastic(black=0.3), np.zeros((1, 3))
    for piece in range(int(shop.pick(1, 2, 3, 3, 4, 5, 6)) if body is BARE else 1):
        mesh = shape(KINDS.index(PIECES[rng.integers(len(PIECES))] if lot > 0.18 else "cube"), 12 if piece else 20)
        matrix = np.eye(4)
        turn = rotations.uniform(rng, 1)[0] if piece and rng.random() < 0.5 else np.eye(3)
        matrix[:3, :3] = turn * rng.uniform(0.3, 1, 3) * (rng.uniform(0.45, 1) if piece else 1)
        matrix[:3, 3] = joints[rng.integers(len(joints))]
        part = Part(mesh.positions, mesh.triangles, body, mesh.normals, mesh.uvs).moved(matrix)
        shop.parts.append(replace(part, material=trim) if piece and rng.random() < 0.2 else part)
        joints = np.concatenate([joints[bool(not piece) :], part.positions])
    return shop.finish(f"{PREFIX}{variant}")
