"""Prepared models, kept by content in the user's cache folder."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import platformdirs

from synthgen.assets.model import Facts, Level, Model
from synthgen.assets.references import References
from synthgen.blender.drawing import Material
from synthgen.errors import InputError, SynthgenError
from synthgen.files import cache_folder, write_whole

VERSION = 2  # of how models are prepared and stored


def folder() -> Path:
    return cache_folder(platformdirs.user_cache_path("synthgen"))


def _entry(kind: str, name: str) -> Path:
    return folder() / f"v{VERSION}" / kind / name


def digest(path: Path) -> str:
    """A file's SHA-256. It is remembered until the file is touched, so that a warm start reads no models."""
    try:
        stat = path.stat()
        stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino} "
        memo = _entry("digests", hashlib.sha256(os.fsencode(path.absolute())).hexdigest())
        large = stat.st_size > 2**18
        if large and memo.exists() and len(known := memo.read_bytes().removeprefix(stamp.encode())) == 64:
            return known.decode(errors="replace")
        with path.open("rb") as file:
            value = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if large:
        write_whole(memo, (stamp + value).encode())
    return value


def _key(path: Path, references: Iterable[str]) -> str:
    """The hash of a model's file and of every file that it names."""
    finder = References(path)
    found = (finder.find(reference) for reference in references)
    digests = [digest(path), *("missing" if file is None else digest(file) for file in found)]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()


def lookup(path: Path) -> Model | None:
    """The prepared model, unless it is not there, is damaged, or any of its files has changed."""
    try:
        return load(_key(path, json.loads(_entry("references", digest(path)).read_bytes())))
    except InputError:
        raise
    except OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile:
        return None


def store(references: References, facts: Facts, groups: dict[str, dict[str, np.ndarray]]) -> str:
    key = _key(references.model, references.found)
    facts = replace(
        facts, missing=references.missing, warnings=list(dict.fromkeys(references.warnings + facts.warnings))
    )
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("facts.json", json.dumps(asdict(facts)))
        for group, arrays in groups.items():
            for name, array in arrays.items():
                np.save(saved := io.BytesIO(), array)
                # Only the large textures, which are rarely read, are worth the time that inflating takes.
                packed = name == "pixels" and len(array) > 1024
                archive.writestr(f"{group}/{name}", saved.getvalue(), zipfile.ZIP_DEFLATED if packed else None, 1)
    write_whole(_entry("models", key), data.getvalue())
    write_whole(_entry("references", digest(references.model)), json.dumps(list(references.found)).encode())
    return key


def load(key: str) -> Model:
    with zipfile.ZipFile(_entry("models", key)) as archive:
        facts = json.loads(archive.read("facts.json"))
    facts["levels"] = [Level(**level) for level in facts["levels"]]
    facts["materials"] = [
        Material(**fields | {"color": tuple(fields["color"]), "wrap": tuple(fields["wrap"])})
        for fields in facts["materials"]
    ]
    return Model(key, Facts(**facts), partial(_read, _entry("models", key)))


def _read(path: Path, group: str) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.startswith(f"{group}/")]
            return {name.partition("/")[2]: np.load(io.BytesIO(archive.read(name))) for name in names}
    except (OSError, zipfile.BadZipFile) as error:
        path.unlink(missing_ok=True)
        raise SynthgenError(f"{path}: this cache entry was damaged and is now removed; run again") from error
