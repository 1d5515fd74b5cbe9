"""PLY and STL. Neither states a unit or an up axis; scanners and CAD mostly put z up."""

import contextlib
import re
import string
import tempfile
from typing import Any
from urllib.parse import quote_from_bytes, unquote

import numpy as np
import plyfile
from trimesh.exchange.stl import load_stl

from synthgen.assets.parts import Part, RawModel, flip_v, limit_triangles, triangulate
from synthgen.assets.references import References
from synthgen.blender.drawing import Material
from synthgen.color import to_linear
from synthgen.errors import InputError

UV_NAMES = (("texture_u", "texture_v"), ("s", "t"), ("u", "v"), ("texture_s", "texture_t"))
COLOR_NAMES = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
KEYWORDS = (b"ply", b"format", b"comment", b"element", b"property")  # exporters also sign the header in free text
SCANNED = Material(roughness=0.6)


def read_stl(references: References) -> RawModel:
    with references.model.open("rb") as file:
        count = int.from_bytes(file.read(84)[80:], "little")
        limit_triangles(count if references.model.stat().st_size == 84 + 50 * count else 0)  # a binary one says
        file.seek(0)
        loaded = load_stl(file)
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    if not solids:
        raise InputError("it has no faces; it may be cut short, or not STL")
    return RawModel([Part(solid["vertices"], solid["faces"]) for solid in solids])


def read_ply(references: References) -> RawModel:
    ply = _parse(references)
    if "face" not in ply or not ply["face"].count:
        return RawModel([])
    vertices, faces = ply["vertex"].data, ply["face"].data
    positions = _columns(vertices, ("x", "y", "z"))
    assert positions is not None
    corners, sizes = _lists(faces["vertex_indices" if "vertex_indices" in faces.dtype.names else "vertex_index"])
    if corners.min() < 0 or corners.max() >= len(positions):
        raise InputError("a face names a vertex that is not there; the file is damaged or cut short")
    triangles, owners = triangulate(positions[corners], sizes)
    normals, uvs, colors = _columns(vertices, ("nx", "ny", "nz")), _columns(vertices, *UV_NAMES), _colors(vertices)
    face_colors = None if colors is not None else _colors(faces)
    if "texcoord" in faces.dtype.names or face_colors is not None:  # these belong to corners, not to vertices
        positions = positions[corners]
        normals, uvs, colors = (None if a is None else a[corners] for a in (normals, uvs, colors))
        if "texcoord" in faces.dtype.names:
            uvs = _lists(faces["texcoord"])[0].reshape(-1, 2)
        if face_colors is not None:
            colors = np.repeat(face_colors, sizes, 0)
    else:
        triangles = corners[triangles]
    comments = [comment.split(None, 1) for owner in (ply, *ply) for comment in owner.comments]
    names = [unquote(words[1]) for words in comments if len(words) == 2 and words[0].lower() == "texturefile"]
    if uvs is None or not names:
        material = Material(bare=True) if colors is None else SCANNED
        return RawModel([Part(positions, triangles, material, normals, None, colors)])
    numbers = faces["texnumber"][owners] if "texnumber" in faces.dtype.names else np.zeros(len(triangles))
    materials = [Material(roughness=0.6, texture=references.texture(name)) for name in names]
    parts = [Part(positions, triangles[numbers == n], one, normals, flip_v(uvs)) for n, one in enumerate(materials)]
    return RawModel(parts, references.textures)


def _parse(references: References) -> Any:
    data = references.model.read_bytes()
    head = data[: 2**16].partition(b"end_header")[0]
    for count in re.findall(rb"element\s+face\s+(\d+)", head):
        limit_triangles(int(count))
    with tempfile.TemporaryFile() as file:  # plyfile is fast only on a file that it can map
        # It takes only ASCII headers, and comments hold file names in any language.
        known = b"".join(line for line in head.splitlines(keepends=True) if line.lstrip().startswith(KEYWORDS))
        file.writelines([quote_from_bytes(known, string.printable).encode(), memoryview(data)[len(head) :]])
        if b"format binary" in head:
            with contextlib.suppress(plyfile.PlyParseError):  # all triangles, as in a scan, can be read in one go
                file.seek(0)
                lengths = {"face": {"vertex_indices": 3, "vertex_index": 3, "texcoord": 6}}
                return plyfile.PlyData.read(file, known_list_len=lengths)
        try:
            file.seek(0)
            return plyfile.PlyData.read(file)
        except plyfile.PlyParseError as error:
            raise InputError(f"damaged or cut short: {error}") from error


def _lists(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A list property's values end to end, and each list's length."""
    if column.dtype != object:
        return column.ravel(), np.full(len(column), column.shape[1])
    return np.concatenate(column.tolist()), np.array([len(row) for row in column])


def _columns(table: np.ndarray, *choices: tuple[str, ...]) -> np.ndarray | None:
    names = next((names for names in choices if set(names) <= set(table.dtype.names or ())), None)
    return None if names is None else np.stack([table[name] for name in names], 1)


def _colors(table: np.ndarray) -> np.ndarray | None:
    """Alpha is left out: scanners fill it with anything."""
    values = _columns(table, *COLOR_NAMES)
    if values is None:
        return None
    full = 65535 if values.dtype.itemsize == 2 else 255 if values.dtype.kind in "iu" or values.max() > 1.5 else 1
    return to_linear(values / full)
