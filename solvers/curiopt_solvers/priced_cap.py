"""One cap that overlaps the others, such as "at most seven past items", paid for instead of enforced.

At a price p for each member chosen, the kernel's optimum without the cap, plus p times its limit, bounds the
program. A selection that then has exactly the limit meets that bound. The count can also jump past the limit as
p rises, and then nothing is proved.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from curiopt_solvers.compiled import CompiledSolver
from curiopt_solvers.packed import pack_one
from curiopt_solvers.problem import Problem
from curiopt_solvers.solution import OPTIMAL_GAP, Answer

# The kernel's bound is good to this share of the priced values, which a large price makes larger than the real ones.
ROUNDING = 0.2 * OPTIMAL_GAP


def priced_answers(problem: Problem, kernel: CompiledSolver, time_limit: float | None) -> Iterator[Answer]:
    """Answers with the widest cap priced. Each bound holds for the program, but a selection may break it."""
    cap = max(problem.caps, key=lambda cap: len(cap.members))
    packed = pack_one(replace(problem, caps=tuple(other for other in problem.caps if other is not cap)))
    member = cap.as_row(problem.n).coefficients
    # The value and the excess over the limit of the closest selection on each side.
    over, under, price = (math.nan, math.inf), (math.nan, -math.inf), 0.0
    share = None if time_limit is None else time_limit / (problem.k + 2)
    # The best selection within the cap is offered again with each later bound, which it may meet.
    kept = None
    while True:
        answer = kernel.solve_packed(packed._replace(values=problem.values - price * member), share)
        if answer.selected is None or answer.bound is None:
            yield answer
            return
        selected = np.asarray(answer.selected)
        found = math.fsum(problem.values[selected]), member[selected].sum() - cap.limit
        if math.isinf(under[1]) or under[1] < found[1] <= 0:
            kept = selected
        yield Answer(kept, bound=answer.bound + price * (cap.limit + ROUNDING * problem.k))
        if not under[1] < found[1] < over[1]:
            return
        over, under = (found, under) if found[1] > 0 else (over, found)
        if math.isinf(over[1]):
            return
        if math.isinf(under[1]):
            # At this price no gain in value pays for one more member.
            price = (problem.k + 1) * float(np.ptp(problem.values))
        else:
            price = max(0.0, (over[0] - under[0]) / (over[1] - under[1]))
