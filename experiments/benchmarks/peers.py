"""CBC, HiGHS and CP-SAT on a `Problem`, timed on solving alone.

The program is written out here, apart from curiopt's own back ends, so the objectives are an independent check.
Each peer gets one thread, zero gap and its defaults otherwise, with presolve on and with it off. Times are CPU
seconds. CBC's is that of its process, less that of a process which reads the same file and stops.
"""

import math
import resource
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import highspy
import numpy as np
import pulp
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from curiopt import Kind, Problem

LIMIT = 10.0
# Every setting runs on this many programs. One that then has taken `SLOWER` times as long as the best is dropped.
TRIAL, SLOWER = 6, 2.0
SCALE = 10**9


class Model(NamedTuple):
    """Maximise ``values @ x`` with ``lower <= matrix @ x <= upper``. The first `binaries` are 0 or 1."""

    values: np.ndarray
    matrix: sparse.csr_array
    lower: np.ndarray
    upper: np.ndarray
    binaries: int
    most: np.ndarray


def model_of(problem):
    """A variable for each item, for each penalty's excess and, where order matters, for each item at each rank."""
    n, k, rows = problem.n, problem.k, []
    ordered = bool(problem.kinds & {Kind.ORDER, Kind.DISCOUNT})
    binaries = n + n * k * ordered

    def add(columns, coefficients, lower, upper):
        rows.append((np.asarray(columns), np.broadcast_to(coefficients, len(columns)), lower, upper))

    add(range(n), 1.0, k, k)
    if problem.budget < math.inf:
        add(range(n), problem.weights, -math.inf, problem.budget)
    at = np.arange(n, binaries).reshape(n, -1) if ordered else None
    for row in problem.as_rows():
        items = row.coefficients.nonzero()[0]
        columns = items[:, None] if row.ranks is None else at[items][:, row.ranks[row.ranks <= k] - 1]
        add(columns.ravel(), row.coefficients[items].repeat(columns.shape[1]), row.lower, row.upper)
    if ordered:
        for item in range(n):
            add([item, *at[item]], [-1.0] + [1.0] * k, 0, 0)
        for rank in range(k):
            add(at[:, rank], 1.0, 1, 1)
        for cap in problem.order:
            others = np.setdiff1d(np.arange(n), cap.members)
            for ranks in cap.rank_sets(k):
                # Every rank is filled, so a cap is also a floor on the others: whichever has fewer terms.
                if len(others) < len(cap.members):
                    add(at[others][:, ranks - 1].ravel(), 1.0, len(ranks) - cap.limit, math.inf)
                else:
                    add(at[cap.members][:, ranks - 1].ravel(), 1.0, -math.inf, cap.limit)
    for column, penalty in enumerate(problem.penalties, binaries):
        items = penalty.coefficients.nonzero()[0]
        add([*items, column], [*penalty.coefficients[items], -1.0], -math.inf, penalty.limit)
    columns, coefficients, lower, upper = zip(*rows, strict=True)
    values = np.concatenate([problem.values, np.zeros(binaries - n), [-p.weight for p in problem.penalties]])
    if problem.discount is not None:
        values[:binaries] = np.append(np.zeros(n), np.outer(problem.values, problem.discount))
    starts = np.cumsum([0, *map(len, columns)])
    matrix = sparse.csr_array(
        (np.concatenate(coefficients), np.concatenate(columns), starts), (len(rows), len(values))
    )
    return Model(
        values,
        matrix,
        np.array(lower),
        np.array(upper),
        binaries,
        np.where(np.arange(len(values)) < binaries, 1, k),
    )


def highs(model, presolve):
    rows, whole = (
        LinearConstraint(model.matrix.tocsc(), model.lower, model.upper),
        np.arange(len(model.values)) < model.binaries,
    )
    options = {
        "mip_rel_gap": 0,
        "presolve": presolve,
        "time_limit": LIMIT,
        "mip_heuristic_run_feasibility_jump": presolve,
    }
    with warnings.catch_warnings(action="ignore"):
        started = time.process_time()
        found = milp(
            -model.values, constraints=rows, integrality=whole, bounds=Bounds(0, model.most), options=options
        )
    return time.process_time() - started, -found.fun if found.status == 0 else math.nan


