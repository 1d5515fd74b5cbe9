"""Making one image of a digits scenario."""

from functools import partial
from pathlib import Path

import numpy as np

from synthgen import effects
from synthgen.assets.mnist import DigitLibrary
from synthgen.blender.client import Server
from synthgen.dataset import records
from synthgen.dataset.layout import ObjectRecord, Pose, Record
from synthgen.dataset.sample import Sample
from synthgen.labels import masks
from synthgen.render.digits import render
from synthgen.sampling.digits import DigitSampler
from synthgen.sampling.streams import Streams
from synthgen.scene import Camera
from synthgen.spec.digits import DigitsScenario


class DigitStudio:
    """Nothing can hide a digit, so there is never a second attempt."""

    def __init__(self, scenario: DigitsScenario, assets: DigitLibrary, server: Server) -> None:
        self.scenario, self.server, self.sampler = scenario, server, DigitSampler(scenario, assets)

    def sample(self, index: int, fingerprint: str) -> Sample:
        scenario, scene = self.scenario, self.sampler.scene(index)
        frame = render(scene, self.sampler, self.server)
        image, done = effects.apply(frame.color, scenario.effects, partial(Streams(scenario.seed, index), "effects"))
        (height, width), (rows, columns) = frame.ids.shape, np.nonzero(frame.ids)
        left, top, right, bottom = box = np.array(
            [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        ).tolist()
        # As a pose: the unit square, one unit before a camera whose focal length is the image's width.
        camera = Camera(width, height, width, 0)
        corner = camera.rays(np.array([left, top], float)).tolist()
        digit = ObjectRecord(
            class_id=scene.class_id,
            model=f"mnist:{scene.digit}",
            box=box,
            pixels=len(rows),
            visible=1,
            in_frame=1,
            pose=Pose(rotation=np.eye(3).tolist(), translation=corner, scale=scenario.digits.size / width),
            mask=masks.encode(frame.ids[top:bottom, left:right] == 1, left, top, height, width),
        )
        background = (
            {"image": Path(scene.photo).name} if scene.photo else {"color": f"#{bytes(scene.color or ()).hex()}"}
        )
        record = Record(
            index=index,
            split=scene.split,
            fingerprint=fingerprint,
            width=width,
            height=height,
            files={},
            intrinsics=records.intrinsics(camera),
            sampled={"background": background, "effects": done},
            rejected=[],
            objects=[digit],
        )
        boxes, class_ids = np.array([box], np.float32), np.array([scene.class_id])
        return Sample(image, boxes, class_ids, list(scenario.classes), index, scene.split, record)
