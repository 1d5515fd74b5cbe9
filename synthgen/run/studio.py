"""Making one image: place, render, measure, and place again what is not fit to learn from."""

from functools import partial
from pathlib import Path

import numpy as np

from synthgen import effects
from synthgen.annotations import Annotations
from synthgen.assets.library import Library
from synthgen.assets.mnist import DigitLibrary
from synthgen.blender.client import Server
from synthgen.dataset import records, writing
from synthgen.dataset.layout import Record, Rejection
from synthgen.dataset.sample import Sample
from synthgen.errors import InputError
from synthgen.frame import Frame
from synthgen.labels.measure import measure
from synthgen.render.renderer import Renderer
from synthgen.run.digits import DigitStudio
from synthgen.sampling.objects import Cast
from synthgen.sampling.sampler import Plan
from synthgen.sampling.streams import Streams
from synthgen.scene import Scene
from synthgen.spec import Scenario
from synthgen.spec.digits import DigitsScenario
from synthgen.spec.distributions import draw_whole

SPARE_ATTEMPTS = 3  # for an object that the image may do without
MOST_ATTEMPTS = 60


class Studio:
    def __init__(self, scenario: Scenario, assets: Library, server: Server) -> None:
        self.scenario, self.assets = scenario, assets
        self.cast = Cast(scenario, assets)
        self.renderer = Renderer(server, scenario.cycles)
        self.digits = None
        if isinstance(scenario, DigitsScenario) and isinstance(assets, DigitLibrary):
            self.digits = DigitStudio(scenario, assets, server)

    def save(self, folder: Path, fingerprint: str, index: int) -> Path:
        sample, image = self.sample(index, fingerprint), self.scenario.image
        quality = draw_whole(image.quality, Streams(self.scenario.seed, index)("quality"))
        return writing.write(folder, sample, image.format, quality)

    def sample(self, index: int, fingerprint: str = "") -> Sample:
        if self.digits:
            return self.digits.sample(index, fingerprint)
        plan = Plan(self.scenario, self.assets, self.cast, index)
        scene, draft, labels, rejected = self._settle(plan)
        frame = self.renderer.finish(draft)
        image, done = effects.apply(frame.color, self.scenario.effects, partial(plan.streams, "effects"))
        record = Record(
            index=index,
            split=plan.split,
            fingerprint=fingerprint,
            width=scene.camera.width,
            height=scene.camera.height,
            files={},
            intrinsics=records.intrinsics(scene.camera),
            sampled=records.sampled(scene, done),
            rejected=rejected,
            objects=records.objects(scene, frame, labels, self.assets.files, self.scenario.labels.amodal),
        )
        boxes = labels.boxes.astype(np.float32)
        return Sample(image, boxes, labels.class_ids, self.cast.names, index, plan.split, record, frame.depth)

    def _settle(self, plan: Plan) -> tuple[Scene, Frame, Annotations, list[Rejection]]:
        """Render until every object in the picture is fit to label, so that none is ever there without a label."""
        attempts, rejected = dict.fromkeys(range(len(plan.slots)), 0), []
        while True:
            scene = plan.scene(attempts)
            frame = self.renderer.draft(scene, self.scenario.labels.depth)
            labels = measure(scene, frame)
            faults = [(one, fault) for row, one in enumerate(scene.objects) if (fault := self._fault(labels, row))]
            if not faults:
                return scene, frame, labels, rejected
            for one, fault in faults:
                needed = plan.slots[one.slot].needed
                if needed and one.attempt + 1 >= MOST_ATTEMPTS:
                    raise self._cannot_fit(plan, one.class_id, fault)
                attempts[one.slot] += 1
                if not needed and attempts[one.slot] >= SPARE_ATTEMPTS:
                    del attempts[one.slot]
                outcome = "placed again" if one.slot in attempts else "removed"
                rejected.append(Rejection(class_id=one.class_id, reason=fault, outcome=outcome))

    def _fault(self, labels: Annotations, row: int) -> str | None:
        rules = self.scenario.labels
        if labels.in_frame[row] < rules.min_visible:
            return f"out of frame: {labels.in_frame[row]:.0%} of it is inside"
        if labels.pixels[row] < rules.min_pixels and labels.visible[row] >= rules.min_visible:
            return f"too small: {labels.pixels[row]} pixels show"
        if labels.pixels[row] < rules.min_pixels or labels.visible[row] < rules.min_visible:
            return f"hidden: {labels.visible[row]:.0%} of it shows, in {labels.pixels[row]} pixels"
        return None

    def _cannot_fit(self, plan: Plan, class_id: int, fault: str) -> InputError:
        source = self.scenario.files[0] if self.scenario.files else "the scenario"
        return InputError(
            f"{source}: the {len(plan.slots)} objects of image {plan.streams.index} cannot fit. After {MOST_ATTEMPTS} "
            f"attempts, one of class {self.cast.names[class_id]!r} is still {fault}. Change `objects.count`, "
            "`objects.size` (at physical scale, `camera.distance`) or `occluders`, or lower `labels.min_visible` or "
            "`labels.min_pixels`"
        )
