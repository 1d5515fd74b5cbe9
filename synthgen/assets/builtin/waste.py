"""Tilkin's four classes of waste, in endless variety. Lengths are in metres, and z is up."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from synthgen import rotations
from synthgen.assets.builtin.solids import Profile, Section, arc, boxes, lathe, squircle
from synthgen.assets.builtin.workshop import Workshop
from synthgen.assets.model import Model
from synthgen.blender.drawing import Material
from synthgen.color import Rgb

STEEL = Material((0.75, 0.75, 0.77), metal=1, roughness=0.3)


def _shoulder(radius: float, neck: float, low: float, high: float, fullness: float) -> Profile:
    """From body to neck: a long S at a fullness of 0, a dome at 1."""
    t = np.sin(np.linspace(0, np.pi / 2, 8))[1:]
    width = (1 - fullness) * (0.5 + 0.5 * np.cos(np.pi * t)) + fullness * np.sqrt(1 - t**2)
    return list(zip(neck + (radius - neck) * width, low + (high - low) * t))


def _clear_plastic(tint: Rgb, rng: Generator) -> Material:
    """From new to clouded."""
    haze = 0.05 + 0.35 * rng.random() ** 2
    return Material(tint, roughness=rng.uniform(0.1, 0.3), transmission=1 - haze, wrinkles=rng.uniform(0.1, 1.1))


def _plastic_bottle(shop: Workshop) -> None:
    rng = shop.rng
    height = rng.uniform(0.17, 0.34)
    radius = height * rng.uniform(0.125, 0.185)
    neck, top = min(rng.uniform(0.0125, 0.017), radius * 0.55), height - 0.022
    foot, body = height * 0.08, height * rng.uniform(0.58, 0.74)
    label_low = body * rng.uniform(0.3, 0.62)
    label_high = min(label_low + body * rng.uniform(0.25, 0.55), body * 0.98)
    lot = rng.random()
    if lot < 0.68:  # clear, or faintly blue
        wall = _clear_plastic(shop.color(0.56, (0, 0.14), (0.94, 1)), rng)
    elif lot < 0.86:
        tint = shop.color(shop.pick(0.33, 0.38, 0.57, 0.6, 0.07), (0.25, 0.55), (0.8, 0.95))
        wall = _clear_plastic(tint, rng)
    else:  # milk, detergent
        wall = shop.plastic(white=0.65, black=0)

    ribs = int(shop.pick(0, 5, 7, 9)) if wall.transmission else 0
    t = np.linspace(0, 1, 3 * ribs + 1 if ribs else 13)
    z = foot + (body - foot) * t
    waist = shop.pick(0, 0.06, 0.14) * np.exp(-(((t - rng.uniform(0.2, 0.45)) / 0.16) ** 2))
    grooves = (np.arange(len(t)) % 3 == 1) * bool(ribs) * rng.uniform(0.04, 0.08) * ((z < label_low) | (z > label_high))
    radii = radius * (1 - waist - grooves)
    power, depth = shop.pick(2, 2, 2, 3.5), 1 if wall.transmission else shop.pick(1, 0.65)
    feet, square = shop.pick(0, 0.2, 0.2) * (power == 2), squircle(power, depth)

    def section(angle: np.ndarray, at: np.ndarray) -> np.ndarray:
        blend = np.clip((top - at) / (top - body), 0, 1)  # every neck is round
        petals = feet * np.clip(1 - at / (foot * 1.3), 0, 1) * (1 + np.cos(5 * angle))
        return (1 + (square(angle, at) - 1) * blend) * (1 - petals)

    base = [(0, foot * 0.35), *arc((radius * 0.62, foot), (radius * 0.38, foot), -90, -25, 3)]
    collar = [(neck, top + 0.002), (neck * 1.28, top + 0.003), (neck, top + 0.005), (neck, height - 0.002)]
    shoulder = _shoulder(radius, neck, body, top, rng.random())
    shop.turn([*base, *zip(radii, z), *shoulder, *collar], wall, 20, section)
    # The label has the wall's own rings, or the wall would poke through it when both are crushed.
    if rng.random() < 0.75 and len(band := z[(z >= label_low) & (z <= label_high)]) > 1:
        shop.label(list(zip(np.interp(band, z, radii) * 1.025, band)), 20, section)
    if rng.random() < 0.88:
        lid = shop.plastic()
        shop.cap(neck * 1.16, top + 0.006, height + rng.uniform(0, 0.003), lid)
        if rng.random() < 0.12:  # a sports cap
            shop.cap(neck * 0.6, height, height + 0.015, lid, 0.8)


def _aerosol(shop: Workshop) -> None:
    rng = shop.rng
    radius = rng.uniform(0.02, 0.033)
    body = radius * rng.uniform(4, 7)
    rim, cup = 0.003, 0.013
    shop.turn([(0, radius * 0.3), (radius * 0.85, 0), (radius * 1.02, 0), (radius * 1.02, rim), (radius, rim)], STEEL)
    shop.label([(radius, rim), (radius, body)], metal=shop.pick(0, 0, 0.5))
    dome = body + rim + radius * rng.uniform(0.45, 0.8)
    seam = [(radius, body), (radius * 1.03, body + rim / 2), (radius * 0.95, body + rim)]
    valve = [(cup * 1.15, dome + 0.002), (cup, dome + 0.004), (cup * 0.8, dome + 0.001), (0, dome + 0.002)]
    shop.turn([*seam, *_shoulder(radius * 0.95, cup, body + rim, dome, 0.9), *valve], STEEL)
    lot, lid = rng.random(), shop.plastic(black=0.25)
    if lot < 0.4:
        shop.cap(radius * shop.pick(0.99, 0.99, 0.7), body + rim, dome + 0.024, lid, rng.uniform(0.88, 1))
        return
    wide = 0.0065 if lot < 0.8 else cup  # a button, or a spray head
    shop.cap(0.002, dome, dome + 0.008, lid)
    shop.cap(wide, dome + (0.006 if lot < 0.8 else 0.002), dome + 0.02, lid, 0.9)
    nozzle = [wide * 0.5, wide * 1.02, -0.0015, 0.0015, dome + 0.013, dome + 0.016]
    shop.parts.append(boxes([nozzle], Material(shop.color(0, (0, 1), (0.1, 0.6)))))


def _coloured_glass(shop: Workshop) -> None:
    rng = shop.rng
    height = rng.uniform(0.2, 0.33)
    radius, neck = height * rng.uniform(0.115, 0.15), rng.uniform(0.012, 0.0145)
    body, fullness = height * rng.uniform(0.45, 0.62), rng.random()
    throat = body + height * (0.3 - 0.2 * fullness)
    hue, values = [(0.33, (0.5, 0.72)), (0.22, (0.42, 0.62)), (0.08, (0.5, 0.72)), (0.62, (0.6, 0.85))][
        rng.choice(4, p=[0.38, 0.2, 0.36, 0.06])
    ]
    glass = Material(shop.color(hue, (0.6, 0.85), values), roughness=0.1, transmission=rng.uniform(0.82, 0.94))
    base = [(0, height * shop.pick(0.01, 0.08)), *arc((radius * 0.85, 0.006), (radius * 0.15, 0.006), -90, 0, 3)]
    lip = [(neck, height - 0.018), (neck * 1.16, height - 0.016), (neck * 1.16, height - 0.003), (neck, height)]
    wall = [
        (radius, 0.012),
        (radius, body - 0.005),
        (radius, body),
        *_shoulder(radius, neck * 1.15, body, throat, fullness),
    ]
    shop.turn([*base, *wall, *lip, (neck * 0.7, height)], glass)
    if rng.random() < 0.85:
        low = body * rng.uniform(0.12, 0.35)
        shop.label([(radius * 1.015, low), (radius * 1.015, low + body * rng.uniform(0.4, 0.6))])
    foil = Material(shop.color(shop.pick(0, 0.12, 0.12, 0.95), (0.1, 0.9), (0.3, 0.9)), metal=0.7, roughness=0.35)
    if (lot := rng.random()) < 0.3:  # a crown cap
        shop.cap(neck * 1.26, height - 0.006, height + 0.001, foil, 0.92)
    elif lot < 0.65:  # a capsule
        shop.cap(neck * 1.22, max(throat, height - rng.uniform(0.03, 0.06)), height + 0.001, foil)


def _vessel(shop: Workshop, width: float, height: float, material: Material, section: Section | None) -> None:
    """An open container that narrows downwards, with a rolled rim, and perhaps a lid or a label."""
    floor, wall, rim = width * shop.rng.uniform(0.72, 0.9), width * 0.025, height * 0.07
    outside = [(0, 0.0), (floor, 0), (floor, 0), (width, height - rim), (width, height - rim)]
    lip = [(width * 1.06, height - rim)] * 2 + [(width * 1.06, height)] * 2 + [(width - wall, height)] * 2
    shop.turn([*outside, *lip, (floor - wall, wall), (floor - wall, wall), (0, wall)], material, 32, section)
    if shop.rng.random() < 0.3:
        edge = [
            (width * 1.08, height - rim * 0.6),
            *[(width * 1.08, height + wall)] * 2,
            *[(width * 0.92, height + wall)] * 2,
        ]
        shop.turn(
            [*edge, (width * 0.9, height + wall / 4), (width * 0.9, height + wall / 4), (0, height + wall / 4)],
            shop.plastic(),
            32,
            section,
        )
    if shop.rng.random() < 0.45:
        band = np.array([0.2, 0.72]) * height
        shop.label(list(zip(np.interp(band, [0, height - rim], [floor, width]) * 1.01, band)), 32, section)


def _bucket(shop: Workshop) -> None:
    width = shop.rng.uniform(0.1, 0.17)
    height, material = width * shop.rng.uniform(1.5, 2.1), shop.plastic()
    _vessel(shop, width, height, material, None)
    handle = STEEL if shop.rng.random() < 0.5 else shop.plastic()
    hoop = lathe(arc((width * 1.11, 0), (0.003, 0.003 if handle is STEEL else 0.008), -180, 180, 6), handle)
    half = replace(hoop, triangles=hoop.triangles[hoop.positions[hoop.triangles, 1].mean(1) > 0])
    hinge = np.eye(4)
    hinge[:3, :3], hinge[2, 3] = rotations.about(0, shop.pick(-25, -15, 30, 60, 90)), height * 0.9
    lugs = [[side * width * 0.97, side * width * 1.15, -0.012, 0.012, height * 0.86, height * 0.95] for side in (-1, 1)]
    shop.parts += [half.moved(hinge), boxes(lugs, material)]


def _tub(shop: Workshop) -> None:
    width = shop.rng.uniform(0.14, 0.3)
    section = squircle(shop.pick(2, 5, 8), shop.rng.uniform(0.6, 0.85))
    _vessel(shop, width, width * shop.rng.uniform(0.55, 1.1), shop.plastic(), section)


def _crate(shop: Workshop) -> None:
    rng = shop.rng
    x = rng.uniform(0.17, 0.3)
    y, height, wall = x * rng.uniform(0.62, 1), x * rng.uniform(0.7, 1.4), x * 0.04
    low, high, pitch = height * rng.uniform(0.1, 0.3), height * 0.72, x / rng.integers(3, 7)
    solid, rails = rng.uniform(0.3, 0.65) * pitch / 2, np.linspace(low, high, rng.integers(2, 5))
    spans = [[-x + wall, x - wall, -y + wall, y - wall, 0, wall]]
    for along, out, swap in ((x, y, False), (y, x, True)):
        slats = np.linspace(-along, along, round(2 * along / pitch) + 1)[1:-1]
        # Each bar: its run along the side, its heights, and how far it stands out.
        bars = [(-along, along, 0, low, 0.2), (-along, along, height * 0.92, height, 1)]
        bars += [(-along, along, z - wall, z + wall, 0.5) for z in rails]
        bars += [(at - solid, at + solid, low, high, 0) for at in slats]
        bars += [(end * along * 0.35, end * along, high, height * 0.92, 0.1) for end in (-1, 1)]  # a grip between
        bars += [(end * (along - 3 * wall), end * (along + wall * 0.7), 0, height * 0.99, 0.8) for end in (-1, 1)]
        for start, end, bottom, top, proud in bars:
            for side in (-1, 1):
                across = [side * (out - wall), side * (out + proud * wall)]
                spans.append([*across, start, end, bottom, top] if swap else [start, end, *across, bottom, top])
    shop.parts.append(boxes(spans, shop.plastic(white=0.08, black=0.15)))


def _hard_plastic(shop: Workshop) -> None:
    (_bucket, _tub, _crate)[shop.rng.integers(3)](shop)


MAKERS: dict[str, Callable[[Workshop], None]] = {
    "plastic_bottle": _plastic_bottle,
    "aerosol": _aerosol,
    "coloured_glass": _coloured_glass,
    "hard_plastic": _hard_plastic,
}


# The share of each kind that is crushed by default, and how hard at most. Glass breaks instead.
CRUSHED = {"plastic_bottle": (0.7, 1), "aerosol": (0.35, 0.5), "coloured_glass": (0, 0), "hard_plastic": (0.3, 0.3)}


def make(key: str, name: str, variant: int) -> Model:
    shop = Workshop(np.random.default_rng([variant, list(MAKERS).index(name)]))
    MAKERS[name](shop)
    return shop.finish(key)
