"""Every user's program: Eq. 6 of Zhao and Lee, the terms, and the rows of the rules within a list.

A row's source is the place of its rule among `Settings.list_rules` or, after those, of its term.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from curiopt.candidates import Candidates
from curiopt.errors import InputError
from curiopt.reranking.settings import Settings
from curiopt.rules.base import ListRule
from curiopt.rules.items import Pin
from curiopt.terms.base import Contribution
from curiopt_solvers.arrays import Floats, Ints
from curiopt_solvers.jit import kernel
from curiopt_solvers.program.batch import ProblemBatch, trusted_batch
from curiopt_solvers.program.building import Rows, with_constraint
from curiopt_solvers.program.packed import NO_ALLOWANCES, Packed

_NO_ROWS, _NO_LENGTHS = Rows(), np.empty(0, np.int64)


class Programs(NamedTuple):
    """The programs, and what each term added to them."""

    batch: ProblemBatch
    contributions: list[Contribution]


def build(candidates: Candidates, settings: Settings, lengths: Ints | None = None) -> Programs:
    """The programs as they are asked for, with every rule hard. `lengths` stands in for each user's k."""
    offsets, rows, rules = candidates.offsets, _NO_ROWS, settings.list_rules
    weights, stimulus, atp = _curiosity(candidates, settings)
    if lengths is None:
        lengths = _lengths(candidates, rules)
    c = math.inf if settings.c is None else settings.c
    merit, k, budgets = _equation_6(
        candidates.relevance, stimulus, float(settings.theta), offsets, lengths, settings.k, c, atp
    )
    values, contributions, names = merit, [], []
    try:
        for source, rule in enumerate(rules):
            names.append(rule.name)
            level = -1 if rule.priority is None else settings.priorities.index(rule.priority)
            own = (
                rule.constraints(candidates, k, rules)
                if type(rule) is Pin
                else rule.constraints(candidates, k)
            )
            for constraint in own:
                rows = with_constraint(rows, offsets, k, constraint, source, level)
        for source, term in enumerate(settings.terms, len(rules)):
            names.append(term.name)
            contributions.append(added := term.contribution(candidates, k))
            values, merit = values + added.values, merit + added.values if term.per_item else merit
            for constraint in added.penalties:
                rows = with_constraint(rows, offsets, k, constraint, source)
    except InputError as error:
        raise InputError(f"{names[-1]}: {error}") from None
    allowances = np.zeros((len(k), len(settings.priorities))) if settings.priorities else NO_ALLOWANCES
    packed = Packed(values, weights, offsets, k, budgets, merit, *rows, allowances)
    return Programs(
        trusted_batch(packed, names, _joined(contributions) if contributions else None), contributions
    )


def _lengths(candidates: Candidates, rules: tuple[ListRule, ...]) -> Ints:
    """How many candidates of each user no hard rule bars outright. Empty if no rule bars any."""
    excluded = None
    for rule in rules:
        if rule.priority is None and (barred := rule.excludes(candidates)) is not None:
            excluded = barred if excluded is None else excluded | barred
    return _NO_LENGTHS if excluded is None else candidates.totals(~excluded)


def _curiosity(candidates: Candidates, settings: Settings) -> tuple[Floats, Floats, Floats]:
    """Novelty, what theta weighs, and ATP. Zeros stand in for what is neither there nor needed."""
    novelty, atp = candidates.novelty, candidates.atp
    stimulus = candidates.curiousness if settings.objective == "curiousness" else novelty
    if novelty is not None and stimulus is not None and atp is not None:
        return novelty, stimulus, atp
    held = {"novelty": novelty, "curiousness": candidates.curiousness, "atp": atp}
    if lacking := [name for name in settings.curiosity_columns if held[name] is None]:
        found = ", ".join(map(str, candidates.columns.tables[0][0].names))
        raise InputError(
            f"candidates: no {lacking[0]} column. Found: {found}. Score them with a curiosity model, or set "
            f"{settings.without_curiosity()}."
        )
    zeros = np.zeros(len(candidates.item))
    return (
        zeros if novelty is None else novelty,
        zeros if stimulus is None else stimulus,
        candidates.per_user(0),
    )


@kernel
def _equation_6(
    relevance: Floats,
    stimulus: Floats,
    theta: float,
    offsets: Ints,
    lengths: Ints,
    k: int,
    c: float,
    atp: Floats,
) -> tuple[Floats, Ints, Floats]:
    """Each item's value, and each user's k and budget. `lengths`, if any, are the most items that a user can have."""
    values, counts, budgets = np.empty(len(relevance)), np.empty(len(atp), np.int64), np.empty(len(atp))
    for item in range(len(values)):
        values[item] = (1 - theta) * relevance[item] + theta * stimulus[item]
    for user in range(len(atp)):
        counts[user] = min(k, lengths[user] if len(lengths) else offsets[user + 1] - offsets[user])
        budgets[user] = c * counts[user] * atp[user] if c < math.inf else math.inf
    return values, counts, budgets


def _joined(contributions: list[Contribution]) -> Callable[[int], Floats] | None:
    """Side by side, several terms' vectors have the sum of their inner products."""
    sources = [added.vectors for added in contributions if added.vectors is not None]
    if len(sources) <= 1:
        return sources[0] if sources else None
    return lambda user: np.hstack([vectors(user) for vectors in sources])
