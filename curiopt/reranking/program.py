"""Every user's program: Eq. 6 of Zhao and Lee, and what the rules and terms add to it at each length of list.

The core writes the programs. A row's source is the place of its rule among `Settings.list_rules` or, after those,
of its term.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.constraints import Constraint, Embedding
from curiopt.errors import InputError
from curiopt.reranking.settings import Settings
from curiopt.rules.base import ListRule
from curiopt.terms.base import Term
from curiopt_solvers import _core
from curiopt_solvers.program.arrays import Bools, Floats, Ints

_ON_INFEASIBLE = {"relax": 0, "drop_budget": 1, "skip": 2, "raise": 2}


class _Part(NamedTuple):
    """One rule or term, as the core reads it."""

    constraints: tuple[Constraint, ...]
    level: int = -1
    any_length: bool = False
    values: Floats | None = None
    per_item: bool = False
    embedding: Embedding | None = None


def engine_for(candidates: Candidates, settings: Settings) -> _core.Engine:
    """What serves these candidates. It asks the rules and terms for their rows as it needs them."""
    stimulus = candidates.curiousness if settings.objective == "curiousness" else candidates.novelty
    for name in settings.curiosity_columns:
        if getattr(candidates, name) is None:
            found = ", ".join(map(str, candidates.columns.tables[0][0].names))
            raise InputError(
                f"candidates: no {name} column. Found: {found}. Score them with a curiosity model, or set "
                f"{settings.without_curiosity()}."
            )
    policy = (
        settings.k, settings.theta, math.inf if settings.c is None else settings.c, settings.slack,
        _ON_INFEASIBLE[settings.on_infeasible], settings.on_conflict == "shorten", len(settings.priorities),
        len(settings.list_rules), len(settings.terms),
    )  # fmt: skip
    parts = _Parts(candidates, settings)
    parts.at(settings.k)  # Here, since each thread would otherwise make them for all users.
    return _core.Engine(
        candidates.offsets, candidates.relevance, stimulus, candidates.novelty, candidates.atp, parts.usable,
        settings.rank_weights, policy, parts.at,
    )  # fmt: skip


class _Parts:
    """The rules' and terms' rows for lists cut to any length. What does not depend on the length is made once."""

    def __init__(self, candidates: Candidates, settings: Settings) -> None:
        self._candidates, self._settings, self._made = candidates, settings, dict[int, list[_Part]]()
        barred = candidates_barred(candidates, settings)
        self.usable = None if barred is None else candidates.totals(~barred)
        if barred is not None:
            self._candidates = replace(candidates, barred=barred)

    def at(self, length: int) -> list[_Part]:
        if (parts := self._made.get(length)) is not None:
            return parts
        candidates, settings, parts = self._candidates, self._settings, []
        full = self._made.get(settings.k)
        k = np.minimum(candidates.sizes if self.usable is None else self.usable, length)
        try:
            for rule in settings.list_rules:
                kept = full is not None and full[len(parts)].any_length
                parts.append(full[len(parts)] if full and kept else self._of_rule(rule, k))
            for term in settings.terms:
                parts.append(self._of_term(term, k))
        except InputError as error:
            raise InputError(f"{settings.sources[len(parts)]}: {error}") from None
        self._made[length] = parts
        return parts

    def _of_rule(self, rule: ListRule, k: Ints) -> _Part:
        candidates, settings = self._candidates, self._settings
        level = -1 if rule.priority is None else settings.priorities.index(rule.priority)
        constraints = tuple(rule.constraints_beside(settings.list_rules, candidates, k))
        return _Part(constraints, level, not rule.depends_on_length(candidates))

    def _of_term(self, term: Term, k: Ints) -> _Part:
        values, penalties, vectors = term.contribution(self._candidates, k)
        embedding = _stacked(vectors, self._candidates) if callable(vectors) else vectors
        return _Part(tuple(penalties), -1, False, values, term.per_item, embedding)


def candidates_barred(candidates: Candidates, settings: Settings) -> Bools | None:
    """The candidates that a hard rule bars outright, if any does."""
    excluded = None
    for rule in settings.list_rules:
        try:
            if rule.priority is None and (barred := rule.excludes(candidates)) is not None:
                excluded = barred if excluded is None else excluded | barred
        except InputError as error:
            raise InputError(f"{rule.name}: {error}") from None
    return excluded


def _stacked(vectors: Callable[[int], Floats], candidates: Candidates) -> Embedding:
    """Each user's vectors in one matrix, as wide as the widest."""
    own = [np.asarray(vectors(user), np.float64) for user in range(len(candidates.sizes))]
    if [each.shape[:-1] for each in own] != [(size,) for size in candidates.sizes.tolist()]:
        raise InputError("its vectors must have a row for each of the user's candidates.")
    matrix = np.zeros((len(candidates.item), max((each.shape[1] for each in own), default=0)))
    for first, each in zip(candidates.offsets.tolist(), own, strict=False):
        matrix[first : first + len(each), : each.shape[1]] = each
    return Embedding(candidates.per_user(1), matrix, np.arange(len(matrix)))
