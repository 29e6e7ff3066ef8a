"""The plots and the page of an evaluation. A tuning study shows its test period with the same parts."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from curiopt.data.atomic import PathLike
from curiopt.data.tables import Table, as_frame
from curiopt.reports.before_after import add_changes, add_details, add_examples
from curiopt.reports.figures import COLOURS, MARKERS, axis, literal
from curiopt.reports.folder import Plot, write_folder
from curiopt.reports.page import Page, as_text
from curiopt.studies.evaluate.measures import Metric
from curiopt.studies.evaluate.study import Evaluation
from curiopt.studies.evaluate.variants import RERANKED
from curiopt.studies.wording import described

FILES = ("results.csv", "changes.csv", "relaxed.csv", "baselines.csv")
_HEADINGS = {
    "precision": "precision",
    "precision_new": "new",
    "precision_repeat": "repeat",
    "novelty_fitness": "fitness",
    "ndcg": "nDCG",
    "recall": "recall",
    "map": "MAP",
    "mrr": "MRR",
    "inter_user_similarity": "IUS",
    "coverage": "coverage",
    "new_share": "new share",
}
FORMATS = {**dict.fromkeys(_HEADINGS.values(), "{:.3f}"), "coverage": "{:.1%}", "new share": "{:.1%}"}


def plot_precision(results: Table, ax: Axes | None = None) -> Axes:
    """Each model's precision under each ranking, split into new and repeated items, with 95% intervals.

    Parameters
    ----------
    results : table
        `Evaluation.results`, or its results.csv as read.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    """
    results = as_frame(results, "results")
    ax, places = axis(ax), np.arange(len(results))
    new, precision = results["precision_new"], results["precision"]
    ax.barh(places, new, color=COLOURS[0], label="new items")
    ax.barh(places, results["precision_repeat"], left=new, color=COLOURS[4], label="repeated items")
    ax.hlines(places, results["precision_low"], results["precision_high"], color=COLOURS[6])
    ax.set_yticks(places, [literal(f"{row.model}, {row.ranking}") for row in results.itertuples()])
    ax.set(xlabel="precision", ylim=(len(precision) - 0.4, -0.6))
    ax.grid(False, axis="y")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax


def plot_trade_off(results: Table, ax: Axes | None = None) -> Axes:
    """Precision against novelty fitness. A line leads from each model by relevance to the same reranked.

    `results` and `ax` are as in `plot_precision`.
    """
    ax, results = axis(ax), as_frame(results, "results")
    for place, (model, rows) in enumerate(results.groupby("model", sort=False)):
        colour, marker = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
        x, y, reranked = rows["novelty_fitness"], rows["precision"], rows["ranking"] == RERANKED
        ax.plot(x, y, color=colour, marker=marker, markerfacecolor="white", label=literal(model))
        ax.plot(x[reranked], y[reranked], color=colour, marker=marker, markersize=8, linestyle="")
    ax.set(xlabel="novelty fitness (lower is better)", ylabel="precision", xlim=(0, None), ylim=(0, None))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def with_interval(table: pd.DataFrame, column: str) -> list[str]:
    """A column of changes as text, each with its interval."""
    texts = []
    for mean, low, high in table[[column, f"{column}_low", f"{column}_high"]].to_numpy().tolist():
        interval = "" if math.isnan(low) else f" ({low:+.3f} to {high:+.3f})"
        texts.append("" if math.isnan(mean) else f"{mean:+.3f}{interval}")
    return texts


def in_brief(results: pd.DataFrame) -> pd.DataFrame:
    """The main columns, narrow enough for a terminal."""
    counts = ["relaxed", *(name for name in ("gave_way", "no_list") if results[name].any())]
    return results[["model", "ranking", *list(_HEADINGS)[:4], *counts]].rename(columns=_HEADINGS)


def baselines_in_words(baselines: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The greedy rerankers on the program, and then in each metric with their difference from the exact lists."""
    formats = {"objective": "{:.3f}", "objective_change": "{:+.3f}"}
    columns = ["ranking", *formats, "optimal", "breaking", *["broken"] * bool(baselines["breaking"].any())]
    program = as_text(baselines[columns], formats).rename(columns={"objective_change": "change"})
    measured = baselines[["ranking"]].copy()
    for name in (name for name in baselines.columns if f"{name}_change_low" in baselines):
        figures = as_text(baselines[[name]], {name: "{:.3f}"})[name].tolist()
        changes = ["", *with_interval(baselines, f"{name}_change")[1:]]
        cells = (", ".join(filter(None, pair)) for pair in zip(figures, changes, strict=True))
        measured[Metric.shown(name).heading] = list(cells)
    return program, measured


