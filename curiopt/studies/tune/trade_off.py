"""A sweep over scored candidates with no log: the relevance that each setting keeps, against what it is for."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from curiopt.data.ids import encode
from curiopt.data.progress import stage
from curiopt.errors import InputError
from curiopt.reranking.rerank import prepared, rerank
from curiopt.reranking.result import Reranking
from curiopt.reranking.settings import Settings
from curiopt.studies import wording
from curiopt.studies.evaluate.aims import aim_of
from curiopt.studies.evaluate.changes import ROUNDING
from curiopt.studies.evaluate.judged import mean, plain
from curiopt.studies.evaluate.lists import Lists, ReadCandidates
from curiopt.studies.evaluate.measures import PRECISION
from curiopt.studies.tune.goal import Goal
from curiopt.studies.tune.grid import Grid
from curiopt.studies.tune.verdict import TOO_COSTLY, TRIVIAL, UNCERTAIN


@dataclass(frozen=True, eq=False, kw_only=True)
class TradeOff:
    """What `tune` found without a log.

    Attributes
    ----------
    conclusion : tuple of str
        A few sentences, the verdict first.
    verdict : {"uncertain", "trivial", "too costly"}
        Never "confirmed", since nothing shows what users did.
    chosen, settings : Settings
        The best setting that keeps the floors, or else the most relevant; and that one after "uncertain", but
        otherwise the given settings.
    results : pandas.DataFrame
        A row for each setting: its numbers, the metric, `relevance_kept`, and the users with a short list or none.
    costs : pandas.DataFrame
        The `costs()` of `chosen`.
    before : float
        The metric of the plain top K.
    """

    conclusion: tuple[str, ...]
    verdict: str
    settings: Settings
    chosen: Settings
    results: pd.DataFrame
    costs: pd.DataFrame
    metric: str
    before: float
    keep: float


def trade_off(scored: pd.DataFrame, settings: Settings, grid: Grid, goal: Goal, **how: Any) -> TradeOff:
    """The floor on precision is one on relevance here."""
    packed = prepared(scored, replace(settings, rules=(), terms=()))
    read = ReadCandidates(scored, *encode(scored["user_id"], "candidates: user_id"))
    for name in (name for part in grid.parts(settings) for name in part.columns):
        read.columns.find(name)
    aim = (
        goal.metric
        if goal.named
        else aim_of(grid.parts(settings), grid.widest(settings), read, with_log=False)
    )
    floors = {metric: share for metric, share in goal.floors.items() if metric != PRECISION}
    for metric in (aim, *floors):
        metric.check_without_log(scored)

    def measured(result: Reranking) -> dict[str, Any]:
        lists = Lists(read, settings.k, result.rows)
        return {metric.name: mean(metric.of(lists)) for metric in (aim, *floors)} | {
            "relevance": packed.relevance[result._plan.positions].sum(),
            "short": int(((lists.sizes > 0) & (lists.sizes < settings.k)).sum()),
            "no_list": int((lists.sizes == 0).sum()),
            "proved": result._proved,
        }

    def solved(own: Settings) -> Reranking:
        return rerank(
            packed, **replace(own, relevance="minmax", theta=float(own.theta)).options(), **how
        )  # They are scaled already.

    budgets = [*(grid.cs or ()), *[None] * grid.unbudgeted]
    cells = [
        replace(own, theta=t, c=c) for own, t, c in product(grid.programs(settings), grid.thetas, budgets)
    ]
    top, rows = measured(solved(plain(settings))), []
    with stage("Sweeping", len(cells)) as advance:
        for own in cells:
            axes = {"theta": own.theta} if len(grid.thetas) > 1 else {}
            axes |= {"c": np.inf if own.c is None else own.c} if len(budgets) > 1 else {}
            rows.append(axes | grid.numbers(own) | {"users": len(read.users)} | measured(solved(own)))
            advance(1)
    table, keep = pd.DataFrame(rows), goal.floors[PRECISION]
    kept = 1 + _gain(table.pop("relevance"), top["relevance"])
    eligible = (kept >= keep - ROUNDING) & table[aim.name].notna()
    for metric, share in floors.items():
        eligible &= metric.sign * _gain(table[metric.name], top[metric.name]) >= share - 1 - ROUNDING
    gains = aim.sign * _gain(table[aim.name], top[aim.name])
    best = int(np.lexsort((-kept, -gains.round(9).where(eligible, -np.inf)))[0])
    verdict = TOO_COSTLY if not eligible[best] else UNCERTAIN if gains[best] >= goal.min_gain else TRIVIAL
    chosen, row = cells[best], rows[best]
    named = wording.program(chosen, grid.numbers(chosen))
    opening = {
        UNCERTAIN: f"Try {named}",
        TRIVIAL: f"The gain is trivial even with the best setting that keeps the floors, {named}",
        TOO_COSTLY: f"No setting keeps {keep:.1%} of relevance{' and the floors' * bool(floors)}. "
        f"The nearest is {named}",
    }[verdict]
    lost = [
        f"{row[key]:,} get {what}"
        for key, what in (("short", "a short list"), ("no_list", "none"))
        if row[key]
    ]
    conclusion = (
        f"{opening}: {aim.label} goes from {top[aim.name]:.3g} to {row[aim.name]:.3g}, and the lists keep "
        f"{kept[best]:.1%} of the relevance of the plain top {settings.k}."
        + f" Of {len(read.users):,} users, {wording.listing(lost)}."
        * bool(lost),
        f"{wording.counted(len(cells), 'setting')} for {wording.counted(len(read.users), 'user')}. "
        f"{aim.heading}: {aim.meaning[0].lower()}{aim.meaning[1:]}. Relevance is "
        f"the ranker's own score, on the scale {settings.relevance}. Without a log, precision is not measured.",
        *["Some lists are not proved optimal, so their settings may do better."]
        * (not table["proved"].all()),
    )
    table.insert(list(table).index(aim.name) + 1, "relevance_kept", kept)
    with stage("Costs"):
        costs = solved(chosen).costs()
    return TradeOff(
        conclusion=conclusion,
        verdict=verdict,
        settings=chosen if verdict == UNCERTAIN else settings,
        chosen=chosen,
        results=table.assign(eligible=eligible, chosen=table.index == best),
        costs=costs,
        metric=aim.name,
        before=top[aim.name],
        keep=keep,
    )


def check(grid: Grid, *, has_candidates: bool, for_a_log: dict[str, object]) -> None:
    """Refuse what needs a log. `for_a_log` has each such argument, or None."""
    if not has_candidates:
        raise InputError("Give a log to tune on, or your own scored candidates (--candidates-file).")
    if given := [name for name, value in for_a_log.items() if value is not None]:
        raise InputError(f"{given[0]} needs a log. Give one, or leave it out.")
    if grid.cs is None:
        raise InputError(
            "Without a log, name what to sweep and its values, as in --sweep MaxPerGroup.limit=1,2,3 or "
            "--sweep Diversity.weight=0.5,1."
        )


def _gain(values: "pd.Series[float]", before: float) -> "pd.Series[float]":
    """The change over the size before, which is infinite from 0."""
    return ((values - before) / abs(before)).where(values != before, 0.0)
