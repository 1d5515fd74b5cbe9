"""Charts as inline SVG. `Markup.format` escapes whatever it is given."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

COLORS = ("#2f7ed8", "#e8772e", "#2ba36b", "#b455c8", "#d6372f", "#17a2b8", "#a08a1e", "#7b8794")
WIDTH, HEIGHT = 380, 220
LEFT, RIGHT, TOP, BOTTOM = 42, 362, 10, 182


class Series(NamedTuple):
    name: str
    x: Sequence[float] | np.ndarray
    y: Sequence[float] | np.ndarray


def join(parts: Iterable[Markup]) -> Markup:
    return Markup().join(parts)


def lines(
    title: str,
    series: Sequence[Series],
    x_label: str = "",
    x_range: tuple[float, float] = (0, 1),
    y_range: tuple[float, float] = (0, 1),
    x_ticks: Sequence[tuple[float, str]] | None = None,
    y_format: str = "{:.3g}",
    filled: bool = False,
) -> Markup:
    """Curves on shared axes, with a legend where there are several."""

    def across(x: float | Sequence[float] | np.ndarray) -> np.ndarray:
        return np.round(np.interp(x, x_range, (LEFT, RIGHT)), 1)

    def up(y: float | Sequence[float] | np.ndarray) -> np.ndarray:
        return np.round(np.interp(y, y_range, (BOTTOM, TOP)), 1)

    rule = Markup('<path class="rule" d="M{0} {2}H{1}"/><text x="{3}" y="{2}" dy="4" text-anchor="end">{4}</text>')
    parts = [rule.format(LEFT, RIGHT, up(y), LEFT - 5, y_format.format(y)) for y in np.linspace(*y_range, 5)]
    text = Markup('<text x="{}" y="{}" text-anchor="middle">{}</text>')
    for x, label in x_ticks or [(x, f"{x:.3g}") for x in np.linspace(*x_range, 5)]:
        parts.append(text.format(across(x), BOTTOM + 15, label))
    parts.append(text.format((LEFT + RIGHT) / 2, HEIGHT - 6, x_label))
    curve = Markup(
        '<polyline points="{0}" stroke="{1}" stroke-width="1.6" fill="{1}" fill-opacity="{2}">'
        "<title>{3}</title></polyline>"
    )
    colors = [COLORS[place % len(COLORS)] for place in range(len(series))]
    for one, color in zip(series, colors):
        points = " ".join(f"{x:g},{y:g}" for x, y in zip(across(one.x), up(one.y)))
        parts.append(curve.format(points, color, 0.2 * filled, one.name))
    key = Markup('<span><i class="key" style="background:{}"></i>{}</span>')
    legend = join(key.format(color, one.name) for one, color in zip(series, colors) if len(series) > 1)
    return _figure(title, join(parts), legend)


def histogram(
    title: str,
    samples: Sequence[tuple[str, np.ndarray]],
    edges: np.ndarray,
    x_label: str = "",
    x_ticks: Sequence[tuple[float, str]] | None = None,
) -> Markup:
    """Each named sample's share in each bin. Values beyond the edges count in the outer bins."""
    series = []
    for name, values in samples:
        shares = np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0] / max(len(values), 1)
        series.append(Series(name, np.repeat(edges, 2), np.pad(np.repeat(shares, 2), 1)))
    top = max(np.ceil(max(np.max(one.y) for one in series) * 25) / 25, 0.04)  # so that each quarter is a whole percent
    return lines(title, series, x_label, (edges[0], edges[-1]), (0, top), x_ticks, "{:.0%}", filled=True)


def heat_map(title: str, counts: np.ndarray, color: str = COLORS[0], note: str = "") -> Markup:
    """A square of cells, darker where the count is higher. The first row is at the top."""
    side, most = HEIGHT - 2 * TOP, max(counts.max(), 1)
    cell = Markup('<rect x="{}" y="{}" width="1" height="1" opacity="{:.2f}"/>')
    cells = join(cell.format(x, y, counts[y, x] / most) for y, x in zip(*np.nonzero(counts)))
    square = Markup(
        '<g transform="translate({0} {1}) scale({2:g} {3:g})" fill="{4}" shape-rendering="crispEdges">{5}</g>'
        '<rect class="rule" x="{0}" y="{1}" width="{6}" height="{6}" fill="none"/>'
    )
    return _figure(
        title, square.format(LEFT, TOP, side / counts.shape[1], side / len(counts), color, cells, side), note
    )


def _figure(title: str, drawing: Markup, legend: str) -> Markup:
    return Markup(
        '<figure class="chart"><figcaption>{0}</figcaption><svg viewBox="0 0 {1} {2}" role="img" aria-label="{0}">{3}'
        '</svg><div class="legend soft">{4}</div></figure>'
    ).format(title, WIDTH, HEIGHT, drawing, legend)
