"""FBX, USD and .blend, which a Blender of their own reads."""

import gzip
import re
import tempfile
from compression import zstd
from pathlib import Path
from typing import Any

import numpy as np

from synthgen.assets.parts import BARE, MAX_TRIANGLES, Part, RawModel, flip_v, limit_triangles
from synthgen.assets.references import References
from synthgen.blender.child import Died
from synthgen.blender.client import Launch, Server
from synthgen.blender.drawing import CLAMP, MIRROR, REPEAT, Material
from synthgen.color import rgb
from synthgen.errors import InputError

WRAPS = {"REPEAT": REPEAT, "EXTEND": CLAMP, "CLIP": CLAMP, "MIRROR": MIRROR}
BRIDGES = {4: (3, 6), 5: (4, 5)}  # the last release of a series reads the next series' files


def read(references: References) -> RawModel:
    server, scratch = Server(Launch("importer", references.blender)), tempfile.TemporaryDirectory(prefix="synthgen-")
    try:
        version = server.greet()["blender"]
        if references.model.suffix.lower() == ".blend":
            _check_version(references.model, version)
        images, others, warnings = server.ask("open", str(references.model), scratch.name)
        references.warnings += warnings
        for path in others:  # so that the cache notices when one changes
            references.find(path)
        found = {path: str(file) for path in images if (file := references.find(path))}
        model = server.ask("extract", found, MAX_TRIANGLES)
    except Died as error:
        raise InputError(f"it may be damaged, as {error}") from error
    finally:
        server.close()
        scratch.cleanup()
    limit_triangles(model["triangles"])
    for path in model["needed"]:
        references.need(path)
    parts = [part for mesh in model["meshes"] for piece in mesh["parts"] for part in _parts(mesh, piece, references)]
    for path in set(images) - set(references.missing):
        references.mention(path)
    return RawModel(parts, references.textures, up="z", metres=model["metres"])


def _check_version(path: Path, blender: str) -> None:
    """An older Blender crashes on a newer file, so read the version from the header."""
    with path.open("rb") as file:
        head = file.peek(32)
        if head.startswith(b"\x1f\x8b"):
            head = gzip.GzipFile(fileobj=file).read(32)
        elif head.startswith(b"\x28\xb5\x2f\xfd"):
            head = zstd.ZstdFile(file).read(32)
    if not (found := re.match(rb"BLENDER.*?[vV](\d{3,4})", head[:32])):
        raise InputError("damaged, or not a .blend file")
    major, minor = divmod(int(found[1]), 100)
    needed = BRIDGES.get(major, (major, 0))
    if tuple(map(int, re.findall(r"\d+", blender)[:2])) < needed:
        cause = f"Blender {major}.{minor} saved it, so it needs Blender {needed[0]}.{needed[1]} or later"
        raise InputError(f"{cause}, and this is {blender}")


def _parts(mesh: dict[str, Any], piece: dict[str, Any], references: References) -> list[Part]:
    look, uvs = piece["look"], piece["uvs"]
    used, triangles = np.unique(piece["triangles"], return_inverse=True)
    if uvs is not None and look["mapping"] is not None:
        uvs = uvs @ look["mapping"][:, :2].T + look["mapping"][:, 2]
    part = Part(
        positions=mesh["positions"][used],
        triangles=triangles.reshape(-1, 3),
        material=BARE if look["bare"] else _material(look, references),
        normals=mesh["normals"][used],
        uvs=None if uvs is None else flip_v(uvs[used]),
        colors=None if piece["colors"] is None else piece["colors"][used],
    )
    return [part.moved(matrix) for matrix in mesh["matrices"]]


def _material(look: dict[str, Any], references: References) -> Material:
    factors, planes = look["factors"], {}
    for channel, (source, plane) in look["images"].items():
        name = references.add(source) if isinstance(source, np.ndarray) else references.texture(source)
        if name is not None:
            planes[channel] = name, plane
    full = (None, 0)
    texture = planes.get("color", full)[0]
    if "alpha" in planes:
        texture = references.stack([(texture, 0), (texture, 1), (texture, 2), planes["alpha"]])
    elif texture and factors["alpha"] < 1:  # the image's own alpha is not plugged in
        texture = references.stack([(texture, 0), (texture, 1), (texture, 2), full])
    surface = [full, planes.get("roughness", full), planes.get("metal", full), full]
    return Material(
        color=rgb(np.clip(np.resize(factors["color"], 3), 0, 1)),
        alpha=float(factors["alpha"]),
        metal=float(factors["metal"]),
        roughness=float(factors["roughness"]),
        transmission=float(factors["transmission"]),
        solid=bool(factors["transmission"]),
        blend=bool("alpha" in planes or factors["alpha"] < 1),
        texture=texture,
        surface=references.stack(surface) if planes.keys() & {"roughness", "metal"} else None,
        wrap=(WRAPS[look["extension"]],) * 2,
    )