def cpsat(model, presolve):
    from ortools.sat.python import cp_model

    # An excess is counted in millionths, unless its row is whole.
    peer, solver, matrix = cp_model.CpModel(), cp_model.CpSolver(), model.matrix
    whole = (matrix.data == np.rint(matrix.data)).all() or all(
        (row.data == np.rint(row.data)).all() and float(upper).is_integer()
        for row, upper in zip(
            map(matrix.__getitem__, ([r] for r in range(matrix.shape[0]))), model.upper, strict=True
        )
        if row.indices.max(initial=0) >= model.binaries
    )
    units = np.where(np.arange(len(model.values)) < model.binaries, 1, 1 if whole else 1e-6)
    for most, unit in zip(model.most, units, strict=True):
        peer.proto.variables.add().domain.extend((0, round(most / unit)))
    for number, (lower, upper) in enumerate(zip(model.lower, model.upper, strict=True)):
        own, row = slice(*matrix.indptr[number : number + 2]), peer.proto.constraints.add().linear
        coefficients = matrix.data[own] * units[matrix.indices[own]]
        scale = 1 if (coefficients == np.rint(coefficients)).all() else SCALE
        row.vars.extend(matrix.indices[own].tolist())
        row.coeffs.extend(np.floor(coefficients * scale + 1e-6).astype(np.int64).tolist())
        row.domain.extend(
            (math.ceil(max(lower * scale, -(2.0**60))), math.floor(min(upper * scale, 2.0**60)))
        )
    peer.proto.objective.vars.extend(range(len(units)))
    peer.proto.objective.coeffs.extend(np.rint(-model.values * units * SCALE).astype(np.int64).tolist())
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, LIMIT
    solver.parameters.cp_model_presolve = presolve
    if not presolve:
        solver.parameters.symmetry_level = solver.parameters.cp_model_probing_level = 0
    started = time.process_time()
    status = solver.solve(peer)
    return (
        time.process_time() - started,
        -solver.objective_value / SCALE if status == cp_model.OPTIMAL else math.nan,
    )


def cbc(model, presolve):
    writer, count = highspy.Highs(), len(model.values)
    writer.silent()
    writer.addVars(count, np.zeros(count), model.most)
    writer.changeColsCost(count, np.arange(count), -model.values)
    writer.changeColsIntegrality(model.binaries, np.arange(model.binaries), np.ones(model.binaries, np.uint8))
    matrix = model.matrix
    writer.addRows(
        matrix.shape[0], model.lower, model.upper, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
    )
    switch = "on" if presolve else "off"
    solving = f"-ratio 0 -allow 0 -increment 0 -preprocess {switch} -presolve {switch} -sec {LIMIT}"
    solving += " -solve -solution out"
    with tempfile.TemporaryDirectory() as folder:
        writer.writeModel(f"{folder}/program.mps")
        reading, whole = (_process_seconds(folder, words.split()) for words in ("-quit", solving))
        verdict = Path(folder, "out").read_text().partition("\n")[0] if Path(folder, "out").exists() else ""
    return max(whole - reading, 0), -float(verdict.split()[-1]) if verdict.startswith("Optimal") else math.nan


def _process_seconds(folder, words):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([pulp.PULP_CBC_CMD.pulp_cbc_path, "program.mps", *words], cwd=folder, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def fastest(problems, trial=TRIAL):
    """The name of the setting with the least total time, and its seconds and objective on each program."""
    runs = {(peer, presolve): [] for peer in (cpsat, highs, cbc) for presolve in (False, True)}
    for peer, presolve in runs:
        peer(model_of(Problem([3, 2, 1], [2, 1, 0], 2, 2)), presolve)
    for number, problem in enumerate(problems):
        model = model_of(problem)
        for (peer, presolve), results in runs.items():
            results.append(peer(model, presolve))
        totals = {setting: sum(seconds for seconds, _ in results) for setting, results in runs.items()}
        if number + 1 >= trial or max(totals.values()) > LIMIT:
            runs = {
                setting: runs[setting] for setting in runs if totals[setting] <= SLOWER * min(totals.values())
            }
    (peer, presolve), results = min(runs.items(), key=lambda run: totals[run[0]])
    return f"{peer.__name__}, presolve {'on' if presolve else 'off'}", *np.array(results).T
