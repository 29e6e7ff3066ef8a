"""The door: bad programs, solvers of one's own, refusals and the recheck."""

import math

import numpy as np
import pytest

import curiopt
from curiopt import (
    Allowance,
    Answer,
    GroupCap,
    Kind,
    Penalty,
    Problem,
    ProblemBatch,
    ProblemError,
    RankCap,
    Row,
)

PLAIN = {"values": [5, 4, 3, 1], "weights": [0.9, 0.5, 0.4, 0.2], "k": 2, "budget": 1.0}
SPACED = RankCap([1, 2], 1, window=2, name="spaced")


class Lightest:
    name = "mine"

    def solve(self, problem, time_limit):
        return Answer(np.argsort(problem.weights)[: problem.k])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": [5, 4, math.nan, 1]}, r"values\[2\] is nan"),
        ({"weights": [0, math.inf, 0, 0]}, r"weights\[1\] is inf"),
        ({"weights": [1, 2]}, "values has 4 entries, but weights has 2"),
        ({"values": [[1, 2], [3, 4]]}, "one-dimensional"),
        ({"values": list("abcd")}, "must hold numbers"),
        ({"k": -1}, "k is .* Give a whole number"),
        ({"k": 1.5}, "k is .* Give a whole number"),
        ({"budget": math.nan}, "budget must be a number"),
        ({"pinned": [4]}, "pinned: index 4 is outside"),
        ({"banned": [True, False, True, False]}, "list of integers"),
        ({"rows": [Row([1, 1], upper=1, name="minutes")]}, "minutes: 2 coefficients for 4 items"),
    ],
)
def test_a_bad_program_is_named(change, message):
    with pytest.raises(ProblemError, match=message):
        Problem(**PLAIN | change)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "best"}, "Choose from: auto, exact"),
        ({"time_limit": 0}, "positive"),
        ({"solver": 3}, "a name"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        curiopt.solve(Problem(**PLAIN), **options)
    with pytest.raises(ValueError, match=message):
        curiopt.solve_batch([Problem(**PLAIN)], **options)


def test_a_program_does_not_follow_the_arrays_it_was_made_from():
    values = np.array(PLAIN["values"], dtype=float)
    problem = Problem(**PLAIN | {"values": values})
    values[:] = math.nan
    assert curiopt.solve(problem).objective == 7


@pytest.mark.parametrize("solver", [Lightest(), Lightest, lambda problem: [3, 2]])
def test_a_solver_of_ones_own_is_never_called_optimal_without_a_bound(solver):
    solution = curiopt.solve(Problem(**PLAIN), solver=solver)
    assert (solution.status, solution.selected.tolist(), solution.objective) == ("feasible", [2, 3], 4)
    assert solution.bound == math.inf


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([0, 1], "over the budget"),
        ([2], "1 items, not 2"),
        ([2, 2], "an item twice"),
        ([-1, 2], "outside"),
        ([False, True, True, False], "indices"),
        (Answer([1, 2], bound=3.0), "below its objective"),
    ],
)
def test_nothing_infeasible_leaves(answer, message):
    with pytest.raises(ValueError, match=message):
        curiopt.solve(Problem(**PLAIN), solver=lambda problem: answer)


@pytest.mark.parametrize(
    ("solver", "rules", "message"),
    [
        (Lightest(), {"banned": [3]}, "mine does not support pins and bans"),
        (Lightest(), {"caps": [GroupCap([1, 2], 1, name="artist")]}, r"group caps \(artist\)"),
        (Lightest(), {"rows": [Row([1, 1, 1, 1], upper=9.5, name="minutes")]}, r"linear rows \(minutes\)"),
        (Lightest(), {"allowances": [Allowance([GroupCap([1], 0, name="ads")], 1)]}, r"give way \(ads\)"),
        (Lightest(), {"penalties": [Penalty([1, 1, 0, 0], 1, 0.5, name="genre")]}, r"penalties \(genre\)"),
        (Lightest(), {"order": [SPACED]}, r"rules on order \(spaced\)"),
        (Lightest(), {"vectors": np.eye(4)}, r"a cost of pairs \(.*Diversity\)"),
        (Lightest(), {"discount": "log"}, "a discount"),
    ],
)
def test_a_solver_refuses_what_it_does_not_declare(solver, rules, message):
    with pytest.raises(ValueError, match=message):
        curiopt.solve(Problem(**PLAIN, **rules), solver=solver)
    with pytest.raises(ValueError, match=message):
        curiopt.solve_batch([Problem(**PLAIN), Problem(**PLAIN, **rules)], solver=solver)


def test_declaring_a_rule_does_not_excuse_breaking_it():
    careless = Lightest()
    careless.supports = {Kind.FIXED}
    with pytest.raises(ValueError, match="it breaks banned"):
        curiopt.solve(Problem(**PLAIN, banned=[3]), solver=careless)


@pytest.mark.parametrize(
    ("row", "solver", "selected"),
    [
        (Row([1, 1, 1, 1], upper=2), "exact", [1, 2]),
        (Row([0, 0, 0, 1], lower=1), "exact", [1, 3]),
        (Row([1, 0, 0.5, 0], upper=0.2), "exact", [1, 3]),
    ],
)
def test_auto_says_which_solver_proved_the_answer(row, solver, selected):
    problem = Problem(**PLAIN, rows=[row])
    for solution in (curiopt.solve(problem), curiopt.solve_batch([problem])[0]):
        assert (solution.status, solution.solver, solution.selected.tolist()) == ("optimal", solver, selected)


def test_a_packed_batch_is_the_same_as_its_programs():
    batch = ProblemBatch(
        [3, 2, 1, 5, 4], [2, 1, 0, 2, 1], offsets=[0, 3, 3, 5], k=[1, 1, 2], budgets=[1, 1, 3]
    )
    for result in (curiopt.solve_batch(batch), curiopt.solve_batch(list(batch))):
        assert result.status.tolist() == ["optimal", "infeasible", "optimal"]
        assert [selected.tolist() for selected in result.selected] == [[1], [], [0, 1]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"offsets": [0, 3]}, "offsets must rise"),
        ({"k": [1, 1, 1]}, "one for each"),
        ({"budgets": math.nan}, "nan"),
    ],
)
def test_a_bad_batch_is_named(change, message):
    with pytest.raises(ProblemError, match=message):
        ProblemBatch(
            **{"values": [1, 2], "weights": [1, 2], "offsets": [0, 1, 2], "k": 1, "budgets": 1} | change
        )
