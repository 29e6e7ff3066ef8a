"""The plots of a comparison of solvers. Each takes the rows of `compare`, or the path of its results.csv."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter
from matplotlib.transforms import ScaledTranslation

from curiopt.reports import units
from curiopt.reports.figures import COLOURS, MARKERS, axis, literal
from curiopt.reports.labels import Label, add_labels
from curiopt.studies.compare.summary import Results, per_instance

# The scale of gaps is linear around zero, to a decade or so below the least mean gap, within these ends.
LINEAR_GAPS = (1e-6, 1e-4)
# More dots than this for one solver would add nothing but size to a vector file.
MOST_DOTS = 1000


def _by_solver(rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """Each solver's rows, and a style that is the same in every plot."""
    for number, (solver, own) in enumerate(rows.groupby("solver", sort=False)):
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        yield own, {"color": colour, "marker": marker, "label": literal(solver)}


def _finish(ax: Axes, x: str, y: str, *, legend: bool = True) -> Axes:
    ax.set(xlabel=x, ylabel=y)
    if not ax.get_legend_handles_labels()[0]:
        ax.text(0.5, 0.5, "No solver has a result to show", ha="center", transform=ax.transAxes)
    elif legend:
        ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return ax


def _time_axis(ax: Axes, which: str, seconds: pd.Series) -> None:
    """Whole decades, so that there are always two labelled ticks."""
    decades = np.log10(seconds.dropna().to_numpy() if seconds.notna().any() else [1e-3])
    limits = 10.0 ** np.floor(decades.min() - 0.05), 10.0 ** np.ceil(decades.max() + 0.05)
    ax.set(**{f"{which}scale": "log"})
    ax.set(**{f"{which}lim": limits})
    ticks = ax.xaxis if which == "x" else ax.yaxis
    ticks.set_major_formatter(FuncFormatter(lambda value, _: units.duration(value)))
    ticks.set_minor_formatter(NullFormatter())


def plot_gap_against_time(results: Results, ax: Axes | None = None) -> Axes:
    """Quality against runtime: a dot for each instance, and a large mark at the median time and mean gap.

    Each mark is labelled with those figures, and with the shares of instances proved and left unanswered.

    Parameters
    ----------
    results : table or path
        The rows of `compare`, or the path of its results.csv.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    """
    ax, rows = axis(ax), per_instance(results)
    labels, drawn = [], [np.empty((0, 2))]
    for every, style in _by_solver(rows):
        if len(own := every.dropna(subset="gap")):
            dots = own.sample(min(len(own), MOST_DOTS), random_state=0)
            ax.plot(dots["seconds"], dots["gap"], ".", color=style["color"], alpha=0.3, markeredgewidth=0)
            drawn.append(dots[["seconds", "gap"]].to_numpy(dtype=np.float64))
            middle = own["seconds"].median(), own["gap"].mean()
            ax.plot(*middle, linestyle="", markersize=10, markeredgecolor="white", zorder=3, **style)
            labels.append(Label(middle, style["label"], _notes(every, *middle), style["color"]))
    _time_axis(ax, "x", rows["seconds"][rows["gap"].notna()])
    least = min((label.point[1] for label in labels if label.point[1] > LINEAR_GAPS[0]), default=1.0)
    linear = np.clip(10.0 ** np.floor(np.log10(least / 3)), *LINEAR_GAPS)
    ax.set_yscale("symlog", linthresh=linear, linscale=0.7)
    ax.set_ylim(-linear / 3, 3 * np.fmax(rows["gap"].max(), 0.005))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: units.gap(value)))
    add_labels(ax, labels, np.concatenate(drawn))
    return _finish(ax, "time to solve one list", "gap to the best known", legend=False)


def _notes(own: pd.DataFrame, seconds: float, gap: float) -> list[str]:
    proved, unanswered = own["proved"].mean(), 1 - own["answered"].mean()
    notes = [units.duration(seconds)]
    notes += [f"{'all' if proved == 1 else units.share(proved)} proved"] * bool(proved)
    notes += [f"gap {units.gap(gap)}"] * bool(gap > LINEAR_GAPS[0])
    return notes + [f"{units.share(unanswered)} unanswered"] * bool(unanswered)


def plot_performance_profile(results: Results, ax: Axes | None = None, *, gap: float | None = None) -> Axes:
    """Dolan and Moré's profile: the share of instances solved within a factor of the fastest solver's time.

    Solved means proved; or, with `gap`, answered within that share of the best known objective. `results` and
    `ax` are as in `plot_gap_against_time`.

    References
    ----------
    Dolan and Moré, "Benchmarking Optimization Software with Performance Profiles", Mathematical Programming 2002.
    """
    ax, rows = axis(ax), per_instance(results)
    solved = rows["proved"] if gap is None else rows["proved"] | (rows["answered"] & (rows["gap"] <= gap))
    seconds = rows["seconds"].where(solved)
    rows = rows.assign(ratio=seconds / seconds.groupby(rows["instance"]).transform("min"))
    widest = np.fmax(2 * rows["ratio"].max(), 10.0)
    for own, style in _by_solver(rows):
        ratios = np.sort(own["ratio"].dropna())
        shares = np.append(np.arange(len(ratios) + 1), len(ratios)) / rows["instance"].nunique()
        ax.step([1, *ratios, widest], shares, where="post", markevery=[-1], clip_on=False, **style)
    ax.set(xscale="log")
    ax.set(xlim=(0.9, widest), ylim=(-0.02, 1.02))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}\N{MULTIPLICATION SIGN}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    goal = "proved" if gap is None else f"within {units.gap(gap)} of the best"
    return _finish(ax, "time, as a multiple of the fastest solver's on that instance", f"instances {goal}")


def plot_time_against_n(results: Results, ax: Axes | None = None) -> Axes:
    """The median time at each number of items, with a bar from the 10th to the 90th percentile.

    `results` and `ax` are as in `plot_gap_against_time`.
    """
    ax, rows = axis(ax), per_instance(results)
    rows = rows.assign(n=rows["n"].clip(lower=1))
    if rows["n"].nunique() > 12:
        # Users' candidates can come in any number: group those within a third of a decade.
        rows["n"] = rows["n"].groupby(np.floor(3 * np.log10(rows["n"]))).transform("median").round()
    sizes, solvers = np.unique(rows["n"]), rows["solver"].nunique()
    ax.set(xscale="log")
    for number, (own, style) in enumerate(_by_solver(rows)):
        if own["seconds"].notna().any():
            low, median, high = (own.groupby("n")["seconds"].quantile(q) for q in (0.1, 0.5, 0.9))
            # Bars stand a few points apart on the page, or one would hide the others.
            inches = 0.035 * (number - (solvers - 1) / 2)
            beside = ax.transData + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
            ax.plot(median.index, median, transform=beside, **style)
            ax.vlines(
                median.index, low, high, transform=beside, color=style["color"], alpha=0.45, linewidth=1
            )
    _time_axis(ax, "y", rows["seconds"])
    margin = max(1.3, (sizes[-1] / sizes[0]) ** 0.06)
    ax.set(xlim=(sizes[0] / margin, sizes[-1] * margin))
    ax.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
    ax.set_xticks([], minor=True)
    return _finish(ax, "items, n", "time to solve")
