"""Running one solver in a child process that is stopped, and started afresh, whenever the solver fails."""

import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress

import cloudpickle
import numpy as np

from curiopt.errors import CurioptWarning, InputError
from curiopt.studies.compare.worker import Run, forward
from curiopt_solvers import families
from curiopt_solvers.dispatch.protocol import SolverLike
from curiopt_solvers.dispatch.registry import BUILT_IN
from curiopt_solvers.program.constraints import GroupCap, Kind, Row
from curiopt_solvers.program.problem import Problem

# For imports on a slow machine.
PATIENCE_SECONDS = 600.0
# Programs are sent in runs of about this many items, so that short solves follow each other on a warm core.
ITEMS_PER_REQUEST = 200_000
_SERVE = "from curiopt.studies.compare.worker import serve; serve()"
_GONE = object()
_WARMING = {
    Kind.ORDER: "order",
    Kind.ALLOWANCES: "allowance",
    Kind.PENALTIES: "coverage-rows",
    Kind.PAIRS: "diversity-rows",
}


class SolverProcess:
    """One solver's child process. It starts on first use; call `stop` when done."""

    def __init__(self, label: str, solver: SolverLike, warm_up_limit: float) -> None:
        self.label = label
        self.warm_up_seconds = math.nan
        built_in = isinstance(solver, str) and solver in ("auto", *BUILT_IN)
        self._warm_up_limit = PATIENCE_SECONDS if built_in else warm_up_limit
        self._warms_up = True
        self._child: subprocess.Popen[bytes] | None = None
        try:
            self._solver = cloudpickle.dumps(solver)
        except (TypeError, ValueError, pickle.PicklingError) as error:
            raise InputError(
                f"solver {label!r} cannot be sent to another process ({error}). Give it as 'module:name'."
            ) from None

    def start(self) -> None:
        """Start the process and load the solver, or say why that cannot be done."""
        # With -P, no file in the current folder can stand in for a library.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,
        )
        self._replies: queue.SimpleQueue[object] = queue.SimpleQueue()
        threading.Thread(target=_collect, args=(self._child, self._replies), daemon=True).start()
        self._send(self._solver)
        failure = self._receive(PATIENCE_SECONDS)
        if failure is not None:
            self.stop()
            reason = failure.note if isinstance(failure, Run) else failure
            raise InputError(f"solver {self.label!r} cannot be loaded: {reason}")

    def stop(self) -> int:
        """End the process and any that it started. Returns its exit code."""
        child, self._child = self._child, None
        if child is None:
            return 0
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                child.kill()
            else:
                os.killpg(child.pid, signal.SIGKILL)
        assert child.stdin is not None
        with suppress(OSError):
            child.stdin.close()
        return child.wait()

    def run(self, problems: Sequence[Problem], time_limit: float) -> Iterator[Run]:
        """A run for each program, in order."""
        done = 0
        while done < len(problems):
            if self._child is None:
                self._start_warm(frozenset().union(*(problem.kinds for problem in problems)), time_limit)
            request = _next_request(problems, done)
            for run in self._solve(request, time_limit, patience=1.5 * time_limit + 2):
                done += 1
                yield run

    def _start_warm(self, kinds: frozenset[Kind], time_limit: float) -> None:
        started = time.perf_counter()
        self.start()
        if self._warms_up:
            last = list(self._solve(_warm_up_programs(kinds), time_limit, self._warm_up_limit))[-1]
            if self._child is None:
                self._warms_up = False
                message = (
                    f"solver {self.label!r} is timed without a warm-up, in which it failed: {last.note}."
                )
                warnings.warn(message, CurioptWarning, stacklevel=2)
                self.start()
            elif math.isnan(self.warm_up_seconds):
                self.warm_up_seconds = time.perf_counter() - started

    def _solve(self, problems: Sequence[Problem], time_limit: float, patience: float) -> Iterator[Run]:
        """Runs for the programs, up to and including the one that ends the process."""
        self._send((problems, time_limit))
        for _ in problems:
            run = self._receive(patience)
            assert isinstance(run, Run)
            yield run
            if self._child is None:
                return

    def _send(self, message: object) -> None:
        assert self._child is not None and self._child.stdin is not None
        with suppress(OSError):  # The next reply tells of a process that has died.
            pickle.dump(message, self._child.stdin)
            self._child.stdin.flush()

    def _receive(self, patience: float) -> object:
        started = time.perf_counter()
        try:
            reply = self._replies.get(timeout=patience)
        except queue.Empty:
            self.stop()
            return Run("overran", patience, note=f"stopped after {patience:g} s")
        if reply is not _GONE:
            return reply
        seconds, code = time.perf_counter() - started, self.stop()
        cause = f"exit code {code}" if code >= 0 else f"signal {-code}"
        return Run("crashed", seconds, note=f"its process ended with {cause}")


def _collect(child: "subprocess.Popen[bytes]", replies: "queue.SimpleQueue[object]") -> None:
    assert child.stdout is not None
    with child.stdout:
        forward(child.stdout, replies.put)
    replies.put(_GONE)


def _next_request(problems: Sequence[Problem], start: int) -> Sequence[Problem]:
    stop, items = start, 0
    while stop < len(problems) and items < ITEMS_PER_REQUEST:
        items += problems[stop].n
        stop += 1
    return problems[start:stop]


def _warm_up_programs(kinds: frozenset[Kind]) -> list[Problem]:
    """Small simulated programs with the kinds of constraint to come. None of them is measured later."""
    plain = [families.generate(name, n=12, k=3, count=1)[0] for name in ("wundt", "strongly-correlated")]
    if not kinds:
        return plain
    groups = [range(6), range(4 if Kind.OVERLAPPING_CAPS in kinds else 6, 12)]
    feeds = [
        families.generate(name, n=12, k=4, count=1)[0] for kind, name in _WARMING.items() if kind in kinds
    ]
    if Kind.PAIRS in kinds:
        feeds += families.generate("diversity", n=12, k=4, count=1)
    return (
        plain
        + feeds
        + [
            Problem(
                problem.values,
                problem.weights,
                problem.k,
                problem.budget,
                caps=[GroupCap(group, 2) for group in groups if Kind.GROUP_CAPS in kinds],
                rows=[Row(np.arange(12), lower=9)] if Kind.ROWS in kinds else (),
                banned=[0] if Kind.FIXED in kinds else (),
            )
            for problem in plain
        ]
    )
