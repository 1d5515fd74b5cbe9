"""The bytes behind a glTF file: its buffers, compressed or not, and the arrays in them."""

import base64
import json
import struct
from typing import Any
from urllib.parse import unquote

import DracoPy
import meshopt
import numpy as np

from synthgen.assets.parts import MAX_TRIANGLES
from synthgen.assets.references import References
from synthgen.errors import InputError

TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
MAX_ITEMS = 3 * MAX_TRIANGLES


def extension(node: dict[str, Any], name: str) -> Any:
    return node.get("extensions", {}).get(name)


class Document:
    def __init__(self, data: bytes, references: References) -> None:
        self.references = references
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}
        self._binary = memoryview(b"")
        if data[:4] == b"glTF":
            version, total, length = struct.unpack_from("<III", data, 4)
            if version == 2 and total > len(data):
                raise InputError(f"cut short: it has {len(data):,} of its {total:,} bytes")
            data, self._binary = data[20 : 20 + length] if version == 2 else b"{}", memoryview(data)[28 + length :]
        self.json = json.loads(data)
        if not str(self.json.get("asset", {}).get("version")).startswith("2"):
            raise InputError("only glTF 2 is read; export it again")

    def source(self, uri: str) -> str | bytes:
        """The bytes of a data URI, or the name of a file. Nothing is ever fetched."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        return uri if "%" in uri and self.references.find(uri) else unquote(uri)

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            uri = self.json["buffers"][index].get("uri")
            data = self._binary if uri is None else self.source(uri)
            if isinstance(data, str):
                if (path := self.references.find(data)) is None:
                    raise InputError(f"its geometry is in {data}, which is missing")
                data = path.read_bytes()
            self._buffers[index] = memoryview(data)
        return self._buffers[index]

    def view(self, index: int) -> memoryview:
        if index not in self._views:
            view = self.json["bufferViews"][index]
            packed = extension(view, "EXT_meshopt_compression") or extension(view, "KHR_meshopt_compression")
            place = packed or view
            data = self._buffer(place["buffer"])[place.get("byteOffset", 0) :][: place["byteLength"]]
            if packed:
                sizes = _limited(packed["count"]), packed["byteStride"]
                rows = meshopt.decode_gltf_buffer(bytes(data), *sizes, packed["mode"], packed.get("filter", "NONE"))
                data = memoryview(np.asarray(rows).tobytes())
            self._views[index] = data
        return self._views[index]

    def array(self, index: int) -> np.ndarray:
        accessor = self.json["accessors"][index]
        kind, shape = TYPES[accessor["componentType"]], (_limited(accessor["count"]), WIDTHS[accessor["type"]])
        values = self._strided(accessor, kind, shape) if "bufferView" in accessor else np.zeros(shape, kind)
        if sparse := accessor.get("sparse"):
            rows = self._strided(sparse["indices"], TYPES[sparse["indices"]["componentType"]], (sparse["count"], 1))
            values = values.copy()
            values[rows.ravel()] = self._strided(sparse["values"], kind, (sparse["count"], shape[1]))
        return _normalised(values, accessor)

    def _strided(self, place: dict[str, Any], kind: str, shape: tuple[int, int]) -> np.ndarray:
        size = np.dtype(kind).itemsize
        stride = self.json["bufferViews"][place["bufferView"]].get("byteStride", size * shape[1])
        return np.ndarray(shape, kind, self.view(place["bufferView"]), place.get("byteOffset", 0), (stride, size))

    def primitive(self, primitive: dict[str, Any]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Its attributes and its triangles."""
        if draco := extension(primitive, "KHR_draco_mesh_compression"):
            mesh = DracoPy.decode(bytes(self.view(draco["bufferView"])))
            accessors = {name: self.json["accessors"][index] for name, index in primitive["attributes"].items()}
            decoded = {name: mesh.get_attribute_by_unique_id(key)["data"] for name, key in draco["attributes"].items()}
            attributes = {
                name: _normalised(np.asarray(data), accessors.get(name, {})) for name, data in decoded.items()
            }
            return attributes, np.asarray(mesh.faces).reshape(-1, 3)
        attributes = {name: self.array(index) for name, index in primitive["attributes"].items()}
        listed = "indices" in primitive
        order = (
            self.array(primitive["indices"]).ravel().astype(int) if listed else np.arange(len(attributes["POSITION"]))
        )
        mode, steps = primitive.get("mode", 4), np.arange(len(order) - 2)
        if mode == 5:  # a strip
            return attributes, np.stack([order[steps], order[steps + 1 + steps % 2], order[steps + 2 - steps % 2]], 1)
        if mode == 6:  # a fan
            return attributes, np.stack([order[steps * 0], order[steps + 1], order[steps + 2]], 1)
        return attributes, order[: len(order) // 3 * 3].reshape(-1, 3)


def _normalised(values: np.ndarray, accessor: dict[str, Any]) -> np.ndarray:
    if accessor.get("normalized") and values.dtype.kind in "iu":
        return np.maximum(values / np.iinfo(values.dtype).max, -1)
    return values


def _limited(count: int) -> int:
    if count > MAX_ITEMS:
        raise InputError(f"an array in it has {count:,} items, and the limit is {MAX_ITEMS:,}; decimate it")
    return count
