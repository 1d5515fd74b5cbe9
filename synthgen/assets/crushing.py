"""Crushed copies of models. One smooth map moves every point, so textures and labels follow."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from synthgen import rotations
from synthgen.assets.geometry import unit
from synthgen.assets.model import Level, Model
from synthgen.assets.prepare import Groups, mesh_arrays
from synthgen.blender.drawing import Mesh

MARK = "~"
LONGEST_EDGE = 0.2  # in radii
DETAIL = 150  # pixels of radius, for which the level of detail is chosen
STEP = 0.02  # over which normals are measured: about half an edge, so that creases do not sparkle

Field = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Damage:
    strength: float
    seed: int
    kinds: tuple[str, ...]


def key_of(intact: str, damage: Damage) -> str:
    return MARK.join([intact, f"{damage.strength:.3f}", str(damage.seed), *damage.kinds])


def split(key: str) -> tuple[str, Damage | None]:
    intact, *words = key.split(MARK)
    return intact, Damage(float(words[0]), int(words[1]), tuple(words[2:])) if words else None


def crush(key: str, model: Model, damage: Damage) -> Model:
    facts, level = model.facts, model.level_for(DETAIL)
    move = _field(model.samples, damage)
    parts = [part for part, count in enumerate(facts.levels[level].triangles) if count]
    meshes = {part: _moved(_finer(model.mesh(level, part)), move) for part in parts}
    points, triangles = _outline(model, list(meshes.values()), move)
    rim = points[np.unique(triangles)]
    everything = np.concatenate([rim, *(mesh.positions for mesh in meshes.values())])
    low, high = everything.min(0), everything.max(0)
    centre = (low + high) / 2
    radius = float(np.linalg.norm(everything - centre, axis=1).max())
    groups: Groups = {
        f"mesh0.{part}": mesh_arrays(replace(mesh, positions=(mesh.positions - centre) / radius))
        for part, mesh in meshes.items()
    }
    groups["outline"] = {"points": (points - centre) / radius, "triangles": triangles, "rim": (rim - centre) / radius}
    ruffled = damage.strength * ("crumple" in damage.kinds)
    facts = replace(
        facts,
        centre=(facts.centre + centre * facts.radius).tolist(),
        radius=facts.radius * radius,
        extents=((high - low) * facts.radius).tolist(),
        levels=[Level(0, [len(meshes[p].triangles) if p in meshes else 0 for p in range(len(facts.materials))])],
        materials=[replace(one, wrinkles=one.wrinkles + ruffled * (0.6 + one.transmission)) for one in facts.materials],
    )
    return Model(key, facts, lambda group: groups[group] if group in groups else model.read(group))


def _outline(model: Model, meshes: list[Mesh], move: Field) -> tuple[np.ndarray, np.ndarray]:
    if any(material.least_alpha for material in model.facts.materials):  # its own leaves out what is cut away
        points, triangles = model.outline["points"], model.outline["triangles"]
        meshes = [_moved(_finer(Mesh(points, np.ones_like(points), triangles, points[:, :2])), move)]
    starts = np.cumsum([0, *(len(mesh.positions) for mesh in meshes)])
    triangles = np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts)])
    return np.concatenate([mesh.positions for mesh in meshes]), triangles


def _finer(mesh: Mesh) -> Mesh:
    """Halves every long edge until none is left. Both triangles on an edge halve it alike, so no crack opens."""
    table = np.hstack([mesh.positions, mesh.normals, mesh.uvs, *([] if mesh.colors is None else [mesh.colors])])
    done, triangles = [], mesh.triangles
    while len(triangles):
        corners = table[:, :3].take(triangles, 0)
        lengths = ((corners - corners[:, [1, 2, 0]]) ** 2).sum(2)
        long = lengths.max(1) > LONGEST_EDGE**2
        done.append(triangles[~long])
        a, b, c = np.take_along_axis(triangles[long], (lengths[long].argmax(1)[:, None] + np.arange(3)) % 3, 1).T
        edges, middle = np.unique(np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b), return_inverse=True)
        middle += len(table)
        table = np.concatenate([table, (table[edges >> 32] + table[edges & (2**32 - 1)]) / 2])
        triangles = np.concatenate([np.stack([a, middle, c], 1), np.stack([middle, b, c], 1)])
    colors = None if mesh.colors is None else table[:, 8:]
    return Mesh(table[:, :3], unit(table[:, 3:6]), np.concatenate(done), table[:, 6:8], colors)


def _moved(mesh: Mesh, move: Field) -> Mesh:
    across = unit(np.cross(mesh.normals, np.array([0.53, 0.61, 0.59], np.float32))) * STEP
    along = np.cross(mesh.normals, across)
    here, there, beyond = np.split(move(np.concatenate([mesh.positions + step for step in (0, across, along)])), 3)
    return replace(mesh, positions=here, normals=unit(np.cross(there - here, beyond - here)))


def _field(samples: np.ndarray, damage: Damage) -> Field:
    """It works along the model's longest axis, and across it."""
    rng, middle = np.random.default_rng(damage.seed), samples.mean(0)
    axes = rotations.about(0, rng.uniform(0, 360)) @ np.linalg.eigh(np.cov(samples.T))[1].T[::-1]
    local = (samples - middle) @ axes.T
    length, girth = np.abs(local[:, 0]).max(), max(np.hypot(*local[:, 1:].T).max(), 1e-3)
    # With all five allowed, each gets a share of the strength; one alone gets all of it.
    lots = {
        "squash": rng.random() ** 0.5,
        "dent": 1,
        "crumple": 1,
        "bend": rng.random() ** 3,
        "twist": rng.random() ** 3,
    }
    force = {kind: damage.strength * (lots[kind] if len(damage.kinds) > 1 else 1) for kind in damage.kinds}
    squash, dent, crumple, bend, twist = (force.get(kind, 0) for kind in lots)
    dents, reaches = local[rng.integers(len(local), size=5)], rng.uniform(0.6, 1.4, (5, 1)) * max(girth, 0.3)
    folds = unit(rng.normal(0, (1.5, 1, 1), (6, 3))) * rng.uniform(1, 3.2, (6, 1))
    phases, (pressed, hinge), span = rng.random((6, 1)), rng.uniform(-0.35, 0.35, 2) * length, rng.uniform(0.5, 1.1)
    shortening, flat = (
        0.4 * crumple * rng.random() ** 2,
        max(0.3 - np.sqrt(np.linalg.eigvalsh(np.cov(samples.T))[0].clip(0)) * 3, 0),
    )
    thinnest = (axes @ np.linalg.eigh(np.cov(samples.T))[1][:, 0])[:, None]

    def move(points: np.ndarray) -> np.ndarray:
        at = (axes @ (points - middle).T).astype(np.float32)
        # What is narrow, such as a neck and its cap, is stiff.
        give = np.clip((at[1] ** 2 + at[2] ** 2) / girth**2 * 1.6 + flat * 3, 0, 1)
        apart = np.sqrt(((at[None] - dents[..., None].astype(np.float32)) ** 2).sum(1))
        hollow = 1 - np.prod(1 - 0.6 * dent * np.maximum(1 - apart / reaches, 0), 0)
        creases = (np.abs((folds @ at + phases) % 1 - 0.5) - 0.25).sum(0) * 0.55 * crumple
        # A sheet has no inside to be pushed into, so it buckles.
        at = at + thinnest * flat * (creases - hollow)
        x, (y, z) = at[0], at[1:] * (1 + (creases - hollow) * give)
        flattened = 0.85 * squash * np.exp(-(((x - pressed) / (span * length)) ** 4)) * give
        y, z = y * (1 - flattened), z * (1 + 0.35 * flattened)
        angle = 1.6 * twist * x / length
        y, z = y * np.cos(angle) - z * np.sin(angle), y * np.sin(angle) + z * np.cos(angle)
        x = x * (1 - shortening) - hinge
        angle = 0.9 * bend * np.tanh(x / (0.3 * length))
        x, y = x * np.cos(angle) - y * np.sin(angle) + hinge, x * np.sin(angle) + y * np.cos(angle)
        return (np.stack([x, y, z], 1) @ axes + middle).astype(np.float32)

    return move
