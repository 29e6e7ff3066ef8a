"""Lists of several kinds for the same users, side by side with paired intervals."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from curiopt.metrics.bootstrap import intervals
from curiopt.metrics.per_user import Floats
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.holdout import Holdout
from curiopt.studies.evaluate.judged import JudgedCandidates, JudgedLists, MarkedLists, control, mean, plain
from curiopt.studies.evaluate.measures import NOVELTY_FITNESS, PRECISION
from curiopt.studies.evaluate.sources import propose_baseline

BASELINES = ("popularity", "replay")
RELEVANCE, RULES_ONLY, RERANKED = "relevance", "rules only", "reranked"


@dataclass(frozen=True, eq=False)
class Variant:
    """One model's lists under one ranking, and the lists that they are a change from."""

    model: str
    ranking: str
    lists: JudgedLists
    before: JudgedLists | None = None


def controls_of(
    model: str, candidates: JudgedCandidates, settings: Settings, **solving: Any
) -> list[Variant]:
    """A model by relevance, and then under the rules if there are any."""
    top = Variant(model, RELEVANCE, candidates.solve(plain(settings), **solving))
    if not settings.rules:
        return [top]
    return [top, Variant(model, RULES_ONLY, candidates.solve(control(settings), **solving), top.lists)]


def variants_of(
    model: str, candidates: JudgedCandidates, settings: Settings, **solving: Any
) -> list[Variant]:
    """The controls, and then the model reranked: each a step from the last."""
    controls = controls_of(model, candidates, settings, **solving)
    return [*controls, Variant(model, RERANKED, candidates.solve(settings, **solving), controls[-1].lists)]


def baselines(
    holdout: Holdout, settings: Settings, *, exclude_seen: bool, beside: Iterable[str]
) -> list[Variant]:
    """Popularity and replay by relevance, unless they are among the models that they would stand `beside`."""
    top, variants = plain(settings), []
    for name in (name for name in BASELINES if name not in beside):
        proposal = propose_baseline(holdout, name, top.candidates, exclude_seen=exclude_seen)
        variants.append(
            Variant(name, RELEVANCE, JudgedCandidates(proposal.holdout, proposal.candidates, top).solve(top))
        )
    return variants


def side_by_side(variants: list[Variant], *, seed: int) -> pd.DataFrame:
    """A row for each variant. Popularity and replay, by relevance, must be among them."""
    tops = {a.model: a.lists for a in variants if a.model in BASELINES and a.ranking == RELEVANCE}
    rows = []
    for variant in variants:
        lists = variant.lists
        values = {"precision": lists.precision, "novelty_fitness": lists.novelty_fitness}
        values |= changes(lists, variant.before)
        values |= {f"precision_over_{name}": lists.precision - tops[name].precision for name in BASELINES}
        rows.append(
            {"model": variant.model, "ranking": variant.ranking, **lists.means(), **estimates(values, seed)}
        )
    return pd.DataFrame(rows)


def relaxed_apart(variants: list[Variant]) -> pd.DataFrame:
    """Each reranked variant before and after, for users whose budget held, was relaxed, or who got no list."""
    rows = []
    for variant in variants:
        if variant.ranking == RERANKED and variant.before is not None:
            relaxed, listed = variant.lists.summary("relaxed", False), variant.lists.sizes > 0
            groups = {"as set": listed & ~relaxed, "relaxed": listed & relaxed, "no list": ~listed}
            for budget, group in groups.items():
                means = {
                    f"{metric.name}{when}": mean(metric.of(lists)[group])
                    for metric in (PRECISION, NOVELTY_FITNESS)
                    for when, lists in (("_before", variant.before), ("", variant.lists))
                }
                rows.append({"model": variant.model, "budget": budget, "users": int(group.sum()), **means})
    return pd.DataFrame(rows)


def changes(after: MarkedLists, before: MarkedLists | None) -> dict[str, Floats]:
    """Each user's change in the two metrics that a verdict rests on."""
    return {
        f"{metric.name}_change": metric.of(after) - (np.nan if before is None else metric.of(before))
        for metric in (PRECISION, NOVELTY_FITNESS)
    }


def estimates(values: Mapping[str, Floats], seed: int) -> dict[str, float]:
    """The mean of each named value over users, and its 95% interval as NAME_low and NAME_high."""
    table = intervals(np.column_stack(list(values.values())), seed=seed)
    return {
        f"{name}{end}": figure
        for name, row in zip(values, table.tolist(), strict=True)
        for end, figure in zip(("", "_low", "_high"), row, strict=True)
    }


def all_lists(named: Mapping[tuple[str, str], MarkedLists]) -> pd.DataFrame:
    """The lists of each model and ranking in one table."""
    parts = {names: lists.table() for names, lists in named.items()}
    return (
        pd.concat(parts, names=["model", "ranking", "row"])
        .reset_index(["model", "ranking"])
        .reset_index(drop=True)
    )
