"""What the server holds, so that each asset is sent once and memory stays bounded."""

from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from synthgen.assets import images, library
from synthgen.blender.drawing import TILES, Drawing, Mesh, Texture
from synthgen.scene import Shapes

MOST_BYTES = 80 * 2**20
OVERHEAD = 2**16  # counted for each asset, which bounds their number


class Stock:
    """The assets that were used longest ago make way."""

    def __init__(self) -> None:
        self._sizes: OrderedDict[str, int] = OrderedDict()
        self._slots: OrderedDict[str, int] = OrderedDict()
        self._bytes = 0
        self._used: set[str] = set()
        self._load: dict[str, Mesh | Texture] = {}
        self._tiles: dict[int, Texture] = {}

    def need(self, key: str, make: Callable[[], Mesh | Texture]) -> str:
        if key not in self._sizes:
            self._load[key] = asset = make()
            size = asset.levels[0].nbytes * 3 // 2 if isinstance(asset, Texture) else 72 * len(asset.positions)
            self._sizes[key] = size + OVERHEAD
            self._bytes += size + OVERHEAD
        self._sizes.move_to_end(key)
        self._used.add(key)
        return key

    def slots(self, shapes: Shapes) -> np.ndarray:
        """The slot of each shape's texture, and 0 for a plain shape."""
        found = np.zeros(len(shapes.palette) + 1, int)
        for row in np.unique(shapes.textures[shapes.textures >= 0]).tolist():
            key = shapes.palette[row]
            if key not in self._slots:
                tile = Texture(images.halvings(library.tile(key), srgb=True))
                self._slots[key] = len(self._slots) if len(self._slots) < TILES else self._slots.popitem(False)[1]
                self._tiles[self._slots[key]] = tile
            self._slots.move_to_end(key)
            found[row] = self._slots[key]
        return found[shapes.textures]

    def deliver(self, drawing: Drawing) -> None:
        """Put in the drawing what the server must load for it, and what it may drop."""
        while self._bytes > MOST_BYTES and (oldest := next(iter(self._sizes))) not in self._used:
            self._bytes -= self._sizes.pop(oldest)
            drawing.unload.append(oldest)
        drawing.load, drawing.tiles = self._load, self._tiles
        self._used, self._load, self._tiles = set(), {}, {}
