"""The page and the files of a comparison of solvers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain

import pandas as pd

from curiopt.data.atomic import PathLike
from curiopt.data.tables import is_table
from curiopt.reports import units
from curiopt.reports.compare.plots import plot_gap_against_time, plot_performance_profile, plot_time_against_n
from curiopt.reports.folder import Plot, write_folder
from curiopt.reports.page import Format, Page, as_text
from curiopt.studies.compare.summary import (
    BREAKS,
    FAILED,
    UNCONSTRAINED,
    Results,
    as_results,
    summarise_comparison,
)

NEAR_BEST = 0.01
# The conclusion passes over smaller gaps, which are within a general solver's tolerance.
NOTABLE_GAP = 1e-6
_NAMED = 4

_FORMATS: dict[str, Format] = {
    **dict.fromkeys(("proved", "answered"), units.share),
    **dict.fromkeys(("mean_gap", "worst_gap"), units.gap),
    **dict.fromkeys(("median", "p99", "shifted_mean", "warm_up"), units.duration),
}


def write_comparison(
    results: Results,
    folder: PathLike,
    *,
    figures: Iterable[str] = (),
    settings: Mapping[str, object] | None = None,
) -> None:
    """Write results.csv and report.html.

    The page lists `settings`, and this machine and its versions. Given the path of a results.csv, it writes
    only the page and the plots, and names no machine, since the rows may have been measured elsewhere.

    Parameters
    ----------
    results : table or path
        The rows of `compare`, or the path of its results.csv.
    folder : path
        Made if it is missing.
    figures : iterable of {"pdf", "svg", "png"}, optional
        Also write each plot as a file in these formats.
    settings : mapping, optional
        Facts to list at the foot of the page.
    """
    measured_here = is_table(results)
    results = as_results(results)
    page = _page(results, settings or {}, measured_here)
    write_folder(folder, page, {"results": results} if measured_here else {}, _plots(results), figures)


def in_words(table: pd.DataFrame) -> pd.DataFrame:
    """A summary with its shares, gaps and times as text."""
    return as_text(_shown(table), _FORMATS).rename(columns=lambda name: name.replace("_", " "))


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that tell the rows apart. A solver that refused every instance has no share of them."""
    refused = table["refused"] == table["instances"]
    table = table.assign(proved=table["proved"].mask(refused), answered=table["answered"].mask(refused))
    counts = ["instances"] * (table["instances"].nunique() > 1) + ["refused"] * bool(table["refused"].any())
    others = [name for name in table if name not in ("instances", "refused")]
    place = others.index("solver") + 1
    return table[others[:place] + counts + others[place:]]


