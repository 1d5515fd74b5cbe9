"""An image's record, from its scene and its labels."""

from pathlib import Path
from typing import Any

import numpy as np

from synthgen.annotations import Annotations
from synthgen.assets import crushing, library
from synthgen.dataset.layout import ObjectRecord, Pose
from synthgen.frame import Frame
from synthgen.labels import masks
from synthgen.scene import Camera, Instance, Scene


def intrinsics(camera: Camera) -> list[list[float]]:
    return [*np.column_stack([np.diag(camera.focals), camera.centre - 0.5]).tolist(), [0, 0, 1]]


def objects(scene: Scene, frame: Frame, labels: Annotations, files: dict[str, str], amodal: bool) -> list[ObjectRecord]:
    rows = []
    for row, one in enumerate(scene.objects):
        left, top, right, bottom = box = labels.boxes[row].tolist()
        intact, damage = crushing.split(one.model)
        record = ObjectRecord(
            class_id=one.class_id,
            model=files.get(intact, intact),
            box=box,
            pixels=int(labels.pixels[row]),
            visible=round(float(labels.visible[row]), 4),
            in_frame=round(float(labels.in_frame[row]), 4),
            pose=_pose(one),
            mask=masks.encode(frame.ids[top:bottom, left:right] == row + 1, left, top, *frame.ids.shape),
        )
        if damage:
            record["crush"] = damage.strength
        if amodal:
            record["whole_box"] = labels.whole_boxes[row].round(2).tolist()
        rows.append(record)
    return rows


def _pose(one: Instance) -> Pose:
    facts = library.model(one.model).facts
    translation = one.place(-np.array(facts.centre) / facts.radius)
    return Pose(
        rotation=one.rotation.round(8).tolist(), translation=translation.tolist(), scale=one.radius / facts.radius
    )


def sampled(scene: Scene, effects: list[dict[str, Any]]) -> dict[str, Any]:
    backdrop, lighting = scene.backdrop, scene.lighting
    background: dict[str, Any] = {}
    if scene.ground is not None:
        background = {"camera_height": scene.floor, "shapes": len(scene.clutter or ())}
    elif scene.clutter is not None:
        background = {"shapes": len(scene.clutter) - 1}
    elif backdrop.photo is not None:
        background = {"image": Path(backdrop.photo).name, "crop": _short(backdrop.crop)}
    elif backdrop.rows is not None and len(backdrop.rows) == 1:
        background = {"color": "#" + backdrop.rows.tobytes().hex()}
    lights = [{"direction": _short(light.direction), "color": _short(light.color)} for light in lighting.lights]
    return {
        "setup": scene.setup,
        "camera": {"elevation": round(scene.camera.elevation, 4), "roll": round(scene.camera.roll, 4)},
        "lighting": {"lights": lights, "sky": _short(lighting.sky), "shadows": lighting.shadows},
        "background": background,
        "occluders": len(scene.occluders or ()) + len(scene.distractors),
        "effects": effects,
    }


def _short(values: Any) -> list[float]:
    return np.round(np.asarray(values, float), 4).tolist()
