"""Named programs to compare solvers on: from the seeded families, or from users' scored candidates."""

import logging
import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from curiopt.data import arguments
from curiopt.data.tables import Table, as_frame
from curiopt.errors import InputError
from curiopt.studies.baselines import inputs
from curiopt_solvers import families
from curiopt_solvers.families.feeds import Mix
from curiopt_solvers.program.arrays import Floats, Ints, integer_vector
from curiopt_solvers.program.check import fits, objective_of, violation
from curiopt_solvers.program.problem import Problem

if TYPE_CHECKING:
    from curiopt.curiosity.model import CuriosityModel
    from curiopt.reranking.settings import Settings

SIZES, COUNT = (50, 500), 5


@dataclass(frozen=True, eq=False)
class Instance:
    """A program with a name, the family that it is reported under, and the best answer known so far.

    Parameters
    ----------
    name : str
        Unique within a comparison.
    problem : Problem
        The program.
    family : str, default "problems"
        The group that it is reported under.
    best_known : float, optional
        The best objective known.
    best_selection : array of int, optional
        The items that reach it. `with_best` sets both, after a recheck.
    candidates : pandas.DataFrame, optional
        In a user's instance, the user_id and item_id of each item of the program.
    relevance : array of float, optional
        For the greedy baselines, each item's value without the terms on the whole list. By default, its value.
    mix : tuple, optional
        For Steck's method, the `weight`, `shares` and `target` that a `Calibration` was made from.
    """

    name: str
    problem: Problem
    _: KW_ONLY
    family: str = "problems"
    best_known: float = math.nan
    best_selection: Ints | None = None
    candidates: pd.DataFrame | None = field(default=None, repr=False)
    relevance: Floats | None = field(default=None, repr=False)
    mix: Mix | None = field(default=None, repr=False)

    @property
    def best_magnitude(self) -> float:
        """The sum of the best known selection's magnitudes, which gaps are shares of."""
        if self.best_selection is None:
            return abs(self.best_known)
        return magnitude_of(self.problem, self.best_selection)

    def with_best(self, selection: ArrayLike) -> "Instance":
        """This instance with a selection, which must be feasible, as its best known answer."""
        items = integer_vector(selection, "best_selection")
        if broken := violation(self.problem, items):
            raise InputError(f"{self.name}: best_selection is infeasible: {broken}.")
        return replace(self, best_known=objective_of(self.problem, items), best_selection=items)


def magnitude_of(problem: Problem, selected: Ints) -> float:
    """What a gap is a share of, as in the recheck: the objective with every value taken as positive."""
    values, objective = problem.values[selected], objective_of(problem, selected)
    return max(objective + math.fsum(np.abs(values) - values), abs(objective))


def family_instances(
    names: str | Iterable[str] = families.NAMES,
    *,
    n: int | Iterable[int] = SIZES,
    k: int = 10,
    count: int = COUNT,
    seed: int = 0,
) -> list[Instance]:
    """`count` simulated instances of each named family at each size `n`. Every program is feasible.

    Six families have a budget alone, which binds: "uncorrelated", "weakly-correlated", "strongly-correlated" (with
    k fixed, subset sum), "wundt" (value is a Wundt curve of weight), "ties" and "barely-feasible". "rows", "order"
    and "allowance" have rules. "coverage", "calibration" and "diversity" have that term alone or, as in
    "diversity-rows", beside the rules of "rows".

    Parameters
    ----------
    names : str or iterable of str, optional
        By default, the six with a budget alone.
    n : int or iterable of int, default (50, 500)
        The number of items.
    k : int, default 10
        How many to pick.
    count : int, default 5
        Instances of each family and size.
    seed : int, default 0
        Of the simulation.

    Returns
    -------
    list of Instance

    Examples
    --------
    >>> [instance.name for instance in family_instances("wundt", n=[50, 70], count=1)]
    ['wundt-n50-k10-000', 'wundt-n70-k10-000']
    """
    sizes = list(dict.fromkeys(n)) if isinstance(n, Iterable) else [n]
    return [
        Instance(f"{label}-{number:03}", problem, family=label, relevance=relevance, mix=mix)
        for name in ([names] if isinstance(names, str) else dict.fromkeys(names))
        for size, label in ((size, f"{name}-n{size}-k{k}") for size in sizes)
        for number, (problem, relevance, mix) in enumerate(
            families.draw(name, n=size, k=k, count=count, seed=seed)
        )
    ]


