"""Solvers side by side on the same programs: a raw row for each solve."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from importlib.util import find_spec

import pandas as pd

from curiopt.data import progress
from curiopt.data.arguments import count
from curiopt.data.atomic import PathLike
from curiopt.data.log import Events
from curiopt.errors import InputError
from curiopt.models.protocol import Recommender
from curiopt.studies.baselines.inputs import NAMES as BASELINES
from curiopt.studies.compare.baselines import baseline_rows, check_baseline, takes
from curiopt.studies.compare.instances import Instance
from curiopt.studies.compare.instances_file import read_instances
from curiopt.studies.compare.process import SolverProcess
from curiopt.studies.compare.recommender import recommender_rows
from curiopt.studies.compare.rows import judged, solver_row
from curiopt_solvers.dispatch.protocol import SolverLike
from curiopt_solvers.dispatch.registry import BUILT_IN
from curiopt_solvers.program.arrays import real_number
from curiopt_solvers.program.problem import Problem

Solvers = SolverLike | Iterable[SolverLike] | Mapping[str, SolverLike]

LONGEST_LIMIT = 1e6


def compare(
    instances: PathLike | Iterable[Instance | Problem],
    solvers: Solvers | None = None,
    *,
    time_limit: float = 5.0,
    repeats: int = 1,
    warm_up_limit: float = 30.0,
    recommender: Recommender | None = None,
    events: Events | None = None,
) -> pd.DataFrame:
    """Solve every instance with every solver, `repeats` times, and return a row for each solve.

    Solvers take turns, each in a process of its own. `seconds` is one call of `solve`, timed there after
    a warm-up on other programs; `warm_up_seconds` holds that and the imports. `gap` is
    ``(best_known - objective) / sum(|values|)`` over the best known selection, where `best_known` is the best
    rechecked answer of any solver or of the file.

    Besides the statuses of `solve`, a row can be "crashed", "overran" (later than 1.2 times the limit plus
    0.1 s), "invalid" (a broken constraint, or a claim that another answer refutes) or "unsupported".
    A baseline's list that breaks a constraint is "unconstrained": it has the program's objective, and no gap.
    `note` says why.

    Parameters
    ----------
    instances : path, or iterable of Instance or Problem
        An instances file, or the programs themselves.
    solvers : iterable or mapping, optional
        Whatever `solve` takes, or ``"module:name"`` for a solver in the current folder. A mapping's keys are the
        labels. "mmr", "max-sum", "dpp" and "steck" are greedy baselines, which get rows for the programs that have
        their term. By default, every installed solver, and each baseline that has such a program.
    time_limit : float, default 5
        Seconds for each solve.
    repeats : int, default 1
        Solves of each instance.
    warm_up_limit : float, default 30
        Seconds for each of your own solver's first calls, which may compile.
    recommender : recommender, optional
        A model, such as the co-factorization, that gets rows too. It takes the k of each user's candidates that
        it scores highest; where those break the budget or a rule, the row is "unconstrained" and has no gap. Its
        `warm_up_seconds` is its training.
    events : table, optional
        The log to train `recommender` on.

    Returns
    -------
    pandas.DataFrame
        docs/comparing-solvers.md defines the columns.

    References
    ----------
    Carbonell and Goldstein, "The Use of MMR, Diversity-Based Reranking for Reordering Documents and Producing
    Summaries", SIGIR 1998. Borodin, Lee and Ye, "Max-Sum Diversification, Monotone Submodular Functions and Dynamic
    Updates", PODS 2012. Chen, Zhang and Zhou, "Fast Greedy MAP Inference for Determinantal Point Process to Improve
    Recommendation Diversity", NeurIPS 2018. Steck, "Calibrated Recommendations", RecSys 2018.
    """
    programs = _as_instances(instances)
    check_limits(time_limit, warm_up_limit)
    repeats = count(repeats, "repeats", least=1)
    problems = [instance.problem for instance in programs]
    labelled = check_solvers(solvers)
    if solvers is None:
        labelled |= {name: name for name in BASELINES if any(takes(name, each) for each in programs)}
    baselines = {
        label: name for label, name in labelled.items() if isinstance(name, str) and name in BASELINES
    }
    for name in baselines.values():
        check_baseline(name, programs)
    if (recommender is None) != (events is None):
        raise InputError("give both a recommender and the events to train it on, or neither.")
    ranked = []
    if recommender is not None and events is not None:
        _refuse_repeats([*labelled, _label(recommender)], "solvers")
        ranked = recommender_rows(_label(recommender), recommender, events, programs, time_limit)
    rows = []
    for label, solver in labelled.items():
        if label in baselines:
            rows += baseline_rows(label, baselines[label], programs, time_limit, repeats)
            continue
        process = SolverProcess(label, solver, warm_up_limit)
        try:
            with progress.stage(label, repeats * len(programs)) as advance:
                for repeat in range(1, repeats + 1):
                    for instance, run in zip(programs, process.run(problems, time_limit), strict=True):
                        labels = {"solver": label, "run": repeat, "warm_up_seconds": process.warm_up_seconds}
                        rows.append(solver_row(instance, run, time_limit) | labels)
                        advance(1)
        finally:
            process.stop()
    return judged(pd.DataFrame(rows + ranked), programs)


def check_solvers(solvers: Solvers | None) -> dict[str, SolverLike]:
    """The solvers by label. One that is misnamed or cannot be loaded is refused before any long work."""
    labelled = _labelled(solvers)
    for label, solver in labelled.items():
        if isinstance(solver, str) and ":" not in solver:
            if solver not in ("auto", *BUILT_IN, *BASELINES):
                known = ", ".join([*BUILT_IN, *BASELINES])
                raise InputError(
                    f"no solver named {solver!r}. Choose from auto, {known}, or give module:name."
                )
            if solver != "cpsat" or find_spec("ortools"):
                continue
        process = SolverProcess(label, solver, warm_up_limit=0)
        try:
            process.start()
        finally:
            process.stop()
    return labelled


def _labelled(solvers: Solvers | None) -> dict[str, SolverLike]:
    if solvers is None:
        return {name: name for name in BUILT_IN if name != "cpsat" or find_spec("ortools")}
    if isinstance(solvers, Mapping):
        pairs = [(str(label), solver) for label, solver in solvers.items()]
    else:
        listed = [solvers] if isinstance(solvers, str) or not isinstance(solvers, Iterable) else solvers
        pairs = [(_label(solver), solver) for solver in listed]
    if not pairs:
        raise InputError("solvers is empty; name at least one.")
    _refuse_repeats([label for label, _ in pairs], "solvers")
    return dict(pairs)


def _label(solver: object) -> str:
    names = (solver, getattr(solver, "name", None), getattr(solver, "__name__", None), type(solver).__name__)
    return next(name for name in names if isinstance(name, str))


def _refuse_repeats(names: list[str], what: str) -> None:
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"{times} {what} are named {name!r}; give each a name of its own.")


def _as_instances(given: PathLike | Iterable[Instance | Problem]) -> list[Instance]:
    if isinstance(given, str | os.PathLike):
        given = read_instances(given)
    instances = []
    for number, entry in enumerate([given] if isinstance(given, Instance | Problem) else given):
        if not isinstance(entry, Instance | Problem):
            raise InputError(
                f"instances[{number}] is a {type(entry).__name__}, not an Instance or a Problem."
            )
        instances.append(entry if isinstance(entry, Instance) else Instance(f"problem-{number:03}", entry))
    if not instances:
        raise InputError("instances is empty; there is nothing to compare on.")
    _refuse_repeats([instance.name for instance in instances], "instances")
    return instances


def check_limits(time_limit: float, warm_up_limit: float) -> None:
    """Refuse a limit under which a solver could hang the run."""
    for name, seconds in (("time_limit", time_limit), ("warm_up_limit", warm_up_limit)):
        if not 0 < real_number(seconds, name) <= LONGEST_LIMIT:
            raise InputError(f"{name} is {seconds}; give seconds above 0 and at most {LONGEST_LIMIT:,.0f}.")
