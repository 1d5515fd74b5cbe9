"""Wavefront OBJ with its MTL. We parse it ourselves so that every Blender gives the same picture."""

import os
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from synthgen.assets.geometry import distinct
from synthgen.assets.parts import BARE, Part, RawModel, flip_v, limit_triangles, triangulate
from synthgen.assets.references import References
from synthgen.blender.drawing import CLAMP, REPEAT, Material
from synthgen.color import rgb, to_linear
from synthgen.errors import InputError

Statements = dict[str, str]
_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|on|off|[rgbmlz])(?=\s))+)\s+")


def read(references: References) -> RawModel:
    text = _clean(references.model.read_bytes())
    limit_triangles(text.count(b"\nf "))
    table = _numbers(_lines(text, b"v"), 6)
    positions, tints = table[:, :3], table[:, 3:]
    tinted = len(table) and not np.isnan(tints).all(0).any()
    colors = to_linear(np.nan_to_num(tints / (255 if np.nanmax(tints) > 1.5 else 1), nan=1)) if tinted else None
    uvs, normals = np.nan_to_num(_numbers(_lines(text, b"vt"), 2)), _numbers(_lines(text, b"vn"), 3)

    chunks = re.split(rb"\nusemtl\b[ \t]*([^\n]*)", text)
    faces: dict[str | None, list[np.ndarray]] = {}
    sizes: dict[str | None, list[np.ndarray]] = {}
    before = np.zeros(3, int)
    for name, chunk in zip([None, *(os.fsdecode(name).strip() for name in chunks[1::2])], chunks[::2]):
        if lines := _lines(chunk, b"f"):
            corners, counts = _corners(lines)
            if corners.min() < 0:  # counted back from the last vertex above the face
                kinds = np.array(re.findall(rb"\n(v|vt|vn|f)[ \t]", chunk))
                above = np.cumsum(kinds[:, None] == np.array([b"v", b"vt", b"vn"]), 0)[kinds == b"f"] + before
                corners = np.where(corners < 0, corners + np.repeat(above, counts, 0) + 1, corners)
            faces.setdefault(name, []).append(corners - 1)
            sizes.setdefault(name, []).append(counts)
        before += [
            chunk.count(b"\n" + kind + b" ") + chunk.count(b"\n" + kind + b"\t") for kind in (b"v", b"vt", b"vn")
        ]

    library = _library(text, references, named=any(faces))
    parts = []
    for name in faces:
        corners = np.concatenate(faces[name])
        if (
            corners[:, 0].min() < 0
            or (corners.max(0) >= [len(positions), len(uvs) or 2**62, len(normals) or 2**62]).any()
        ):
            raise InputError("a face names a vertex that is not there; the file is damaged or cut short")
        first, vertex_of = distinct(corners)
        v, vt, vn = corners[first].T
        statements = library.get(name or "") or (next(iter(library.values())) if len(library) == 1 else None)
        if name and statements is None and library:
            references.warnings.append(f"its MTL has no material {name!r}")
        look = _Look(BARE) if statements is None else _look(statements, references)
        triangles = vertex_of[triangulate(positions[corners[:, 0]], np.concatenate(sizes[name]))[0]]
        part = Part(positions[v], triangles, look.material)
        if len(uvs) and vt.max() >= 0:
            part.uvs = flip_v(uvs[vt] * look.scale + look.offset)
        if len(normals):
            part.normals = normals[vn] * (vn >= 0)[:, None]
        if colors is not None and not look.material.texture:
            part.colors, part.material = colors[v], Material(roughness=look.material.roughness)
        parts.append(part)
    return RawModel(parts, references.textures, up="y")


def _clean(data: bytes) -> bytes:
    """The text with each statement on a line of its own, straight after a newline."""
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\\\n", b" ")
    return re.sub(rb"\n[ \t]+", b"\n", b"\n" + data)


def _lines(text: bytes, keyword: bytes) -> list[bytes]:
    return re.findall(rb"\n" + keyword + rb"[ \t]+([^\n#]*)", text)


def _numbers(lines: list[bytes], width: int) -> np.ndarray:
    """The first `width` numbers of each line, with NaN where a line has fewer."""
    table = np.full((len(lines), width), np.nan)
    if lines:
        text = b" inf ".join([*lines, b""])  # inf marks the ends of the lines
        text = text.replace(b",", b".").replace(b"nan(ind)", b"nan")  # as some Windows programs print numbers
        values = np.array(text.split(), float)
        ends = np.flatnonzero(np.isposinf(values))
        starts = np.concatenate([[0], ends[:-1] + 1])
        for column in range(width):
            present = starts + column < ends
            table[present, column] = values[starts[present] + column]
    return table