def user_instances(
    scored: Table,
    settings: "Settings | None" = None,
    *,
    count: int | None = None,
    seed: int = 0,
    history: "CuriosityModel | Table | None" = None,
    shown: Table | None = None,
) -> list[Instance]:
    """The programs that `rerank` would solve for `count` random users whose budget binds, or for all such.

    A budget binds when the k most valuable candidates exceed it; without a budget, a user is taken when those
    break a rule. Under a term on the whole list, such as `Diversity`, every user who has a choice is taken.
    Instances are named by their user.

    Parameters
    ----------
    scored : table
        As `rerank` takes it.
    settings : Settings, optional
        The program, without rules across users.
    count : int, optional
        How many users to draw.
    seed : int, default 0
        Of the draw.
    history, shown
        As in `rerank`.

    Returns
    -------
    list of Instance
    """
    from curiopt.reranking.method import WORK_LIMIT, Method
    from curiopt.reranking.plan import make_plan
    from curiopt.reranking.rerank import prepared
    from curiopt.reranking.settings import Settings

    scored, settings = as_frame(scored, "scored"), settings or Settings()
    check_rules(settings)
    candidates = prepared(scored, settings, shown, history)
    plan = make_plan(candidates, settings, Method.of("auto", None, WORK_LIMIT, None), solve=False)
    batch, user_ids, rows = plan.programs(), candidates.users.ids, candidates.rows
    inputs_of = inputs.of_users(plan, batch)
    wanted = len(batch) if count is None else arguments.count(count, "count", least=1)
    family = f"n{np.diff(batch.offsets).max(initial=0)}-k{settings.k}-theta{settings.theta:g}"
    binding, tried, pairs = {}, 0, scored[["user_id", "item_id"]]
    what = "no rule binds" if settings.c is None else "the budget does not bind"
    random = np.random.default_rng(arguments.count(seed, "seed", most=math.inf))
    for user in random.permutation(len(batch)).tolist():
        tried += 1
        if _binds(problem := batch[user]):
            own = pairs.iloc[rows[batch.offsets[user] : batch.offsets[user + 1]]]
            read = inputs_of(user)
            relevance = read.relevance if read.baselines else None
            binding[user] = Instance(
                f"user-{user_ids[user]}",
                problem,
                family=family,
                candidates=own,
                relevance=relevance,
                mix=read.mix,
            )
        if len(binding) == wanted:
            break
    if not binding:
        raise InputError(
            f"For each of the {len(batch):,} users {what}, so there is nothing to compare on. "
            "Lower c, add a rule or a term, or use more candidates than k."
        )
    logging.getLogger("curiopt").info(
        f"Instances: {len(binding):,} of {len(batch):,} users. Passed over {tried - len(binding):,} of the "
        f"{tried:,} drawn, for whom {what}."
    )
    return [binding[user] for user in sorted(binding)]


def check_rules(settings: "Settings") -> None:
    """Refuse rules across users: they join all users' programs into one, which no instance can hold."""
    if shared := [rule.name for rule in settings.rules if rule.shared]:
        raise InputError(
            f"compare solves users one by one, but {', '.join(shared)} spans all users. Leave it out."
        )


def _binds(problem: Problem) -> bool:
    if not 0 < problem.k < problem.n:
        return False
    if problem.penalties or problem.vectors is not None or problem.discount is not None:
        return True
    best = np.lexsort((problem.weights, -problem.values))[: problem.k]
    if problem.budget < math.inf:
        return not fits(problem.weights[best], problem.budget)
    return violation(problem, best) is not None
