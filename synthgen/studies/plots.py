"""A study's plots, as PNG files. Error bars are one standard deviation."""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from synthgen.dataset.pages.charts import COLORS
from synthgen.studies.results import Spread

Series = Mapping[str, Sequence[Spread | None]]
STYLE: Any = {
    "text.parse_math": False,  # names are text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler("color", COLORS),
}


def _as_png(draw: Callable[..., Figure]) -> Callable[..., bytes]:
    @wraps(draw)
    def drawn(title: str, *arguments: Any) -> bytes:
        with matplotlib.rc_context(STYLE):
            figure = draw(*arguments)
            figure.suptitle(title)
            figure.savefig(data := io.BytesIO(), format="png", dpi=130)
        return data.getvalue()

    return drawn


@_as_png
def bars(names: Sequence[str], panels: Mapping[str, Series]) -> Figure:
    """A panel for each measure. In it each name has a bar for each series."""
    most = max(map(len, panels.values()))
    figure = Figure((8, min(1.5 + len(names) * (0.12 + 0.16 * most), 40)), layout="constrained")
    for axes, (measure, series) in zip(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items()):
        for place, (label, spreads) in enumerate(series.items()):
            means, deviations = _numbers(spreads)
            rows = np.arange(len(names)) + (place - (most - 1) / 2) * 0.8 / most
            axes.barh(rows, means, 0.8 / most, xerr=deviations, label=label, error_kw={"linewidth": 1})
        axes.set(xlim=(0, 100), xlabel=f"{measure}, %", ylim=(len(names) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), names)
        axes.grid(axis="x", color="#dde2e8")
    _legend(figure, figure.axes[0])
    return figure


@_as_png
def curves(x_label: str, xs: Sequence[float], panels: Mapping[str, Series]) -> Figure:
    """mAP50 against x, whose values are evenly spaced."""
    figure = Figure((8, 3.6), layout="constrained")
    for axes, (title, series) in zip(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items()):
        for place, (label, spreads) in enumerate(series.items()):
            aside = (place - (len(series) - 1) / 2) * 0.04
            axes.errorbar(np.arange(len(xs)) + aside, *_numbers(spreads), marker="o", markersize=4, label=label)
        axes.set(ylim=(0, 100), xlabel=x_label, title=title)
        axes.set_xticks(range(len(xs)), [f"{x:g}" for x in xs])
        axes.grid(axis="y", color="#dde2e8")
    figure.axes[0].set_ylabel("mAP50, %")
    _legend(figure, figure.axes[0])
    return figure


def _legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)


def _numbers(spreads: Sequence[Spread | None]) -> np.ndarray:
    """The means and the deviations, in percent."""
    return 100 * np.array([(one.mean, one.deviation or 0) if one else (np.nan, 0) for one in spreads]).T
