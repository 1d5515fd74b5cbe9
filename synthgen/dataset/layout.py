"""Where a generated data set keeps its files, and what its records and manifest hold."""

from typing import Any, NotRequired, TypedDict

FORMAT = 1
SPLITS = ("train", "val", "test")
DATA_YAML = "data.yaml"
MANIFEST = "manifest.json"
RECORDS = "records"
SCRATCH = ".partial"  # files being written


def stem(index: int) -> str:
    return f"{index:06d}"


def record_path(index: int) -> str:
    return f"{RECORDS}/{stem(index)}.json"


class Stored(TypedDict):
    path: str  # relative to the data set
    bytes: int
    crc32: int


class Pose(TypedDict):
    """A point p of the model's file lies at `rotation @ p * scale + translation` in the camera's frame."""

    rotation: list[list[float]]
    translation: list[float]
    scale: float


class ObjectRecord(TypedDict):
    class_id: int
    model: str  # the file's name, or a built-in's variant
    box: list[int]  # the visible part: left, top, right, bottom on pixel edges
    pixels: int
    mask: list[int]  # see `labels.masks`
    visible: float  # the share of the whole outline that shows
    in_frame: float  # the share of the whole outline that lies in the frame
    whole_box: NotRequired[list[float]]  # with `labels.amodal`; it may reach beyond the frame
    pose: Pose
    crush: NotRequired[float]  # how hard it was crushed; the pose is then that of the shape before


class Rejection(TypedDict):
    """A placement that the picture does not hold."""

    class_id: int
    reason: str
    outcome: str  # "placed again" or "removed"


class Record(TypedDict):
    index: int
    split: str
    fingerprint: str  # the manifest's
    width: int
    height: int
    files: dict[str, Stored]  # "image", "label", and "depth" with `labels.depth`
    intrinsics: list[list[float]]  # OpenCV's matrix: the top left pixel's centre is 0, 0
    objects: list[ObjectRecord]  # in the order of the label file's rows
    rejected: list[Rejection]
    sampled: dict[str, Any]  # camera, lighting, background, occluders and effects


class Manifest(TypedDict):
    format: int
    sampler: int
    synthgen: str
    fingerprint: str  # of all that decides the images, which `count` does not
    count: int
    seed: int
    names: list[str]
    engine: str
    blender: str
    scenario: dict[str, Any]
    assets: dict[str, str]  # each file's or image folder's hash
