"""What the budget, each rule and each term cost: the same setting with that one lifted."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from curiopt.reranking.plan import BUDGET
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.judged import JudgedCandidates, JudgedLists, mean
from curiopt.studies.evaluate.measures import Metric
from curiopt.studies.evaluate.variants import changes, estimates


def constraint_costs(
    candidates: JudgedCandidates, settings: Settings, metric: Metric, **solving: Any
) -> pd.DataFrame:
    """A row for each constraint and term, with the change that keeping it brings while all the others hold.

    `objective_change` is the mean over the users who have a list both ways, and for a term leaves out that term's
    own part. A list is changed if its items or their order are, lost if the user has one only without the
    constraint, and shortened if it is longer without. `metric` is given beside precision and fitness.
    """
    kept = candidates.solve(settings, **solving)
    rows = [
        _cost(name, kept, candidates.solve(without, **solving), metric)
        for name, without in lifted_constraints(settings) + lifted_terms(settings)
    ]
    return pd.DataFrame(rows, columns=list(_cost("", kept, kept, metric)))


def lifted_constraints(settings: Settings) -> list[tuple[str, Settings]]:
    """Each constraint's name, and the settings without that one."""
    found = [] if settings.c is None else [(BUDGET, replace(settings, c=None))]
    for place, rule in enumerate(settings.rules):
        found.append(
            (rule.name, replace(settings, rules=settings.rules[:place] + settings.rules[place + 1 :]))
        )
    return found


def lifted_terms(settings: Settings) -> list[tuple[str, Settings]]:
    """The same for each term. Terms of one name go together, as they do in the summary."""
    return [
        (name, replace(settings, terms=tuple(term for term in settings.terms if term.name != name)))
        for name in dict.fromkeys(term.name for term in settings.terms)
    ]


def _cost(name: str, kept: JudgedLists, free: JudgedLists, metric: Metric) -> dict[str, Any]:
    places = np.setxor1d(kept.rows * kept.k + kept.position, free.rows * kept.k + free.position)
    moved = kept.candidates.user[places // kept.k]
    own_part = kept.summary(name) if name in kept.result.summary else 0.0
    return {
        "constraint": name,
        "lists_changed": len(np.unique(moved)),
        "lists_lost": int(((kept.sizes == 0) & (free.sizes > 0)).sum()),
        "lists_shortened": int(((kept.sizes > 0) & (kept.sizes < free.sizes)).sum()),
        "objective_change": mean(kept.summary("objective") - own_part - free.summary("objective")),
        **estimates(
            changes(kept, free) | {f"{metric.name}_change": metric.of(kept) - metric.of(free)},
            kept.candidates.holdout.seed,
        ),
    }
