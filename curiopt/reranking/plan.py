"""Serving every user: the core's outcomes, and what they say in the names of the rules.

The core decides each program, as `solvers/core/policy/server.hpp` describes, and its own methods also solve it.
A solver that is written in Python is then given the program as decided.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from curiopt.candidates import Candidates
from curiopt.data.caching import cached
from curiopt.data.progress import Advance
from curiopt.errors import InputError
from curiopt.reranking.method import Method
from curiopt.reranking.program import engine_for
from curiopt.reranking.settings import Settings
from curiopt_solvers import _core
from curiopt_solvers.dispatch.answers import Claim, ask
from curiopt_solvers.dispatch.protocol import CompiledSolver, Solver
from curiopt_solvers.dispatch.threads import in_chunks
from curiopt_solvers.errors import InvalidSourceError
from curiopt_solvers.program.arrays import Bools, Ints
from curiopt_solvers.program.batch import ProblemBatch
from curiopt_solvers.program.solution import FEASIBLE, INFEASIBLE, UNKNOWN, Columns

BUDGET, NO_CANDIDATES = "ATP budget", "no candidates"


class Plan:
    """Each user's outcome, without the rules across users."""

    outcomes: list[_core.Outcome]

    def __init__(self, candidates: Candidates, settings: Settings, method: Method) -> None:
        self.candidates, self.settings, self.method = candidates, settings, method
        self.engine = engine_for(candidates, settings)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.candidates, self.settings, self.method, self.outcomes

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Plan.__init__(self, *state[:3])
        self.outcomes = state[3]

    def with_outcomes(self, outcomes: list[_core.Outcome]) -> "Plan":
        """The same programs with other outcomes."""
        plan = object.__new__(Plan)
        plan.candidates, plan.settings, plan.method = self.candidates, self.settings, self.method
        plan.engine, plan.outcomes = self.engine, outcomes
        return plan

    def serve(self, first: int, last: int, run: _core.Limits, *, solve: bool = True) -> list[_core.Outcome]:
        """Some users' outcomes. Without `solve`, their lists are any that keep their programs."""
        solver = self.method.solver
        try:
            if isinstance(solver, CompiledSolver) or not solve:
                return self.engine.serve(first, last, getattr(solver, "method", None) if solve else None, run)
            decided = self.engine.serve(first, last, None, run)
            return [self._served_by(solver, user, own, run) for user, own in enumerate(decided, first)]
        except InvalidSourceError as error:
            raise InputError(f"{self.settings.sources[error.args[1]]}: {error.args[0]}.") from None

    @cached
    def columns(self) -> Columns:
        """The outcomes as arrays."""
        return Columns(self.outcomes)

    @cached
    def positions(self) -> Ints:
        """Where the listed items lie among the candidates."""
        return self.columns.positions(self.candidates.offsets)

    def programs(self, users: Ints | None = None) -> ProblemBatch:
        """The programs of these users, or of all, as they were decided."""
        own = np.arange(len(self.outcomes)) if users is None else users
        programs = self.engine.programs(own.tolist(), [self.outcomes[user] for user in own.tolist()])
        return ProblemBatch._of(
            programs, np.append(0, self.candidates.sizes[own].cumsum()), self.settings.sources
        )

    def conflict(self, user: int) -> str:
        """What keeps a user from having any list, if that is known."""
        outcome, rules = self.outcomes[user], self.settings.list_rules
        if outcome.status != INFEASIBLE:
            return ""
        if outcome.length == 0:
            own = slice(*self.candidates.offsets[user : user + 2])
            return "; ".join(name for name, barred in self.bans.items() if barred[own].any()) or NO_CANDIDATES
        return "; ".join([rules[source].name for source in outcome.conflict] + [BUDGET] * outcome.over_budget)

    def violations(self, user: int) -> dict[str, float]:
        """The total excess or shortfall of each rule that gave way for a user."""
        amounts = self.outcomes[user].amounts
        return {
            name: amount for name, amount in _by_name(self.settings.list_rules, amounts).items() if amount
        }

    def term_parts(self, user: int) -> dict[str, float]:
        """What each term adds to a user's objective."""
        settings, amounts = self.settings, self.outcomes[user].amounts
        return _by_name(
            settings.terms, amounts[len(settings.list_rules) :] or [math.nan] * len(settings.terms)
        )

    def raise_if_asked(self) -> None:
        """Under ``on_infeasible="raise"``, name a user who can have no list."""
        if self.settings.on_infeasible != "raise":
            return
        lost = [user for user, own in enumerate(self.outcomes) if own.status == INFEASIBLE and own.length]
        ruled, ids = [user for user in lost if not self.outcomes[user].over_budget], self.candidates.users.ids
        if ruled:
            raise InputError(
                f"No list keeps the rules for {len(ruled):,} of {len(ids):,} users. For user {ids[ruled[0]]} the "
                f"conflict is: {self.conflict(ruled[0])}. Loosen a rule, or choose another on_infeasible."
            )
        if lost:
            first = self.outcomes[lost[0]]
            raise InputError(
                f"No list fits the budget for {len(lost):,} of {len(ids):,} users. User {ids[lost[0]]} has "
                f"{first.budget:.6g} and needs {first.least:.6g}. Raise c, or choose another on_infeasible."
            )

    @cached
    def bans(self) -> dict[str, Bools]:
        """The positions that each hard rule bars outright."""
        barred = (
            (rule.name, rule.excludes(self.candidates))
            for rule in self.settings.list_rules
            if rule.priority is None
        )
        return {name: own for name, own in barred if own is not None}

    def _served_by(
        self, solver: Solver, user: int, decided: _core.Outcome, run: _core.Limits
    ) -> _core.Outcome:
        if decided.status == INFEASIBLE:
            return decided
        seconds, outcome, claim = decided.seconds, decided, None
        # If the exact search could not tell whether anything must give way, this solver may find that nothing must.
        for outcome in (self.engine.asked(user), decided) if decided.ran_out else (decided,):
            claim = self._ask(solver, user, outcome, seconds, run)
            seconds += claim.seconds
            if claim.selected is not None or decided.status == UNKNOWN:
                break
        assert claim is not None
        items, bound = claim.selected, claim.bound
        if items is None:
            # A proof that there is no list is of the program as asked for, or contradicts the list in hand.
            outcome, bound = decided, bound if bound > -math.inf else math.inf
            items = decided.items if decided.status <= FEASIBLE else None
        (adopted,) = self.engine.adopt([user], [outcome], items, [bound], False)
        return adopted.annotated(claim.multiplier, seconds - outcome.seconds)

    def _ask(
        self, solver: Solver, user: int, outcome: _core.Outcome, spent: float, run: _core.Limits
    ) -> Claim:
        programs, offsets = self.engine.programs([user], [outcome]), self.candidates.offsets[user : user + 2]
        problem = ProblemBatch._of(programs, offsets - offsets[0], self.settings.sources)[0]
        return ask(solver, problem, self.method.limits.seconds - spent, run)


def make_plan(
    candidates: Candidates,
    settings: Settings,
    method: Method,
    advance: Advance | None = None,
    *,
    solve: bool = True,
) -> Plan:
    """Every user's list. Without `solve`, only what each user's program is."""
    plan, run = Plan(candidates, settings, method), method.limits.for_a_run()

    def task(first: int, last: int) -> list[_core.Outcome]:
        outcomes = plan.serve(first, last, run, solve=solve)
        if advance is not None:
            advance(last - first)
        return outcomes

    plan.outcomes = in_chunks(task, len(candidates.offsets) - 1, method.threads, run.cancel)
    plan.raise_if_asked()
    return plan


def describe_violations(amounts: dict[str, float]) -> str:
    """One user's violations, as the summary gives them."""
    return "; ".join(f"{name} by {amount:.6g}" for name, amount in amounts.items())


def _by_name(parts: Sequence[Any], amounts: list[float]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for part, amount in zip(parts, amounts, strict=False):
        totals[part.name] = totals.get(part.name, 0.0) + amount
    return totals
