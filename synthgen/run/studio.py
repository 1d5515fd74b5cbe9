"""Making one image: place, render, measure, and place again what is not fit to learn from."""

from functools import partial

import numpy as np

from synthgen import effects
from synthgen.annotations import Annotations
from synthgen.assets.library import Library
from synthgen.assets.mnist import DigitLibrary
from synthgen.blender.client import Server
from synthgen.dataset import records
from synthgen.dataset.layout import Record, Rejection
from synthgen.dataset.sample import Sample
from synthgen.errors import InputError
from synthgen.frame import Frame
from synthgen.labels.measure import measure
from synthgen.render.renderer import Renderer
from synthgen.run.digits import DigitStudio
from synthgen.sampling.sampler import Plan, Sampler
from synthgen.scene import Scene
from synthgen.spec import Scenario
from synthgen.spec.digits import DigitsScenario

SPARE_ATTEMPTS = 3  # for an object that the image may do without
MOST_ATTEMPTS = 60

Settled = tuple[Scene, Frame, Annotations, list[Rejection]]


class CannotFit(InputError):
    """An object that the image must have is unfit wherever it goes."""


class Studio:
    def __init__(self, scenario: Scenario, assets: Library, server: Server) -> None:
        self.scenario, self.assets = scenario, assets
        self.sampler, self.names = Sampler(scenario, assets), list(scenario.classes)
        self.renderer = Renderer(server, scenario.cycles)
        self.digits = None
        if isinstance(scenario, DigitsScenario) and isinstance(assets, DigitLibrary):
            self.digits = DigitStudio(scenario, assets, server)

    def sample(self, index: int, fingerprint: str = "") -> Sample:
        if self.digits:
            return self.digits.sample(index, fingerprint)
        plan, (scene, draft, labels, rejected) = self._first_that_fits(index)
        frame = self.renderer.finish(draft)
        image, done = effects.apply(frame.color, plan.setup.effects, partial(plan.streams, "effects"))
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
        return Sample(image, boxes, labels.class_ids, self.names, index, plan.split, record, frame.depth)

    def _first_that_fits(self, index: int) -> tuple[Plan, Settled]:
        errors = []
        for plan in self.sampler.plans(index):
            try:
                return plan, self._settle(plan)
            except CannotFit as error:
                errors.append(InputError(str(error)))
        raise errors[0]

    def _settle(self, plan: Plan) -> Settled:
        """Render until every object in the picture is fit to label, so that none is ever there without a label."""
        attempts = dict.fromkeys(range(len(plan.slots)), 0)
        rejected: list[Rejection] = []
        while True:
            scene = plan.scene(attempts)
            faults = dict.fromkeys(sorted(attempts.keys() - {one.slot for one in scene.objects}), "without room")
            if not faults:
                frame = self.renderer.draft(scene, self.scenario.labels.depth)
                labels = measure(scene, frame)
                faults = {
                    one.slot: fault for row, one in enumerate(scene.objects) if (fault := self._fault(labels, row))
                }
                if not faults:
                    return scene, frame, labels, rejected
            for number, fault in faults.items():
                slot = plan.slots[number]
                attempts[number] += 1
                if slot.needed and attempts[number] >= MOST_ATTEMPTS:
                    raise self._cannot_fit(plan, slot.class_id, fault)
                if not slot.needed and attempts[number] >= SPARE_ATTEMPTS:
                    del attempts[number]
                outcome = "placed again" if number in attempts else "removed"
                rejected.append(Rejection(class_id=slot.class_id, reason=fault, outcome=outcome))

    def _fault(self, labels: Annotations, row: int) -> str | None:
        rules = self.scenario.labels
        if labels.in_frame[row] < rules.min_visible:
            return f"out of frame: {labels.in_frame[row]:.0%} of it is inside"
        if labels.pixels[row] < rules.min_pixels and labels.visible[row] >= rules.min_visible:
            return f"too small: {labels.pixels[row]} pixels show"
        if labels.pixels[row] < rules.min_pixels or labels.visible[row] < rules.min_visible:
            return f"hidden: {labels.visible[row]:.0%} of it shows, in {labels.pixels[row]} pixels"
        return None

    def _cannot_fit(self, plan: Plan, class_id: int, fault: str) -> CannotFit:
        source = self.scenario.files[0] if self.scenario.files else "the scenario"
        return CannotFit(
            f"{source}: the {len(plan.slots)} objects of image {plan.streams.index} cannot fit. After {MOST_ATTEMPTS} "
            f"attempts, one of class {self.names[class_id]!r} is still {fault}. Change `objects.count`, "
            "`objects.size` (at physical scale, `camera.distance`) or `occluders`, or lower `labels.min_visible` or "
            "`labels.min_pixels`"
        )
