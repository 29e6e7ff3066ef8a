"""The page and the files of a tuning study."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from curiopt.data.atomic import PathLike
from curiopt.reports.before_after import add_changes, add_details, add_examples
from curiopt.reports.evaluate.report import add_tables, precision_plot, with_interval
from curiopt.reports.folder import Plot, write_folder
from curiopt.reports.page import Format, Page, as_text
from curiopt.reports.tune.plots import (
    along,
    plot_budget_map,
    plot_metric_map,
    plot_number,
    plot_pareto,
    swept_numbers,
)
from curiopt.reports.tune.trade_off import write_trade_off
from curiopt.studies import wording
from curiopt.studies.evaluate.measures import NOVELTY_FITNESS, PRECISION, Metric
from curiopt.studies.tune.choice import traded
from curiopt.studies.tune.study import Tuning
from curiopt.studies.tune.trade_off import TradeOff
from curiopt.studies.wording import described

FILES = ("results.csv", "changes.csv", "confirmation.csv", "costs.csv", "settings.toml")
_FRONT_ROWS = 12
_SHARES = ["precision_kept", "share_slack", "share_binding", "share_infeasible"]


def write_tuning(tuning: Tuning | TradeOff, folder: PathLike, *, figures: Iterable[str] = ()) -> None:
    """Write report.html, settings.toml, changes.csv, results.csv, confirmation.csv and costs.csv.

    Parameters
    ----------
    tuning : Tuning or TradeOff
        What `studies.tune` returned. Without a log there are no changes and no confirmation.
    folder : path
        Made if it is missing.
    figures : iterable of {"pdf", "svg", "png"}, optional
        Also write each plot as a file in these formats.
    """
    if isinstance(tuning, TradeOff):
        write_trade_off(tuning, folder, figures=figures)
        return
    facts = {
        **described(tuning.settings),
        "metric to improve": tuning.metric,
        **{f"{name} to keep": f"{100 * share:g}%" for name, share in tuning.floors.items()},
        "validation": tuning.validation_split,
        "test": tuning.test_split,
    }
    (headline, *details), metric = tuning.conclusion, Metric.shown(tuning.metric)
    page = Page("Which settings to ship", headline, settings=facts)
    add_changes(page, tuning.changes)
    add_examples(page, tuning.examples, metric)
    add_details(page, details)
    _add_usage(page, tuning)
    plots = _add_sweep(page, tuning, traded(metric))
    if len(tuning.costs):
        page.heading(costs_title(tuning))
        page.table(
            costs_in_words(tuning.costs),
            caption="The change that keeping each one brings to the best setting while the others hold, on the "
            "validation set, with 95% intervals. A list is lost if the user has one only without it."
            + " A term's change in the objective leaves out its own part."
            * bool(tuning.chosen.terms),
        )
    page.heading("The best setting on the test set")
    plots.append(precision_plot(tuning.confirmation))
    plots[-1].onto(page)
    add_tables(page, tuning.confirmation, tuning.relaxed)
    tables = {"results": tuning.results, "changes": tuning.changes, "confirmation": tuning.confirmation}
    write_folder(folder, page, tables | {"costs": tuning.costs}, plots, figures, settings=tuning.settings)


def costs_title(tuning: Tuning) -> str:
    """The heading of the table of costs."""
    return f"What each constraint {'and term ' * bool(tuning.chosen.terms)}costs"


def costs_in_words(costs: pd.DataFrame) -> pd.DataFrame:
    """The table of costs, with each change and its interval in one cell."""
    counts = ["lists_changed", "lists_lost", *["lists_shortened"] * bool(costs["lists_shortened"].any())]
    shown = costs[["constraint", *counts]].rename(columns=lambda name: name.replace("_", " "))
    shown["constraint"] += np.where(costs["proved"], "", " (not proved)")
    standard = ("objective_change", "precision_change", "novelty_fitness_change")
    others = [name for name in costs.columns if name.endswith("_change") and name not in standard]
    return shown.assign(
        objective=as_text(costs, {"objective_change": "{:+.3f}"})["objective_change"],
        precision=with_interval(costs, "precision_change"),
        fitness=with_interval(costs, "novelty_fitness_change"),
        **{name.removesuffix("_change"): with_interval(costs, name) for name in others},
    )


def _add_usage(page: Page, tuning: Tuning) -> None:
    holds = (
        "that setting"
        if tuning.settings == tuning.chosen
        else f"the control, {wording.against(tuning.settings)}"
    )
    page.text(f"settings.toml holds {holds}.")
    if "model" in tuning.settings.candidates:
        page.text("It names the candidates and the rules. To use it:")
        page.code("curiopt recommend EVENTS --items ITEMS --settings settings.toml -o lists.csv")
    else:
        page.text("It has the rules, but not your own model. To use it on that model's candidates:")
        page.code(
            "curiopt rerank CANDIDATES --events EVENTS --items ITEMS --settings settings.toml -o lists.csv"
        )


def _add_sweep(page: Page, tuning: Tuning, metric: Metric) -> list[Plot]:
    """The Pareto front, and a plot of each number that was swept. Returns the plots."""
    results, k = tuning.results, tuning.chosen.k
    rows = results[results["k"] == k]
    front = Plot(
        "pareto",
        partial(plot_pareto, results, k=k, metric=metric.name),
        f"A point for each setting at K = {k}; better is up and to the {'right' if metric.sign > 0 else 'left'}. The "
        "choice is the best that keeps every floor by a margin of one standard error, or beats one that does. A user "
        "who loses their list has no hit, and otherwise counts as they did by relevance.",
    )
    page.heading("Every setting, on the validation set")
    front.onto(page)
    _add_settings(
        page, _front(rows, metric), metric, "Settings along the Pareto front, and last the control."
    )
    if results["k"].nunique() > 1:
        caption = f"The choice for each K. Only that for K = {k} was tried on the test set."
        _add_settings(page, results[results["chosen"]], metric, caption)
    varied = [name for name in swept_numbers(rows) if len(along(rows, name)) > 1]
    plots = []
    if "c" in varied:
        caption = "What the budget does to the users. Where no list fits it, on_infeasible decides."
        plots.append(Plot("budget-map", partial(plot_budget_map, results, k=k), caption))
    if "c" in varied and "theta" in varied:
        varied = [name for name in varied if name not in ("theta", "c")]
        for stem, each in (
            ("precision", PRECISION),
            ("fitness" if metric == NOVELTY_FITNESS else "metric", metric),
        ):
            draw = partial(plot_metric_map, results, k=k, metric=each.name)
            plots.append(
                Plot(f"{stem}-map", draw, f"{each.heading}. Brighter is better, and the star is the choice.")
            )
    for place, name in enumerate(varied, 1):
        draw = partial(plot_number, results, name=name, metric=metric.name, k=k)
        plots.append(Plot(f"sweep-{place}", draw, f"{name}, with every other number at its chosen value."))
    if plots:
        page.heading("What each number does")
    for plot in plots:
        plot.onto(page)
    return [front, *plots]


def _front(rows: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Rows spread along the front, the choice among them, and then the control."""
    front = rows[rows["pareto"]].sort_values(metric.name)
    spread = front.iloc[np.linspace(0, len(front) - 1, min(len(front), _FRONT_ROWS)).round().astype(int)]
    shown = pd.concat([rows[rows["chosen"]], spread]).drop_duplicates(["precision", metric.name])
    best_first = shown[~shown["control"]].sort_values(metric.name, ascending=metric.sign < 0)
    return pd.concat([best_first, rows[rows["control"]]])


def _add_settings(page: Page, rows: pd.DataFrame, metric: Metric, caption: str) -> None:
    formats: dict[str, Format] = {
        "c": lambda c: "none" if c == math.inf else f"{c:g}",
        **dict.fromkeys(("precision", metric.name), "{:.4f}"),
        **dict.fromkeys(_SHARES, "{:.1%}"),
    }
    columns = ["k", *swept_numbers(rows), metric.name, "precision", *_SHARES]
    page.table(rows[columns], formats=formats, highlight=rows["chosen"].tolist(), caption=caption)