def precision_plot(results: pd.DataFrame) -> Plot:
    """`plot_precision` at a height that suits the rows."""
    caption = (
        "Hits among items new to the user and among items that they already had. Lines are 95% intervals."
    )
    return Plot("precision", partial(plot_precision, results), caption, (7.6, 1.2 + 0.32 * len(results)))


def add_tables(page: Page, results: pd.DataFrame, relaxed: pd.DataFrame) -> None:
    """Every metric, the paired changes, and the relaxed users apart."""
    reranked, named = (results["ranking"] == RERANKED).tolist(), results.rename(columns=_HEADINGS)
    page.table(
        named[["model", "ranking", "precision", "new", "repeat", "nDCG", "recall", "MAP", "MRR"]],
        formats=FORMATS,
        highlight=reranked,
        caption="Accuracy, as means over users. New and repeat are the two parts of precision.",
    )
    gave_way = bool(results["gave_way"].any())
    counts = [*["gave_way"] * gave_way, "relaxed", "short", "no_list"]
    page.table(
        named[["model", "ranking", "fitness", "IUS", "coverage", "new share", *counts]],
        formats=FORMATS,
        highlight=reranked,
        caption="Novelty fitness and inter-user similarity (IUS) are better when lower. Coverage is the share of "
        "the catalogue in some list. The last three columns count users whose budget was relaxed, whose list is "
        "short, and who have none. Novelty fitness leaves those last out, so compare it by the paired changes below."
        + ' "Gave way" counts the users whose list breaks a rule that has a priority.'
        * gave_way,
    )
    changed = results[results["precision_change"].notna()]
    paired = [
        "precision_change",
        "novelty_fitness_change",
        "precision_over_popularity",
        "precision_over_replay",
    ]
    page.table(
        changed[["model", "ranking"]].assign(**{column: with_interval(changed, column) for column in paired}),
        caption="Paired differences with 95% bootstrap intervals over users. A change is from the row above it "
        "in the tables before; popularity and replay are ranked by relevance.",
    )
    page.table(
        relaxed[relaxed["users"] > 0],
        formats=dict.fromkeys(relaxed.columns[3:], "{:.3f}"),
        caption="Before and after reranking, with the users whose budget was relaxed, or who got no list, apart.",
    )


def write_evaluation(evaluation: Evaluation, folder: PathLike, *, figures: Iterable[str] = ()) -> None:
    """Write report.html, changes.csv, results.csv, relaxed.csv and, if there are any, baselines.csv.

    `evaluation` is what `studies.evaluate` returned. `folder` and `figures` are as in `write_comparison`.
    """
    results, (headline, *details) = evaluation.results, evaluation.conclusion
    page = Page(
        "Does reranking help?",
        headline,
        settings={**described(evaluation.settings), "split": evaluation.split},
    )
    add_changes(page, evaluation.changes)
    add_examples(page, evaluation.examples, Metric.shown(evaluation.changes["metric"].iloc[0]))
    add_details(page, details)
    if len(evaluation.baselines):
        program, measured = baselines_in_words(evaluation.baselines)
        page.heading("Beside the greedy rerankers")
        page.table(
            program,
            highlight=(program["ranking"] == RERANKED).tolist(),
            caption="The mean of the program's objective, and how many users' lists are proved optimal or break a "
            "constraint. A greedy list can pass the optimum only by breaking one. Rules across users are "
            "not checked.",
        )
        page.table(
            measured,
            highlight=(measured["ranking"] == RERANKED).tolist(),
            caption="Each mean, then its difference from the reranked lists with a 95% interval. The methods measure "
            "similarity in different ways, so at one weight they lie at different points of the trade-off.",
        )
    caption = "Hollow marks are before reranking and filled marks after. Better is up and to the left."
    plots = [Plot("trade-off", partial(plot_trade_off, results), caption), precision_plot(results)]
    page.heading("Precision and novelty fitness")
    for plot in plots:
        plot.onto(page)
    page.heading("All metrics")
    add_tables(page, results, evaluation.relaxed)
    tables = {"results": results, "changes": evaluation.changes, "relaxed": evaluation.relaxed}
    if len(evaluation.baselines):
        tables["baselines"] = evaluation.baselines
    write_folder(folder, page, tables, plots, figures)