def _corners(lines: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """The vertex, UV and normal numbers of every corner, with 0 for none, and how many corners each face has."""
    counts = np.array([len(line.split()) for line in lines])
    text = b" ".join(lines).replace(b"//", b"/0/")
    slashes, total = text.count(b"/"), counts.sum()
    numbers = text.replace(b"/", b" ").split()
    alike = slashes in (0, 2 * total) or (slashes == total and not re.search(rb"/\S*/", text))
    if alike and len(numbers) == total + slashes:
        corners = np.array(numbers, int).reshape(total, -1)
        return np.pad(corners, ((0, 0), (0, 3 - corners.shape[1]))), counts
    mixed = [[int(number or 0) for number in (corner + b"//").split(b"/")[:3]] for corner in text.split()]
    return np.array(mixed), counts


def _library(text: bytes, references: References, named: bool) -> dict[str, Statements]:
    """The statements of each material in the MTL files."""
    names = [os.fsdecode(line).strip() for line in re.findall(rb"\nmtllib[ \t]+([^\n]*)", text)]
    beside = references.model.stem + ".mtl"  # for a pair of files that was renamed
    materials: dict[str, Statements] = {}
    for line in names:
        several = re.split(r"(?<=\.mtl)\s+", line, flags=re.IGNORECASE)
        for name in [beside] if not any(map(references.find, several)) and references.find(beside) else several:
            path = references.need(name) if named else references.find(name)
            statements: Statements = {}
            for row in _clean(path.read_bytes()).split(b"\n") if path else ():
                keyword, value = [*os.fsdecode(row).split(None, 1), "", ""][:2]
                if keyword == "newmtl":
                    statements = materials[value.strip()] = {
                        "folder": str(PurePosixPath(name.replace("\\", "/")).parent)
                    }
                else:
                    statements[keyword.lower()] = value.strip()
    return materials


@dataclass
class _Look:
    material: Material
    scale: tuple[float, ...] = (1, 1)
    offset: tuple[float, ...] = (0, 0)


def _look(statements: Statements, references: References) -> _Look:
    def numbers(key: str, default: float) -> list[float]:
        return [float(word) for word in statements.get(key, "").partition("#")[0].replace(",", ".").split()] or [
            default
        ]

    def image(key: str) -> tuple[str, dict[str, list[str]]]:
        rest, options = statements[key], {}
        while option := _OPTION.match(rest):
            rest, options[option[1]] = rest[option.end() :], option[2].split()
        return rest if statements["folder"] == "." else f"{statements['folder']}/{rest}", options

    def texture(key: str) -> str | None:
        return references.texture(image(key)[0]) if statements.get(key) else None

    for key in ("bump", "map_bump", "norm", "map_ks", "map_ns"):
        if statements.get(key):
            references.mention(image(key)[0])
    base = "map_kd" if statements.get("map_kd") else "map_ka"
    color, options = texture(base), image(base)[1] if statements.get(base) else {}
    diffuse = (1, 1, 1) if color else rgb(np.clip(numbers("kd", 0.8) * 3, 0, 1))  # exporters leave Kd grey or black
    # Half of all exporters write Tr for opacity and half for transparency, so only a value in between says anything.
    alpha = numbers("d", 1 - numbers("tr", 0)[0])[0] or 1
    if mask := texture("map_d"):
        color = references.with_alpha(color, mask, references.textures[mask][..., 3].min() < 255)
    rough, metal = texture("map_pr"), texture("map_pm")
    shine = np.clip(numbers("ns", 30)[0], 0, 1000)
    material = Material(
        color=diffuse,
        alpha=min(alpha, 1),
        blend=alpha < 1 or bool(mask),
        metal=1 if metal else numbers("pm", 0)[0],
        roughness=1 if rough else numbers("pr", min((2 / (shine + 2)) ** 0.25, 0.6))[0],
        texture=color,
        surface=references.stack([(None, 0), (rough, 0), (metal, 0), (None, 0)]) if rough or metal else None,
        wrap=(CLAMP, CLAMP) if options.get("clamp") == ["on"] else (REPEAT, REPEAT),
    )
    scale, offset = [*map(float, options.get("s", [])), 1, 1], [*map(float, options.get("o", [])), 0, 0]
    return _Look(material, tuple(scale[:2]), tuple(offset[:2]))
