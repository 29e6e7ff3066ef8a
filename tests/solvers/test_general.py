"""The traps of the general solvers. What every solver owes is in the contract suite."""

import itertools
import math
import subprocess
import sys
import tempfile
from importlib.util import find_spec

import numpy as np
import pytest

import curiopt
from curiopt_solvers import families
from curiopt_solvers.backends.cbc import Cbc
from curiopt_solvers.backends.cpsat import CpSat
from curiopt_solvers.backends.cuts import cover_cut
from curiopt_solvers.backends.cvxpy import Cvxpy, relaxation
from curiopt_solvers.backends.formulation import formulate
from curiopt_solvers.backends.general import GeneralSolver, Outcome
from curiopt_solvers.backends.presolve import items_within, possible_items
from curiopt_solvers.dispatch.registry import resolve
from curiopt_solvers.errors import SolverError
from curiopt_solvers.program.check import violation
from curiopt_solvers.program.constraints import GroupCap, Row
from curiopt_solvers.program.problem import Problem
from tests.solvers import mixes

needs_ortools = pytest.mark.skipif(not find_spec("ortools"), reason="needs OR-Tools")


@pytest.fixture(params=["cbc", "highs", "cvxpy", pytest.param("cpsat", marks=needs_ortools)])
def solver(request):
    return resolve(request.param)


