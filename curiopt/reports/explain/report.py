"""The plots and the page that explain one user's list."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from curiopt.curiosity.wundt import WundtCurve
from curiopt.data.atomic import PathLike
from curiopt.data.tables import Table, as_frame
from curiopt.errors import InputError
from curiopt.reports.before_after import MARKS, add_details
from curiopt.reports.costs import add_costs
from curiopt.reports.figures import COLOURS, axis
from curiopt.reports.folder import Plot, write_folder
from curiopt.reports.page import Card, Entry, Page
from curiopt.studies.evaluate.examples import ADDED, DROPPED, KEPT, titles
from curiopt.studies.explain.items import TERMS
from curiopt.studies.explain.study import Explanation
from curiopt.studies.wording import described

_NUMBERS = [*TERMS, "novelty", "curiousness"]
_HEADINGS = {
    "original_rank": "was",
    "item_id": "item",
    "frequency": "freq.",
    "dissimilarity": "dissim.",
    "curiousness": "curious.",
}
FORMATS = {_HEADINGS.get(name, name): "{:.2f}" for name in (*_NUMBERS, "relevance")}
PART_FORMATS = {"before": "{:.2f}", "after": "{:.2f}", "change": "{:+.2f}"}
FILES = ("results.csv", "costs.csv", "parts.csv", "budget.csv")
_MARKS = {KEPT: ("o", COLOURS[6]), ADDED: ("^", COLOURS[2]), DROPPED: ("v", COLOURS[1])}
_BINS = 25
_NOVELTY = (
    " Novelty is the mean of frequency, recency and dissimilarity, each 1 for something wholly new. An item without "
    "tags has no dissimilarity."
)


def plot_wundt(explanation: Explanation, ax: Axes | None = None) -> Axes:
    """The user's Wundt curve over the histogram of the events that it is fitted to, with the items on it.

    Parameters
    ----------
    explanation : Explanation
        What `studies.explain` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Zhao and Lee, "How Much Novelty is Relevant? It Depends on Your Curiosity", SIGIR 2016.
    """
    if "atp" not in explanation.profile:
        raise InputError("This explanation was made without a curiosity model, so it has no Wundt curve.")
    ax, history, items = axis(ax), explanation.history, explanation.results
    counts, edges = np.histogram(history["novelty"][history["fitted"]], bins=_BINS, range=(0, 1))
    heights = counts / max(counts.max(), 1)
    ax.stairs(heights, edges, fill=True, color="#d5dae2", label="the user's events")
    fields = ("appetite", "raw_alpha", "raw_beta", "alpha", "beta", "atp")
    curve, novelty = (
        WundtCurve(**{name: explanation.profile[name] for name in fields}),
        np.linspace(0, 1, 401),
    )
    ax.plot(novelty, curve(novelty), color=COLOURS[0], label="Wundt curve")
    ax.axvline(curve.atp, color=COLOURS[0], linestyle=":", label="ATP")
    for change, (marker, colour) in _MARKS.items():
        if len(rows := items[items["change"] == change]):
            style = {"marker": marker, "color": colour, "linestyle": "", "clip_on": False, "label": change}
            ax.plot(rows["novelty"], rows["curiousness"], **style)  # type: ignore[arg-type]
    ax.set(xlabel="novelty", ylabel="curiousness", xlim=(0, 1), ylim=(0, 1.05))
    ax.legend(loc="center left", bbox_to_anchor=(1.01, 0.5))
    return ax


def plot_budget_curve(curve: Table, ax: Axes | None = None, *, budget: float | None = None) -> Axes:
    """The optimal objective against c, with the shadow price on a second axis.

    Parameters
    ----------
    curve : table
        What `studies.budget_curve` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    budget : float, optional
        A budget to mark.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, curve = axis(ax), as_frame(curve, "curve")
    ax.step(curve["c"], curve["objective"], where="post", color=COLOURS[0], marker=".", markersize=3)
    ax.set(xlabel="c, from the least feasible to the first slack")
    ax.set_ylabel("optimal objective", color=COLOURS[0])
    prices = ax.twinx()
    prices.step(curve["c"], curve["shadow_price"], where="post", color=COLOURS[1], linewidth=1)
    prices.set_ylabel("shadow price of a unit of novelty", color=COLOURS[1])
    prices.set_ylim(bottom=0)
    prices.grid(False)
    if budget is not None and curve["budget"].min() <= budget <= curve["budget"].max():
        place = np.interp(budget, curve["budget"], curve["c"])
        ax.axvline(float(place), color=COLOURS[6], linestyle=":", label="the budget in force")
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def item_tables(explanation: Explanation) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The list and the items that left it, with their numbers; and those that have a reason."""
    items = explanation.results[explanation.results["change"] != ""]
    shown = [name for name in _NUMBERS if name in items] or ["relevance"]
    numbers = items[["rank", "original_rank", "item_id", *shown]].rename(columns=_HEADINGS)
    told = _told(explanation)
    return numbers, told.assign(item=titles(told))[["item", "change", "reason", "loss"]]


def _told(explanation: Explanation) -> pd.DataFrame:
    """Of the items that were only passed over, those that a rule keeps out."""
    items = explanation.results.sort_values("original_rank")
    return items[
        (items["reason"] != "") & (items["change"] != "") | items["reason"].str.startswith("ruled out")
    ]


def parts_table(explanation: Explanation) -> pd.DataFrame:
    """The parts of the objective with their total, or no rows if there is no term."""
    parts = explanation.parts.set_index("part")
    parts.loc["total"] = parts.sum(min_count=1)
    table = parts.assign(change=parts["after"] - parts["before"]).reset_index()
    return table if explanation.settings.terms else table.head(0)


def write_explanation(explanation: Explanation, folder: PathLike, *, figures: Iterable[str] = ()) -> None:
    """Write report.html, results.csv, costs.csv, parts.csv and budget.csv.

    Parameters
    ----------
    explanation : Explanation
        What `studies.explain` returned.
    folder : path
        Made if it is missing.
    figures : iterable of {"pdf", "svg", "png"}, optional
        Also write each plot as a file in these formats.
    """
    title, (headline, *details) = f"The list of user {explanation.profile['user_id']}", explanation.conclusion
    page = Page(title, headline, settings=described(explanation.settings))
    items = explanation.results[explanation.results["change"] != ""]
    before, after = (
        items[items["change"] != ADDED].sort_values("original_rank"),
        items[items["change"] != DROPPED],
    )
    page.lists(
        Card(
            "",
            _entries(before.assign(reason=before["reason"].where(before["rank"].isna(), ""))),
            _entries(after),
        )
    )
    if sentences := _told(explanation)["why"].tolist():
        page.heading("Why")
        for sentence in sentences:
            page.text(sentence)
    add_costs(page, explanation.costs)
    if len(parts := parts_table(explanation)):
        page.heading("What each term adds")
        page.table(
            parts,
            formats=PART_FORMATS,
            highlight=(parts.index == len(parts) - 1).tolist(),
            caption="The list is chosen for the highest total that keeps the rules. Before is the top of the "
            "ranking by relevance, which may break them. Each part includes its weight.",
        )
    add_details(page, details)
    page.table(
        item_tables(explanation)[0].assign(item=titles(items), change=items["change"]),
        formats=FORMATS,
        marks=[MARKS[change] for change in items["change"]],
        caption='"Was" is the rank by relevance.' + _NOVELTY * (TERMS[0] in items),
    )
    caption = (
        "Curiousness is the curve's height at an item's novelty. The histogram is scaled to the same height."
    )
    plots = [Plot("wundt", partial(plot_wundt, explanation), caption)] if "atp" in explanation.profile else []
    if len(explanation.curve) > 1:
        draw = partial(plot_budget_curve, explanation.curve, budget=explanation.budget)
        plots.append(Plot("budget", draw, "The program solved at each budget, for this user alone."))
    if plots:
        page.heading("The user's curve and budget")
    for plot in plots:
        plot.onto(page)
    tables = {"results": explanation.results, "parts": explanation.parts, "budget": explanation.curve}
    write_folder(folder, page, tables | {"costs": explanation.costs}, plots, figures)


def _entries(items: pd.DataFrame) -> list[Entry]:
    marks = (MARKS[change] for change in items["change"])
    return list(map(Entry, titles(items), marks, items["reason"]))
