"""One training image. Mosaic, zoom and shift are one step, so each pixel is resampled once and none is thrown away."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from synthgen import effects
from synthgen.color import to_bytes
from synthgen.detect.metrics import Truth
from synthgen.detect.pictures import PAD
from synthgen.detect.recipes import Jitter
from synthgen.detect.stencils import trim

LEAST_SIDE = 2  # pixels
SHOWN_SIZE = 0.14, 0.4  # of a close-up's middling object, as shares of the frame's side
STRETCH = 1.2  # the most by which a close-up enlarges the pixels that it is given
SPREAD = 0.7  # how far the darkest and the lightest tones move towards black and white
RAMP = np.arange(256, dtype=np.float32)


class Tile(NamedTuple):
    pixels: np.ndarray
    truth: Truth
    stencils: np.ndarray | None = None


Tiles = Sequence[Tile]
Place = tuple[np.ndarray, np.ndarray, np.ndarray]  # a tile's corner and size, and the window that it may draw in


def compose(out: np.ndarray, tiles: Tiles, jitter: Jitter, random: np.random.Generator) -> Truth:
    """Fill the square `out` with one image, or four around a point. Boxes go in as shares and come out in pixels."""
    side = len(out)
    out[:] = PAD
    places = _close_ups(side, tiles, jitter.closer, random) if jitter.closer else _zoomed(side, tiles, jitter, random)
    placed = [_paste(out, tile, *place, jitter.least_shown) for tile, place in zip(tiles, places)]
    boxes, class_ids = (np.concatenate(parts) for parts in zip(*placed))
    if jitter.stains and random.random() < jitter.stains:
        _stain(out, random)
    _recolour(out, jitter, *random.uniform(-1, 1, 3).tolist())
    if jitter.ghost and random.random() < jitter.ghost:
        _haunt(out, random)
    if jitter.camera and random.random() < jitter.camera:
        _rephotograph(out, random)
    if random.random() < jitter.mirror:
        cv2.flip(out, 1, out)
        boxes[:, [0, 2]] = side - boxes[:, [2, 0]]
    return Truth(boxes, class_ids)


def _zoomed(side: int, tiles: Tiles, jitter: Jitter, random: np.random.Generator) -> Iterator[Place]:
    """As ultralytics lays them out."""
    zoom_draw, x, y, across, down = random.uniform(-1, 1, 5).tolist()
    zoom = 1 + jitter.zoom * zoom_draw
    middle = side * (0.5 + jitter.shift * np.array([x, y]))
    # The mosaic is twice as wide as the frame, and its tiles meet anywhere in its middle half.
    window = np.concatenate((middle - side * zoom, middle + side * zoom)).clip(0, side).round()
    meeting = (middle + side * zoom * np.array([across, down]) / 2).round()
    for place, (pixels, *_) in enumerate(tiles):
        size = (np.array(pixels.shape[1::-1]) * zoom).round().clip(1)
        corner = meeting - size * (1 - place % 2, 1 - place // 2) if len(tiles) > 1 else (middle - size / 2).round()
        yield corner, size, window


def _close_ups(side: int, tiles: Tiles, closer: float, random: np.random.Generator) -> Iterator[Place]:
    """Each tile fills its window, enlarged until its objects show their shape: small ones would teach only colour."""
    x, y = (side * random.uniform(0.3, 0.7, 2)).round()
    windows = [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]
    for (pixels, truth, _), window in zip(tiles, np.array(windows if len(tiles) > 1 else [(0, 0, side, side)])):
        frame = np.array(pixels.shape[1::-1]) * side / max(pixels.shape)
        most = np.clip(STRETCH * max(pixels.shape) / side, 1, closer)
        boxes = truth.boxes if len(truth.boxes) else np.array([[0.4, 0.4, 0.6, 0.6]])
        middling = np.median(np.sqrt(((boxes[:, 2:] - boxes[:, :2]) * frame).prod(1)))
        wanted = side * np.exp(random.uniform(*np.log(SHOWN_SIZE)))
        room, box = window[2:] - window[:2], boxes[random.integers(len(boxes))]
        zoom = np.clip(wanted / max(middling, 1), room.max() / side, most)
        size = (frame * zoom).round().clip(1)
        corner = window[:2] + room * random.uniform(0.2, 0.8, 2) - (box[:2] + box[2:]) / 2 * size
        yield corner.clip(*np.sort([window[:2], window[2:] - size], 0)).round(), size, window


def _paste(
    out: np.ndarray, tile: Tile, corner: np.ndarray, size: np.ndarray, window: np.ndarray, least: float
) -> Truth:
    """Draw the part of the image, at that corner and size, that falls within the window."""
    pixels, truth, stencils = tile
    whole = np.array(pixels.shape[1::-1])
    start, end = np.maximum(corner, window[:2]), np.minimum(corner + size, window[2:])
    first, last = ((np.stack((start, end)) - corner) * whole / size).round()
    if (last <= first).any() or (end <= start).any():
        return Truth(truth.boxes[:0], truth.class_ids[:0])
    left, top, right, bottom, x0, y0, x1, y1 = np.concatenate((start, end, first, last)).astype(int).tolist()
    cv2.resize(pixels[y0:y1, x0:x1], (right - left, bottom - top), out[top:bottom, left:right])
    # The boxes follow the crop as it was rounded.
    moved = (truth.boxes.reshape(-1, 2, 2) * whole - first) * ((end - start) / (last - first)) + start
    cut = moved.clip(start, end)
    shown = (cut[:, 1] - cut[:, 0]).prod(1) / np.maximum((moved[:, 1] - moved[:, 0]).prod(1), 1e-9)
    if stencils is not None and (partly := (shown > 0) & (shown < 1)).any():
        cut[partly], shown[partly] = trim(moved[partly], stencils[partly], start, end)
    kept = ((cut[:, 1] - cut[:, 0]).min(1) > LEAST_SIDE) & (shown > least)
    return Truth(cut[kept].reshape(-1, 4), truth.class_ids[kept])


def _stain(out: np.ndarray, random: np.random.Generator) -> None:
    """Sheen, dust, weave and shade. In a render, any patch that is hazy or grainy would be a clear object."""
    side = len(out)
    tones, cover = np.full((side, side), 128, np.uint8), np.zeros((side, side), np.float32)
    for _ in range(random.integers(2, 9)):
        length, width = side * np.exp(random.uniform(np.log([0.12, 0.02]), np.log([1.5, 0.3])))
        shape = (side * random.random(2)).tolist(), (length, width), random.uniform(0, 180)
        for canvas, value in ((tones, random.uniform(0, 255)), (cover, random.uniform(0.1, 0.45))):
            if int(length) % 2:
                cv2.ellipse(canvas, shape, value, -1)
            else:
                cv2.fillConvexPoly(canvas, cv2.boxPoints(shape).astype(np.int32), value)
    cover = cv2.blur(cover, (int(random.choice([1, 3, 5, 11])),) * 2)
    grain = random.integers(256, size=(side / np.exp(random.uniform(0, 1.4, 2))).astype(int), dtype=np.uint8)
    strength = random.uniform(0, 1.2)
    veil = cv2.addWeighted(tones, 1, cv2.resize(grain, (side, side)), strength, -128 * strength)
    cv2.blendLinear(out, cv2.cvtColor(veil, cv2.COLOR_GRAY2RGB), 1 - cover, cover, out)


def _haunt(out: np.ndarray, random: np.random.Generator) -> None:
    """Models are smoother than real things, so a detector would learn that whatever is smooth is an object."""
    other, strength = cv2.flip(cv2.transpose(out), 0), random.uniform(0.1, 0.5)
    detail = cv2.addWeighted(other, strength, cv2.blur(other, (9, 9)), -strength, 128)
    cv2.addWeighted(out, 1, detail, 1, -128, out)


def _rephotograph(out: np.ndarray, random: np.random.Generator) -> None:
    """Shrinking an image to the training size takes away the blur and noise that a photo has at its own."""
    cast, gamma, bend = random.uniform(0.9, 1.1, 3), np.exp(random.uniform(-0.35, 0.35)), random.uniform(-0.3, 1)
    # A camera spreads a scene over all its tones, where a close-up of a render is often dull.
    black, white = np.sort(out[::8, ::8], None)[[16, -16]] * SPREAD + np.array([0, 255 * (1 - SPREAD)])
    levels = ((RAMP[:, None] - black) / (white - black) * cast).clip(0, 1) ** gamma
    cv2.LUT(out, to_bytes(levels + bend * (levels**2 * (3 - 2 * levels) - levels))[None], out)
    if (lens := random.random()) < 0.25:
        out[:] = effects.blur(out, random, random.uniform(0.4, 1.1))
    elif lens < 0.65:
        out[:] = effects.sharpen(out, random, random.uniform(0.3, 1.2))
    if random.random() < 0.3:
        out[:] = effects.noise(out, random, random.uniform(0.005, 0.03), 1)


def _recolour(out: np.ndarray, jitter: Jitter, hue: float, saturation: float, value: float) -> None:
    if jitter.hue or jitter.saturation or jitter.value:
        hues = RAMP + jitter.hue * hue * (RAMP if jitter.hue_is_gain else 180)
        gains = (1 + jitter.saturation * saturation, 1 + jitter.value * value)
        table = np.stack((hues % 180, *(np.minimum(RAMP * gain, 255) for gain in gains)), -1).astype(np.uint8)
        cv2.cvtColor(cv2.LUT(cv2.cvtColor(out, cv2.COLOR_RGB2HSV), table[None]), cv2.COLOR_HSV2RGB, out)