def conclusion(results: pd.DataFrame) -> list[str]:
    """What the comparison found, a sentence or two to each paragraph."""
    table = summarise_comparison(results).set_index("solver")
    remarks = (
        _families_lost(results, table),
        _shortcuts(table),
        _breaking(results),
        _unconstrained(results),
        _troubles(results),
        _refusals(results),
    )
    return [_headline(table), *chain(*remarks)]


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Those that proved the most, and among them the fastest, first."""
    return table[table["proved"] > 0].sort_values(["proved", "shifted_mean"], ascending=[False, True])


def _headline(table: pd.DataFrame) -> str:
    count, ranked = table["instances"].max(), _ranked(table)
    instances = f"{count:,} instances" if count > 1 else "1 instance"
    if ranked.empty:
        return f"No solver proved an answer on these {instances}; gaps are to the best answer found."
    first = ranked.iloc[0]
    text = (
        f"{first.name} proved {round(first['proved'] * count):,} of {instances}, "
        f"in {units.duration(first['median'])} at the median."
    )
    if len(ranked) > 1:
        second = ranked.iloc[1]
        ratio = second["median"] / first["median"]
        pace = f"{units.times(ratio)} as long" if ratio >= 1 else f"but {units.times(1 / ratio)} as fast"
        text += (
            f" Next came {second.name}, which proved {round(second['proved'] * count):,} "
            f"in {units.duration(second['median'])}, {pace}."
        )
    return text


def _leaders(by_family: pd.DataFrame) -> pd.Index:
    return _ranked(by_family).drop_duplicates("family").index


def _families_lost(results: pd.DataFrame, table: pd.DataFrame) -> Iterator[str]:
    by_family, ranked = summarise_comparison(results, by_family=True), _ranked(table)
    if len(ranked) > 1 and by_family["family"].nunique() > 1:
        leaders = by_family.loc[_leaders(by_family)].sort_index()
        lost = leaders[leaders["solver"] != ranked.index[0]]
        others = [f"{solver} on {', '.join(own['family'])}" for solver, own in lost.groupby("solver")]
        if others:
            yield f"Another solver proved more, or as many sooner, on some families: {'; '.join(others)}."
        elif len(leaders) == by_family["family"].nunique():
            yield f"{ranked.index[0]} led on all {len(leaders)} families."


def _shortcuts(table: pd.DataFrame) -> Iterator[str]:
    inexact = table[table["mean_gap"] > NOTABLE_GAP].sort_values("mean_gap")
    costs = [
        f"{solver} by {units.gap(row['mean_gap'])}, in {units.duration(row['median'])}"
        for solver, row in inexact.iterrows()
    ]
    if costs:
        yield f"Where they answered, these fell short of the best known objective on average: {'; '.join(costs)}."


def _unconstrained(results: pd.DataFrame) -> Iterator[str]:
    for solver, own in results.groupby("solver", sort=False):
        # A baseline has no warm-up, and a table of its own.
        if (broken := (own["status"] == UNCONSTRAINED).sum()) and own["warm_up_seconds"].notna().any():
            yield (
                f"{solver} solves no program: {broken:,} of its {len(own):,} lists break the budget or a "
                "rule, and have no gap. Over all its lists the mean objective is "
                f"{own['objective'].mean():.3g}, against {own['best_known'].mean():.3g} for the best "
                "feasible ones. Its warm-up is its training."
            )


def broken_table(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each family and baseline with a list that breaks a constraint."""
    rows = results[results["run"] == 1]
    rows = rows.assign(breaks=rows["note"].fillna("").astype(str).str.startswith(BREAKS))
    records = []
    for (family, solver), own in rows.groupby(["family", "solver"], sort=False):
        notes = own["note"][own["breaks"]].tolist()
        if counts := Counter(name for note in notes for name in note.removeprefix(BREAKS).split("; ")):
            broken = "; ".join(f"{name}: {lists:,}" for name, lists in counts.most_common())
            means = own["objective"].mean(), own["best_known"].mean()
            records.append((family, solver, len(own), len(notes), *means, broken))
    columns = ["family", "baseline", "lists", "breaking", "objective", "best_feasible", "broken"]
    return pd.DataFrame(records, columns=columns)


def _breaking(results: pd.DataFrame) -> Iterator[str]:
    lists = results["solver"][results["run"] == 1].value_counts()
    totals = broken_table(results).groupby("baseline", sort=False)["breaking"].sum()
    if clauses := [f"{name} in {count:,} of {lists[str(name)]:,} lists" for name, count in totals.items()]:
        yield f"The baselines know no constraint. They broke one, and so have no gap: {'; '.join(clauses)}."


def _trouble_table(results: pd.DataFrame) -> pd.DataFrame:
    # A user's instance is named by their id, which may be an address. The page gives its number instead.
    names = results["instance"].astype(str)
    numbers = pd.Series(pd.factorize(names)[0] + 1, results.index).astype(str)
    rows = results.assign(instance=names.mask(names.str.startswith("user-"), "user no. " + numbers))
    rows = rows[rows["status"].isin((*FAILED, "unsupported", "unknown"))]
    groups = rows.groupby(["solver", "status"], sort=False)
    return groups.agg(
        solves=("instance", "size"), first=("instance", "first"), note=("note", "first")
    ).reset_index()


