"""What a greedy reranker reads of a program, and each one at the trade-off that the program's term has.

A `Diversity` of weight w adds ``2 w / (k - 1)`` times the sum of the pairs' distances, which is max-sum's objective.
MMR and DPP weigh their own measure of similarity by w against relevance. A `Calibration` of weight w costs
``w k`` times a divergence, so Steck's method weighs its own divergence by that.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from curiopt.studies.baselines import greedy
from curiopt.studies.baselines.greedy import Positions
from curiopt_solvers.families.feeds import Mix
from curiopt_solvers.program.arrays import Floats
from curiopt_solvers.program.batch import ProblemBatch

if TYPE_CHECKING:
    from curiopt.reranking.plan import Plan

FOR_DIVERSITY, FOR_CALIBRATION = ("mmr", "max-sum", "dpp"), ("steck",)
NAMES = FOR_DIVERSITY + FOR_CALIBRATION


class Inputs(NamedTuple):
    """`relevance` is each item's value without the terms on the whole list. `vectors` are as in `Problem`."""

    k: int
    relevance: Floats
    vectors: Floats | None
    mix: Mix | None

    @property
    def baselines(self) -> tuple[str, ...]:
        """Those whose term the program has."""
        return FOR_DIVERSITY * (self.vectors is not None) + FOR_CALIBRATION * (self.mix is not None)

    def pick(self, baseline: str) -> Positions:
        """The list of one of `baselines`, in its order."""
        k, relevance = self.k, self.relevance
        if k == 0:
            return np.empty(0, np.intp)
        if baseline in FOR_CALIBRATION:
            assert self.mix is not None
            weight, shares, target = self.mix
            return greedy.calibrated(relevance, shares, target, k, calibration=_share(weight * k))
        assert self.vectors is not None
        # The longest vector is taken for a unit vector. Another is shorter where it has tags that no other item has.
        squared = float((self.vectors**2).sum(axis=1).max(initial=0.0))
        units = self.vectors / np.sqrt(squared or 1.0)
        if baseline == "max-sum":
            return greedy.max_sum(relevance, units, k, weight=2 * squared, normalise=False)
        method = greedy.mmr if baseline == "mmr" else greedy.dpp
        return method(relevance, units, k, diversity=_share(squared * (k - 1)), normalise=False)


def of_users(plan: "Plan", batch: ProblemBatch) -> Callable[[int], Inputs]:
    """Gives each user's inputs. Of several `Calibration` terms, Steck's method is given the first."""
    mix_of = _mixes(plan)

    def inputs(user: int) -> Inputs:
        program = batch._programs[user]
        return Inputs(program.k, program.values, program.vectors, mix_of(user))

    return inputs


def _mixes(plan: "Plan") -> Callable[[int], Mix | None]:
    # Only here, so that a comparison on families loads no reranker.
    from curiopt.candidates.columns import memberships
    from curiopt.terms import Calibration

    term = next((term for term in plan.settings.terms if isinstance(term, Calibration) and term.weight), None)
    if term is None:
        return lambda user: None
    candidates, weight = plan.candidates, term.weight
    owners, groups = memberships(candidates.columns.groups(term.column, term.separator))
    starts = owners.searchsorted(candidates.offsets)
    wanted, parts = term.target_shares(candidates, groups, starts)[0], 1 / np.bincount(owners)[owners]

    def mix(user: int) -> Mix:
        """A last group, which holds no candidate, has the target's share in the groups that none is in."""
        own = starts[user] + np.flatnonzero(wanted[starts[user] : starts[user + 1]])
        _, firsts, local = np.unique(groups.numbers[own], return_index=True, return_inverse=True)
        first, last = candidates.offsets[user : user + 2]
        shares, target = np.zeros((last - first, len(firsts) + 1)), wanted[own[firsts]]
        shares[owners[own] - first, local] = parts[own]
        return Mix(weight, shares, np.append(target, max(1 - target.sum(), 0.0)))

    return mix


def _share(odds: float) -> float:
    return odds / (1 + odds)
