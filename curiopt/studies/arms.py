"""Lists of several kinds for the same users, side by side with paired intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from curiopt.metrics.bootstrap import intervals
from curiopt.metrics.per_user import Floats
from curiopt.reranking.settings import Settings
from curiopt.studies.pool import Outcome, Pool, control, mean, plain

BASELINES = ("popularity", "replay")
RELEVANCE, RULES_ONLY, RERANKED = "relevance", "rules only", "reranked"


@dataclass(frozen=True, eq=False)
class Arm:
    """One model's lists under one ranking, and the lists that they are a change from."""

    model: str
    ranking: str
    outcome: Outcome
    before: Outcome | None = None


def arms_of(model: str, pool: Pool, settings: Settings, **solving: Any) -> list[Arm]:
    """A model by relevance, then under the rules if there are any, then reranked: each a step from the last."""
    arms = [Arm(model, RELEVANCE, pool.solve(plain(settings), **solving))]
    if settings.rules:
        arms.append(Arm(model, RULES_ONLY, pool.solve(control(settings), **solving), arms[-1].outcome))
    return [*arms, Arm(model, RERANKED, pool.solve(settings, **solving), arms[-1].outcome)]


def side_by_side(arms: list[Arm], *, seed: int) -> pd.DataFrame:
    """A row for each arm. Popularity and replay, by relevance, must be among them."""
    baselines = {a.model: a.outcome for a in arms if a.model in BASELINES and a.ranking == RELEVANCE}
    rows = []
    for arm in arms:
        outcome = arm.outcome
        values = {"precision": outcome.precision, "novelty_fitness": outcome.novelty_fitness}
        values |= changes(outcome, arm.before)
        values |= {
            f"precision_over_{name}": outcome.precision - baselines[name].precision for name in BASELINES
        }
        rows.append(
            {"model": arm.model, "ranking": arm.ranking, **outcome.means(), **estimates(values, seed)}
        )
    return pd.DataFrame(rows)


def relaxed_apart(arms: list[Arm]) -> pd.DataFrame:
    """Each reranked arm before and after, for users whose budget held, was relaxed, or who got no list."""
    rows = []
    for arm in arms:
        if arm.ranking == RERANKED and arm.before is not None:
            relaxed, listed = arm.outcome.summary("relaxed", False), arm.outcome.sizes > 0
            groups = {"as set": listed & ~relaxed, "relaxed": listed & relaxed, "no list": ~listed}
            for budget, group in groups.items():
                means = {
                    f"{metric}{when}": mean(getattr(outcome, metric)[group])
                    for metric in ("precision", "novelty_fitness")
                    for when, outcome in (("_before", arm.before), ("", arm.outcome))
                }
                rows.append({"model": arm.model, "budget": budget, "users": int(group.sum()), **means})
    return pd.DataFrame(rows)


def changes(after: Outcome, before: Outcome | None) -> dict[str, Floats]:
    """Each user's change in the two metrics that a verdict rests on."""
    return {
        f"{metric}_change": getattr(after, metric) - (np.nan if before is None else getattr(before, metric))
        for metric in ("precision", "novelty_fitness")
    }


def estimates(values: Mapping[str, Floats], seed: int) -> dict[str, float]:
    """The mean of each named value over users, and its 95% interval as NAME_low and NAME_high."""
    table = intervals(np.column_stack(list(values.values())), seed=seed)
    return {
        f"{name}{end}": figure
        for name, row in zip(values, table.tolist(), strict=True)
        for end, figure in zip(("", "_low", "_high"), row, strict=True)
    }


def all_lists(arms: list[Arm]) -> pd.DataFrame:
    """Every arm's lists in one table."""
    parts = {(arm.model, arm.ranking): arm.outcome.lists() for arm in arms}
    return (
        pd.concat(parts, names=["model", "ranking", "row"])
        .reset_index(["model", "ranking"])
        .reset_index(drop=True)
    )