def _troubles(results: pd.DataFrame) -> Iterator[str]:
    verbs = {
        "invalid": "gave an invalid answer",
        "unknown": "found nothing",
    }
    totals = results["solver"].value_counts()
    counts = [
        f"{solver} {verbs.get(status, status)} in {solves:,} of {totals[solver]:,} solves"
        for solver, status, solves, *_ in _trouble_table(results).to_numpy()
        if status != "unsupported"
    ]
    if counts:
        yield f"{'; '.join(counts)}."


def _refusals(results: pd.DataFrame) -> Iterator[str]:
    """The families that each solver refused."""
    table = summarise_comparison(results, by_family=True)
    clauses = []
    for solver, own in table[table["refused"] > 0].groupby("solver", sort=False):
        names = [
            family if refused == instances else f"{refused:,} of {instances:,} in {family}"
            for family, refused, instances in own[["family", "refused", "instances"]].to_numpy()
        ]
        more = f" and {len(names) - _NAMED:,} more families" * (len(names) > _NAMED)
        clauses.append(f"{solver} refused {', '.join(names[:_NAMED])}{more}")
    if clauses:
        yield f"{'; '.join(clauses)}."


def _plots(results: pd.DataFrame) -> list[Plot]:
    profile = partial(plot_performance_profile, results)
    return [
        Plot(
            "gap-against-time",
            partial(plot_gap_against_time, results),
            "Gap against time. Each dot is an instance; the large mark is a solver's median time and mean "
            "gap. The lower left corner is best.",
        ),
        Plot(
            "profile-proved",
            profile,
            "Dolan-Moré performance profile for a proof. At the left is the share of instances on which a "
            "solver was fastest, and at the right the share that it proved at all.",
        ),
        Plot(
            "profile-near-best",
            partial(profile, gap=NEAR_BEST),
            f"The same profile for an answer within {NEAR_BEST:.0%} of the best known, proved or not.",
        ),
        Plot(
            "time-against-n",
            partial(plot_time_against_n, results),
            "Time against the number of items: the median, with a bar from the 10th to the 90th percentile.",
        ),
    ]


def _page(results: pd.DataFrame, settings: Mapping[str, object], measured_here: bool) -> Page:
    limits = {"time limit": units.duration(results["time_limit"].max()), "repeats": int(results["run"].max())}
    page = Page(
        "Solvers compared",
        conclusion(results),
        settings={**settings, **limits},
        measured_on=None if measured_here else {},
    )
    page.heading("All instances")
    table = summarise_comparison(results)
    page.table(
        _shown(table),
        formats=_FORMATS,
        highlight=table.index.isin(_ranked(table).index[:1]).tolist(),
        caption="Gaps are to the best rechecked answer of any solver. A time is one call of solve, and the "
        "median of its repeats; one that fails or finds nothing is charged the time limit. The shifted mean "
        "is geometric, with a shift of 1 ms. Imports count only in the warm-up.",
    )
    if len(troubles := _trouble_table(results)):
        page.heading("What went wrong or was refused")
        page.table(troubles, caption="The first instance and note of each kind. results.csv has them all.")
    if len(broken := broken_table(results)):
        page.heading("What the baselines break")
        page.table(
            broken,
            caption="The mean of the program's objective over all of a baseline's lists, beside that of the best "
            "lists that keep the constraints. Each constraint has the number of lists that break it.",
        )
    page.heading("Quality and runtime")
    for plot in _plots(results):
        plot.onto(page)
    if results["family"].nunique() > 1:
        page.heading("By family")
        by_family = summarise_comparison(results, by_family=True)
        named_once = by_family["family"].mask(by_family["family"].duplicated(), "")
        page.table(
            _shown(by_family).drop(columns="warm_up").assign(family=named_once),
            formats=_FORMATS,
            highlight=by_family.index.isin(_leaders(by_family)).tolist(),
            caption="Marked: the solver that proved the most instances of the family, and then the fastest.",
        )
    return page
