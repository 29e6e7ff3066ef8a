"""The page and the files of a sweep without a log."""

from collections.abc import Iterable
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from curiopt.data.atomic import PathLike
from curiopt.reports.costs import add_costs
from curiopt.reports.figures import COLOURS, literal
from curiopt.reports.folder import Plot, write_folder
from curiopt.reports.page import Page
from curiopt.reports.tune.plots import STAR, axis_label
from curiopt.studies.evaluate.measures import Metric
from curiopt.studies.tune.trade_off import TradeOff
from curiopt.studies.wording import described

FORMATS = {"relevance kept": "{:.1%}"}
_MOST_LABELS = 16


def write_trade_off(found: TradeOff, folder: PathLike, *, figures: Iterable[str] = ()) -> None:
    """Write report.html, settings.toml, results.csv and costs.csv."""
    page = Page("What the lists give up, and for what", found.conclusion, settings=described(found.settings))
    caption = f"A point for each value of {' and '.join(_swept(found))}. The star is the choice."
    plot = Plot("trade-off", partial(_plot, found), caption, (5.6, 3.8))
    plot.onto(page)
    page.table(in_brief(found), formats=FORMATS, highlight=found.results["chosen"].tolist())
    add_costs(page, found.costs)
    page.text(
        f"settings.toml holds the {'chosen' if found.settings == found.chosen else 'given'} settings. To use it:"
    )
    page.code("curiopt rerank CANDIDATES --settings settings.toml -o lists.csv")
    tables = {"results": found.results, "costs": found.costs}
    write_folder(folder, page, tables, [plot], figures, settings=found.settings)


def in_brief(found: TradeOff) -> pd.DataFrame:
    """The results under plain headings, less the columns that say nothing."""
    rows = found.results
    notable = [name for name in ("short", "no_list") if rows[name].any()] + ["proved"] * (
        not rows["proved"].all()
    )
    shown = rows[[*_swept(found), found.metric, "relevance_kept", *notable]]
    headings = {found.metric: Metric.shown(found.metric).label, "relevance_kept": "relevance kept"}
    return shown.rename(
        columns=headings | {"no_list": "no list"} | {n: n.replace(".", " ") for n in _swept(found)}
    )


def _swept(found: TradeOff) -> list[str]:
    columns = list(found.results.columns)
    return columns[: columns.index("users")]


def _plot(found: TradeOff, ax: Axes) -> None:
    rows, swept, point = found.results, _swept(found), [found.metric, "relevance_kept"]
    ax.plot(*rows[point].T.to_numpy(), "o-" if len(swept) == 1 else "o", color=COLOURS[0])
    ax.scatter(found.before, 1, s=60, marker="s", color=COLOURS[1], label="the plain top K")
    ax.scatter(*rows.loc[rows["chosen"], point].T.to_numpy(), **STAR)
    ax.axhline(found.keep, color=COLOURS[7], linestyle="--", label="the floor")
    for place, same in rows.groupby(point) if len(rows) <= _MOST_LABELS else ():
        text = "; ".join(", ".join(f"{value:g}" for value in row) for row in same[swept].to_numpy())
        ax.annotate(literal(text), place, xytext=(7, 7), textcoords="offset points")  # type: ignore[arg-type]
    ax.set(xlabel=axis_label(found.metric), ylabel="relevance kept")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.margins(0.1)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
