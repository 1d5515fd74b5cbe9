"""The unlabelled things among the objects: some hide a chosen share of one, and the rest keep clear."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from synthgen import rotations
from synthgen.assets.builtin import things
from synthgen.assets.library import Library
from synthgen.color import rgb, to_linear
from synthgen.sampling import shapes
from synthgen.sampling.bodies import Body, covering
from synthgen.sampling.cast import pick
from synthgen.sampling.objects import orientation
from synthgen.sampling.streams import Streams
from synthgen.sampling.surface import Surface
from synthgen.scene import Camera, Instance, Paint, Shapes, Wear
from synthgen.spec import Objects, Occluders
from synthgen.spec.colors import draw_colors
from synthgen.spec.distributions import draw, draw_whole

PATIENCE = 6  # attempts after which an object is no longer aimed at
SAME_COLOR = 0.75  # the share of built-in distractors that take an object's colour
DROPPED = Objects(rotation="uniform")


@dataclass
class Crowd:
    """An occluder moves when the object that it is aimed at is placed again, and the others stay if they can."""

    spec: Occluders
    assets: Library
    streams: Streams
    camera: Camera
    surface: Surface | None
    objects: Sequence[Instance]
    colors: np.ndarray  # the objects'
    covered: set[int]  # the slots that something already hides

    def __post_init__(self) -> None:
        self.bodies = [Body.of(one) for one in self.objects]  # and each occluder, once it is placed
        self.taken = [self.surface.footprint(body) for body in self.bodies] if self.surface else []
        self.front = min((one.position[2] - one.radius for one in self.objects), default=1)
        slopes = [body.slope for body in self.bodies] or [float(shapes.sphere_radius(0.3, 1, self.camera))]
        self.slope = float(np.median(slopes))
        self.centres = self.camera.project(np.array([one.position for one in self.objects]).reshape(-1, 3))
        self.reaches = np.array([body.slope for body in self.bodies]) * self.camera.focal

    def place(self, slots: int) -> tuple[Shapes | None, tuple[Instance, ...]]:
        spec, rng = self.spec, self.streams("occluders")
        count = draw_whole(spec.count, rng)
        if not count:
            return None, ()
        palette = shapes.Palette(shapes.window(self.assets.pictures(spec.textures), self.streams), self.colors)
        simple = shapes.unplaced(spec, count, palette, rng)
        aimed, alike = (rng.random(count) < draw(share, rng) for share in (spec.aimed, spec.alike))
        turns = iter(slot for slot in rng.permutation(slots).tolist() if slot not in self.covered)
        places = {one.slot: place for place, one in enumerate(self.objects) if one.attempt < PATIENCE}
        stuck = max((one.attempt for one in self.objects), default=0) // PATIENCE  # the fault may be theirs
        kept, models = np.zeros(count, bool), []
        for row in np.argsort(~aimed, kind="stable").tolist():
            target = places.get(next(turns, -1)) if aimed[row] else None
            own = self.streams(
                "occluders", row + 1, (0 if target is None else self.objects[target].attempt) * 100 + stuck
            )
            if alike[row]:
                one = self._model(own)
                if body := self._put(Body.of(one), target, own):
                    models.append(replace(one, position=body.position, radius=body.radius))
                continue
            if self.surface:
                simple.rotations[row] = self.surface.axes @ shapes.lying(own)
            samples = shapes.samples(simple.kinds[row]) * simple.scales[row] @ simple.rotations[row].T
            if body := self._put(Body(shapes.corners(simple, row), samples, np.zeros(3), 1), target, own):
                kept[row], simple.positions[row] = True, body.position
                simple.scales[row] *= body.radius
        return simple.where(kept) if kept.any() else None, tuple(models)

    def _model(self, rng: Generator) -> Instance:
        given = self.spec.models
        if given:
            key = pick(self.assets.distractors[tuple(given)], rng)
        else:
            start = int(Streams(self.streams.seed, 0)("things").integers(2**30)) + self.streams.index // things.PACE
            key = f"{things.PREFIX}{start + rng.integers(things.WINDOW)}"
        color = to_linear(0.05 + 0.92 * draw_colors("random", rng, 1)[0])
        if rng.random() < SAME_COLOR and len(self.colors):
            color = np.minimum(rng.choice(self.colors) * rng.uniform(0.85, 1.18, 3) * np.exp(rng.normal(0.1, 0.25)), 1)
        bare = Paint(rgb(color), float(rng.random() < 0.1), rng.uniform(0.2, 0.8))
        bare = replace(bare, wrinkles=max(rng.uniform(-0.6, 0.6), 0))
        rotation = orientation(DROPPED, key, rotations.stand_up("z"), self.camera, self.surface is not None, rng)
        return Instance(-1, key, rotation, np.zeros(3), 1, bare=bare, wear=Wear(seed=int(rng.integers(2**31))))

    def _put(self, body: Body, target: int | None, rng: Generator) -> Body | None:
        camera, visible = self.camera, draw(self.spec.visible, rng)
        if self.spec.size is not None:
            slope = float(shapes.sphere_radius(draw(self.spec.size, rng), 1, camera))
        elif target is None:
            slope = min(self.slope, 0.2) * np.exp(rng.uniform(-0.5, 0.4))
        else:
            slope = self.bodies[target].slope * rng.uniform(0.7, 1.1) * np.sqrt(1.6 - 1.3 * visible)
        body = replace(body, position=np.array([0, 0, 1.0]), radius=min(slope, 0.8))
        # Anywhere that is clear of the objects will do, and then the clearest of the rest.
        pixels = rng.random((16, 2)) * camera.size
        gaps = np.linalg.norm(pixels[:, None] - self.centres, axis=2) - 0.8 * (self.reaches + slope * camera.focal)
        pixels = pixels[np.argsort(-gaps.min(1, initial=0), kind="stable")]
        found = None
        if target is not None:
            hidden, middle = self.bodies[target], self.centres[target]
            offsets = covering(hidden, body.at(camera.rays(middle), 1), visible, camera, rng)
            found = next(
                (one for one in self._options(body, middle + offsets) if one.position[2] < hidden.position[2]), None
            )
            if not found and self.surface and rng.random() < self.spec.hover:
                return self._hovering(body, camera.rays(middle + offsets[0]), self.surface)
        found = found or next(iter(self._options(body, pixels)), None)
        if found:
            self.bodies.append(found)
            self.taken += [self.surface.footprint(found)] if self.surface else []
        return found

    def _hovering(self, body: Body, ray: np.ndarray, surface: Surface) -> Body:
        """Nearer than every object, and clear of the surface."""
        fall = max(body.slope - ray @ surface.up, 1e-9)
        return body.at(ray, min(self.front / (1 + body.slope), surface.height / fall))

    def _options(self, body: Body, pixels: np.ndarray) -> Iterable[Body]:
        if self.surface:
            return self.surface.resting(body, pixels, False, self.taken)
        return (body.at(ray, self.front / (1 + body.slope)) for ray in self.camera.rays(pixels))
