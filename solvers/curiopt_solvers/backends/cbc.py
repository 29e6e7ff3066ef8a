"""The integer program written out in PuLP, and solved by CBC."""

import math
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pulp

from curiopt_solvers.backends.general import FEASIBILITY_TOLERANCE, GeneralSolver, Outcome, seconds_until
from curiopt_solvers.backends.interrupts import exiting_on_sigterm, interruptible
from curiopt_solvers.backends.sparse import System
from curiopt_solvers.errors import SolverError

# Without `increment 0`, CBC skips improvements of less than 1e-5.
SETTINGS = {
    "ratioGap": 0,
    "allowableGap": 0,
    "increment": 0,
    "primalTolerance": FEASIBILITY_TOLERANCE,
    "dualTolerance": FEASIBILITY_TOLERANCE,
    "integerTolerance": FEASIBILITY_TOLERANCE,
    "timeMode": "elapsed",
}
# CBC looks at the clock only between phases. This long after its limit it is stopped.
GRACE_SECONDS = 1.0
# Three weeks: the longest wait that every system's timers can express.
LONGEST_SECONDS = 2e6
_SENSES = {"<=": pulp.LpConstraintLE, ">=": pulp.LpConstraintGE, "=": pulp.LpConstraintEQ}


def _model(system: System) -> Any:
    """The system as a `pulp.LpProblem`. Variables are named by index, so no two can collide."""
    model = pulp.LpProblem("top_k", pulp.LpMaximize)
    x = [
        model.add_variable(f"x{j}", 0, most, pulp.LpInteger if integral else pulp.LpContinuous)
        for j, (most, integral) in enumerate(zip(system.most.tolist(), system.integral, strict=True))
    ]
    model += pulp.LpAffineExpression(zip(x, system.values.tolist(), strict=True))
    for _, columns, coefficients, sense, limit in system.lines():
        terms = pulp.LpAffineExpression(zip((x[j] for j in columns), coefficients, strict=True))
        model += pulp.LpConstraint(terms, _SENSES[sense], rhs=limit)
    return model


class Cbc(GeneralSolver):
    """Branch and cut in a child process, at zero gap. A `cbc` on PATH is preferred to PuLP's own.

    The executable is started here rather than by PuLP, which cannot stop it, splits its paths at spaces,
    and reports a run that hit its time limit as optimal.
    """

    name = "cbc"

    def __init__(self) -> None:
        executable = shutil.which("cbc") or shutil.which(pulp.PULP_CBC_CMD.pulp_cbc_path)
        if executable is None:
            raise SolverError("solver 'cbc' found no CBC executable. Install CBC and put `cbc` on PATH.")
        self.executable = str(Path(executable).absolute())

    def run(self, system: System, deadline: float) -> Outcome:
        with exiting_on_sigterm(), tempfile.TemporaryDirectory(prefix="curiopt-") as name:
            folder = Path(name)
            _model(system).writeMPS(str(folder / "program.mps"))
            log = self._execute(folder, deadline)
            if log is None:
                return Outcome(None, finished=False)
            verdict, *columns = (folder / "solution.txt").read_text().splitlines()
        if verdict.startswith(("Infeasible", "Integer infeasible")):
            # CBC can also say so when time runs out before its search begins.
            return Outcome(None, finished=seconds_until(deadline) > 0)
        if "no integer solution" in verdict or not verdict.startswith(("Optimal", "Stopped")):
            return Outcome(None, finished=False, bound=_bound(log))
        x = np.zeros(len(system.values))
        for column in columns:
            *_, variable, value, _reduced_cost = column.split()
            x[int(variable[1:])] = float(value)
        if verdict.startswith("Optimal"):
            return Outcome(x, finished=True, bound=float(system.values @ x))
        return Outcome(x, finished=False, bound=_bound(log))

    def _execute(self, folder: Path, deadline: float) -> str | None:
        """Run CBC on the folder's program and return its log, or None if it had to be stopped."""
        # Preprocessing calls some tight but feasible programs infeasible. Without it, CBC 2.10 crashes on
        # some that really are, so it is the second resort.
        for preprocess in ("off", "on"):
            seconds = min(seconds_until(deadline), LONGEST_SECONDS)
            settings = {**SETTINGS, "preprocess": preprocess, "seconds": seconds}
            flags = [word for key, value in settings.items() for word in (f"-{key}", str(value))]
            command = [self.executable, "program.mps", "-max", *flags, "-solve", "-solution", "solution.txt"]
            try:
                code, log = _run_child(command, folder, seconds + GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                return None
            except OSError as error:
                raise SolverError(f"CBC does not start ({error}). Put a working `cbc` on PATH.") from None
            if code == 0 and (folder / "solution.txt").exists():
                return log
        raise SolverError(f"CBC ended with exit code {code} and no answer. Try solver 'highs'.")


def _run_child(command: list[str], folder: Path, seconds: float) -> tuple[int, str]:
    """The exit code and the output. However the wait ends, the child does not outlive it."""
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as child:
        try:
            log, _ = interruptible(lambda: child.communicate(timeout=seconds), child.kill)
        finally:
            child.kill()
    return child.returncode, log


def _bound(log: str) -> float:
    """The bound of a search that was cut short, rounded up in the last digit that CBC printed."""
    found = re.search(r"^Upper bound:\s+(-?\d+\.(\d+))$", log, re.MULTILINE)
    return float(found[1]) + 10.0 ** -len(found[2]) if found else math.inf