def awkward(seed):
    """A small program with near-ties, outliers and limits within a hair of a selection's sum."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 9))
    k = int(rng.integers(1, n + 1))

    def numbers():
        kinds = [
            rng.normal(size=n),
            rng.integers(1, 4, n) / 10 + rng.integers(-1, 2, n) * rng.choice([0, 1e-8, 1e-10, 1e-13]),
            4 + rng.random(n) / 10,
            rng.random(n) * 10.0 ** rng.integers(-6, 10, n) * rng.choice([-1, 1], n),
        ]
        return kinds[rng.integers(len(kinds))] * rng.choice([1, 1e-6, 1e9])

    def near_a_sum(coefficients):
        return math.fsum(rng.permutation(coefficients)[:k]) * (1 + rng.choice([0, 1e-9, -1e-9, 0.05]))

    weights, other = numbers(), numbers()
    rules = {"rows": [Row(other, lower=near_a_sum(other))], "caps": [GroupCap([0, 1], 1)], "banned": [n - 1]}
    rules = {name: rule for name, rule in rules.items() if rng.random() < 0.25}
    return Problem(numbers(), weights, k, near_a_sum(weights), **rules)


def selections(problem):
    return [np.array(items) for items in itertools.combinations(range(problem.n), problem.k)]


def feasible(problem):
    return [items for items in selections(problem) if violation(problem, items) is None]


def worth(problem, items):
    return math.fsum(problem.values[items])


def test_normalising_and_cutting_lose_no_feasible_selection():
    cuts = 0
    for problem in map(awkward, range(300)):
        system, kept = formulate([problem], 1.0), feasible(problem)
        for sums in (system.matrix.toarray()[:, items].sum(axis=1) for items in kept):
            assert ((system.lower <= sums) & (sums <= system.upper)).all()
        for broken in [items for items in selections(problem) if violation(problem, items)][:3]:
            cut, limit = cover_cut(problem, broken)
            assert cut[broken].sum() > limit
            assert all(cut[items].sum() <= limit for items in kept)
            cuts += 1
    assert cuts > 300


def test_leaving_out_outliers_keeps_the_optimum():
    for problem in map(awkward, range(300)):
        if kept := feasible(problem):
            best, possible = max(kept, key=lambda items: worth(problem, items)), possible_items(problem)
            assert all(possible[items].all() for items in kept)
            assert items_within(problem, possible, worth(problem, best), worth(problem, best))[best].all()


@pytest.mark.parametrize(
    "rules",
    [
        {"rows": [Row([1, 0, 0, 0, 0], upper=0)]},
        {"order": [curiopt.RankCap([0], 0, ranks=[1])]},
        {"allowances": [curiopt.Allowance([GroupCap([0], 0)], 0.5)]},
    ],
)
def test_a_value_of_a_billion_that_cannot_be_chosen_hides_nothing(solver, rules):
    solution = curiopt.solve(
        Problem([1e9, 0.9, 0.1, 0.5, 0.3], [0, 2, 0, 0, 0], 1, 1, **rules), solver=solver
    )
    assert (solution.status, solution.objective, solution.bound) == ("optimal", 0.5, 0.5)


def test_outliers_that_presolve_cannot_remove_leave_a_true_bound_and_no_proof(solver):
    # Item 0 needs item 1, which cancels it, and the two may not be together.
    rules = {"rows": [Row([1, -1, 0, 0, 0], upper=0)], "caps": [GroupCap([0, 1], 1)]}
    problem = Problem([1e9 + 5, -1e9, 0.1, 0.5, 0.3], [0] * 5, 2, None, **rules)
    solution = curiopt.solve(problem, solver=solver)
    assert solution.bound >= 0.8
    assert solution.status == "feasible"


@pytest.mark.parametrize("kinds", ["order", "soft", "penalties", "pairs", "order soft penalties pairs"])
def test_every_kind_against_enumeration(solver, kinds):
    statuses = set()
    for seed in range(10):
        problem = mixes.mix(seed, most=7, **dict.fromkeys(kinds.split(), True))
        solution = curiopt.solve(problem, solver=solver)
        mixes.check_proof(problem, solution, 1e-6)
        statuses.add(solution.status)
    assert "optimal" in statuses


@pytest.mark.skipif(not find_spec("pyscipopt"), reason="needs SCIP")
def test_scip_gets_the_cost_of_pairs_as_a_quadratic():
    scip = Cvxpy(backend="scip")
    assert scip.quadratic
    for seed in range(8):
        problem = mixes.mix(seed, pairs=True, penalties=True, most=7)
        mixes.check_proof(problem, curiopt.solve(problem, solver=scip), 1e-6)


def test_the_relaxation_bounds_programs_of_every_kind():
    for seed in range(12):
        problem = mixes.mix(seed, order=True, soft=True, penalties=True, pairs=True, most=6)
        if (best := mixes.optimum(problem)) is not None:
            assert relaxation(problem).bound >= best - 1e-12


def test_a_best_selection_that_is_worth_nothing_beats_a_loss(solver):
    for problem in (Problem([-1, 0], [0, 1], 1, 1), Problem([-9, -1, 0, 0, -9], [0, 0, 1, 1, 0], 2, 2)):
        assert worth(problem, solver.solve(problem, None).selected) == 0


def test_awkward_programs_match_brute_force(solver):
    for problem in map(awkward, range(40)):
        answer, kept = solver.solve(problem, None), feasible(problem)
        assert answer.proved
        assert (answer.selected is None) == (not kept)
        if kept:
            shortfall = max(worth(problem, items) for items in kept) - worth(problem, answer.selected)
            assert shortfall <= 1e-6 * np.abs(problem.values[answer.selected]).sum()


@pytest.mark.parametrize("excess", [1e-8, 1e-11])
def test_countless_ties_a_hair_over_budget(solver, excess):
    problem = Problem([10] * 40 + [1, 1], [0.5 + excess] * 40 + [0.1, 0.2], k=2, budget=1)
    answer = solver.solve(problem, None)
    assert (answer.proved, worth(problem, answer.selected)) == (True, 11)


@pytest.mark.parametrize(("value", "weight"), [(-1e12, 0.1), (1e12, 1e12)])
def test_one_outlier_does_not_hide_the_differences_among_the_rest(solver, value, weight):
    problem = Problem([1.0, 1.003, 1.001, 1.002, value], [0.1, 0.6, 0.2, 0.5, weight], k=2, budget=0.85)
    assert list(solver.solve(problem, None).selected) == [1, 2]


def test_a_time_limit_gives_no_proof_and_a_true_bound(solver):
    # Even weights cannot fill an odd budget, and no branching finds that out in time.
    weights = 2.0 * np.random.default_rng(0).integers(10**5, 10**6, 300)
    budget = weights[:20].sum() + 1
    problem = Problem(weights + np.linspace(0, 0.5, 300), weights, k=20, budget=budget)
    answer = solver.solve(problem, 0.1)
    assert not answer.proved
    assert worth(problem, np.arange(20)) <= answer.bound < math.inf
    assert answer.selected is None or violation(problem, answer.selected) is None


def test_a_back_end_that_never_fits_gives_neither_a_selection_nor_a_proof():
    class Stubborn(GeneralSolver):
        def run(self, system, deadline):
            return Outcome(np.array([1.0, 1.0, 0.0]), finished=True)

    answer = Stubborn().solve(Problem([5, 4, 1], [0.9, 0.3, 0.1], k=2, budget=1.0), None)
    assert (answer.selected, answer.proved, answer.bound) == (None, False, 9)


def test_cbc_works_in_a_temporary_folder_with_a_space(tmp_path, monkeypatch):
    (tmp_path / "a b").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "a b"))
    assert list(Cbc().solve(Problem([5, 4, 1], [0.9, 0.3, 0.1], 2, 1.0), None).selected) == [0, 2]
    assert not list((tmp_path / "a b").iterdir())


def test_cbc_survives_a_program_that_only_bound_tightening_shows_infeasible():
    rows = [Row([1, -1, 1, 1, 0], upper=-0.5)]
    answer = Cbc().solve(Problem([0] * 5, [0.309, 0.716, 1, -0.904, 0], 2, 0.32, rows=rows), None)
    assert (answer.selected, answer.proved) == (None, True)


def test_the_relaxation_is_the_least_lagrangian_bound():
    for problem in families.generate("wundt", n=12, k=4, count=5):

        def dual(price, problem=problem):
            return np.sort(problem.values - price * problem.weights)[-4:].sum() + price * problem.budget

        relaxed = relaxation(problem)
        assert relaxed.bound == pytest.approx(dual(relaxed.multiplier))
        assert relaxed.bound == pytest.approx(problem.values @ relaxed.y)
        assert relaxed.bound >= max(worth(problem, items) for items in feasible(problem))
        assert Cvxpy().solve(problem, None).multiplier == relaxed.multiplier > 0


def test_cvxpy_takes_another_back_end_and_names_those_installed():
    assert list(Cvxpy(backend="scipy").solve(Problem([5, 4, 1], [9, 3, 1], 2, 10), 5).selected) == [0, 2]
    with pytest.raises(SolverError, match=r"Installed: .*SCIPY"):
        Cvxpy(backend="nonesuch")


def test_missing_ortools_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ortools.sat.python.cp_model", None)
    with pytest.raises(SolverError, match=r"curiopt\[cpsat\]"):
        CpSat()


@needs_ortools
@pytest.mark.parametrize("order", ["cpsat cvxpy highs", "cvxpy highs cpsat"])
def test_the_three_copies_of_highs_share_a_process_and_print_nothing(order):
    script = (
        "import sys; from curiopt_solvers.program.problem import Problem\n"
        "from curiopt_solvers.dispatch.registry import resolve\n"
        "for name in sys.argv[1:]:\n"
        "    print(resolve(name).solve(Problem([5, 4, 1], [9, 3, 1], 2, 10), None).selected)"
    )
    ended = subprocess.run([sys.executable, "-c", script, *order.split()], capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("[0 2]\n" * 3, "")


@pytest.mark.parametrize("options", [{"mip_rel_gap": 0.5}, {"highs_options": {"mip_rel_gap": 0.5}}])
def test_cvxpy_claims_no_proof_under_options_of_the_user(options):
    (problem,) = families.generate("weakly-correlated", count=1)
    solution, best = curiopt.solve(problem, solver=Cvxpy(options=options)), curiopt.solve(problem).objective
    assert solution.status == "feasible" and solution.objective <= best <= solution.bound
