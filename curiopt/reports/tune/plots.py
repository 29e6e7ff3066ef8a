"""The plots of a tuning study. Each takes its results, or results.csv as read.

Where several K were swept, they draw the smallest unless told. A plot over some of the swept numbers holds the
others at their chosen values.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import PercentFormatter

from curiopt.data.tables import Table, as_frame
from curiopt.errors import InputError
from curiopt.reports.figures import COLOURS, axis, literal
from curiopt.studies.evaluate.measures import Metric

_STATES = {
    "infeasible": ("no list fits it", "#f0b48a"),
    "binding": ("it changes the list", "#7db8dc"),
    "slack": ("it has no effect", "#e4e7ec"),
}
_LOWER_IS_BETTER = ("novelty_fitness", "inter_user_similarity", "miscalibration", "low_mean", "low_share")
_MOST_TICKS = 11
STAR: dict[str, Any] = {"marker": "*", "s": 260, "color": "#ffd23f", "edgecolor": "black", "zorder": 5}


def plot_pareto(
    results: Table, ax: Axes | None = None, *, k: int | None = None, metric: str = "novelty_fitness"
) -> Axes:
    """Precision against the metric to improve for every setting, with the front, the control and the choice.

    Parameters
    ----------
    results : table
        `Tuning.results`, or its results.csv as read.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    k : int, optional
        Which K to draw. By default, the smallest.
    metric : str, default "novelty_fitness"
        The metric that was tuned for.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, rows = axis(ax), _at(results, k, metric)

    def points(marked: "pd.Series[bool]") -> "tuple[pd.Series[float], pd.Series[float]]":
        ordered = rows[marked].sort_values(metric)
        return ordered[metric], ordered["precision"]

    ax.scatter(*points(rows["eligible"]), s=12, color=COLOURS[5], label="keeps the floors")
    ax.scatter(*points(~rows["eligible"]), s=12, color="#b9bec7", label="does not, or only just")
    ax.plot(*points(rows["pareto"]), color=COLOURS[0], marker="o", markersize=4, label="Pareto front")
    ax.scatter(*points(rows["control"]), s=60, marker="s", color=COLOURS[1], zorder=6, label="by relevance")
    ax.scatter(*points(rows["chosen"]), **STAR, label="chosen")
    ax.set(xlabel=axis_label(metric), ylabel="precision")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def plot_budget_map(results: Table, ax: Axes | None = None, *, k: int | None = None) -> Axes:
    """What the budget does to users as c grows, at the chosen theta: three bands that add up to everyone.

    Parameters
    ----------
    results : table
        `Tuning.results`, or its results.csv as read.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    k : int, optional
        Which K to draw. By default, the smallest.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, rows = axis(ax), along(_at(results, k), "c")
    places = _ticks(ax.xaxis, rows["c"])
    labels, colours = zip(*_STATES.values(), strict=True)
    ax.stackplot(places, *(rows[f"share_{state}"] for state in _STATES), labels=labels, colors=colours)
    ax.axvline(
        places[rows["chosen"].to_numpy()][0],
        color=COLOURS[6],
        linestyle="--",
        label="chosen c",
        clip_on=False,
    )
    ax.set(xlabel=f"c, in uneven steps, at theta = {rows['theta'].iloc[0]:g}", ylabel="users", ylim=(0, 1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.margins(x=0)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    return ax


def plot_metric_map(
    results: Table, ax: Axes | None = None, *, metric: str = "precision", k: int | None = None
) -> Axes:
    """Theta against c, coloured by one column of the results. Brighter is better.

    Parameters
    ----------
    results : table
        `Tuning.results`, or its results.csv as read.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    metric : str, default "precision"
        The column.
    k : int, optional
        Which K to draw. By default, the smallest.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, rows = axis(ax), along(_at(results, k, metric), "theta", "c")
    cells = rows.pivot(index="theta", columns="c", values=metric).to_numpy(dtype=np.float64)
    colours = "viridis_r" if metric.startswith(_LOWER_IS_BETTER) else "viridis"
    image = ax.imshow(cells, origin="lower", aspect="auto", cmap=colours, interpolation="none")
    ax.figure.colorbar(image, ax=ax, label=literal(metric.replace("_", " ")))
    x, y, chosen = _ticks(ax.xaxis, rows["c"]), _ticks(ax.yaxis, rows["theta"]), rows["chosen"].to_numpy()
    ax.scatter(x[chosen], y[chosen], **STAR, clip_on=False)
    ax.set(xlabel="c, in uneven steps", ylabel="theta")
    ax.grid(False)
    return ax


def plot_number(results: Table, ax: Axes, *, name: str, metric: str, k: int) -> Axes:
    """The metric to improve, and precision on a second axis, as one swept number varies."""
    rows = along(_at(results, k, metric), name)
    places = _ticks(ax.xaxis, rows[name])
    for own, column, colour in ((ax, metric, COLOURS[0]), (ax.twinx(), "precision", COLOURS[1])):
        own.plot(places, rows[column], color=colour, marker="o", markersize=4)
        own.set_ylabel(axis_label(column), color=colour)
        own.grid(own is ax)
    ax.axvline(places[rows["chosen"].to_numpy()][0], color=COLOURS[6], linestyle="--", label="chosen")
    ax.set_xlabel(literal(name))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def swept_numbers(results: pd.DataFrame) -> list[str]:
    """The columns that tell one K's settings apart. They stand before the metrics, of which users is the first."""
    columns = list(results.columns)
    return ["alpha"] * ("alpha" in columns) + columns[columns.index("theta") : columns.index("users")]


def along(rows: pd.DataFrame, *names: str) -> pd.DataFrame:
    """One K's rows that differ from the chosen one only in these numbers, in their order."""
    held = rows[[name for name in swept_numbers(rows) if name not in names]]
    same = (held == held[rows["chosen"]].iloc[0]).all(axis=1) | rows["chosen"]
    return rows[same].sort_values(list(names))


def _at(results: Table, k: int | None, metric: str = "precision") -> pd.DataFrame:
    results = as_frame(results, "results")
    if metric not in results:
        raise InputError(f"The results have no column {metric}. Found: {', '.join(results.columns)}.")
    rows = results[results["k"] == (results["k"].min() if k is None else k)]
    if rows.empty:
        raise InputError(f"The results have no K = {k}. Found: {', '.join(map(str, results['k'].unique()))}.")
    return rows


def axis_label(name: str) -> str:
    """A metric's words, with its direction."""
    metric = Metric.shown(name)
    return literal(metric.label.removeprefix("the ")) + " (lower is better)" * (metric.sign < 0)


def _ticks(side: Axis, column: pd.Series) -> np.ndarray:
    """Label an axis with a column's distinct values, evenly spaced. Returns each row's place on it."""
    distinct, places = np.unique(pd.to_numeric(column, errors="coerce"), return_inverse=True)
    shown = np.arange(len(distinct))[:: -math.ceil(len(distinct) / _MOST_TICKS)]
    side.set_ticks(shown, [f"{value:g}" if math.isfinite(value) else "none" for value in distinct[shown]])
    return places
