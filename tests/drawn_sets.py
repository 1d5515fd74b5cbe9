"""Small data sets drawn without Blender, whose labels are known exactly."""

import json
import zlib

import numpy as np
from PIL import Image

from synthgen.dataset import layout
from synthgen.dataset.description import Augment, data_yaml
from synthgen.labels import masks

ODD_NAMES = ["no", "1", "Bout./flac. < 8L", "Verre coloré"]
WIDTH, HEIGHT = 60, 44


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def photo(path, size=(WIDTH, HEIGHT), **options):
    """Noise that differs from path to path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(zlib.crc32("/".join(path.parts[-3:]).encode()))
    Image.fromarray(random.integers(0, 256, (*size[::-1], 3), np.uint8)).save(path, **options)
    return path


def turned_photo(path):
    """Stored 60 wide and 44 high, and seen 44 wide and 60 high, white at the top left and black elsewhere."""
    pixels = np.zeros((WIDTH, HEIGHT, 3), np.uint8)
    pixels[:30, :22] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.rot90(pixels)).save(path, exif=exif)


def photo_set(root, labels, names=("cat", "dog")):
    """`labels` maps "split/stem" to a label file's text, or to None for no file."""
    for name, text in labels.items():
        photo(root / f"images/{name}.jpg")
        if text is not None:
            put(root / f"labels/{name}.txt", text)
    splits = [split for split in layout.SPLITS if (root / "images" / split).is_dir()]
    put(root / "data.yaml", data_yaml(names, splits, False, Augment()))
    return root


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def box_of(mask):
    ys, xs = np.nonzero(mask)
    return [int(xs.min()), int(ys.min()), int(xs.max()) + 1, int(ys.max()) + 1]


def shapes(index):
    """A mask for each class: a ring, two pieces, a slanted bar, and a block in the last corner. Image 2 is empty."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    ring = abs(np.hypot(x - 10 - index, y - 10) - 7) < 2.5
    pieces = (y >= 25) & (y < 35) & (x < 16) & (x // 4 != 1)
    bar = (abs(x - y - 22) < 3) & (abs(x + y - 58) < 20)
    return [] if index == 2 else [ring, pieces, bar, (x >= 52) & (y >= 37)]


def generated_set(root, count=6):
    """What the generator would write for `shapes`."""
    for index in range(count):
        split, stem = "val" if index % 3 == 1 else "train", layout.stem(index)
        objects = [_object(class_id, mask) for class_id, mask in enumerate(shapes(index))]
        files = {"image": f"images/{split}/{stem}.jpg", "label": f"labels/{split}/{stem}.txt"}
        files["depth"] = f"depth/{split}/{stem}.npy"
        photo(root / files["image"])
        put(root / files["label"], "".join(_row(one) for one in objects))
        np.save(put(root / files["depth"], b""), np.full((HEIGHT, WIDTH), index, np.float32))
        record = {
            "index": index,
            "split": split,
            "fingerprint": "f00d",
            "width": WIDTH,
            "height": HEIGHT,
            "files": {kind: _stored(root, path) for kind, path in files.items()},
            "intrinsics": [[50, 0, 29.5], [0, 50, 21.5], [0, 0, 1]],
            "objects": objects,
            "rejected": [],
            "sampled": {},
        }
        put(root / layout.record_path(index), json.dumps(record))
    manifest = {"format": layout.FORMAT, "fingerprint": "f00d", "count": count, "names": ODD_NAMES}
    put(root / layout.MANIFEST, json.dumps(manifest))
    put(root / "data.yaml", data_yaml(ODD_NAMES, ["train", "val"], True, Augment(False, True, False)))
    return root


def _object(class_id, mask):
    left, top, right, bottom = box_of(mask)
    return {
        "class_id": class_id,
        "model": "shape.obj",
        "box": [left, top, right, bottom],
        "pixels": int(mask.sum()),
        "mask": masks.encode(mask, 0, 0, HEIGHT, WIDTH),
        "visible": [1, 0.75, 1, 0.5][class_id],
        "in_frame": [1, 1, 1, 0.5][class_id],
        "whole_box": [left, top, right + 8 * (class_id == 3), bottom],
        "pose": {"rotation": np.eye(3).tolist(), "translation": [0, 0, 2 + class_id], "scale": 1},
    }


def _row(one):
    left, top, right, bottom = np.divide(one["box"], (WIDTH, HEIGHT, WIDTH, HEIGHT))
    values = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
    return f"{one['class_id']} {' '.join(f'{value:.6f}' for value in values)}\n"


def _stored(root, path):
    data = (root / path).read_bytes()
    return {"path": path, "bytes": len(data), "crc32": zlib.crc32(data)}
