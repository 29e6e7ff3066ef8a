"""The child process in which one solver is timed, so that its crash or hang ends nothing else.

It reads pickled requests on standard input and writes pickled replies on standard output. The first request
is the solver, answered by None or by why it cannot be loaded. Each later one is a list of programs and a
time limit, answered by a `Run` for each. The clock runs here, around `solve` alone.
"""

import importlib
import math
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

from curiopt_solvers.dispatch.registry import resolve
from curiopt_solvers.errors import InvalidAnswerError, SolverError, UnsupportedConstraintError
from curiopt_solvers.program.problem import Problem


class Run(NamedTuple):
    """How one solve ended."""

    status: str
    seconds: float
    selected: tuple[int, ...] = ()
    bound: float = math.nan
    note: str = ""


def forward(source: IO[bytes], deliver: Callable[[Any], object]) -> None:
    """Deliver each pickled message until the other side is gone."""
    while True:
        try:
            deliver(pickle.load(source))
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return


def _load(solver: Any) -> Any:
    if isinstance(solver, str) and ":" in solver:
        module, _, attribute = solver.rpartition(":")
        folder = Path.cwd()
        if module.endswith(".py"):
            folder, module = Path(module).absolute().parent, Path(module).stem
        sys.path.insert(0, str(folder))
        return resolve(getattr(importlib.import_module(module), attribute))
    return solver if solver == "auto" else resolve(solver)


def _described(error: BaseException) -> str:
    text = " ".join(str(error).split())[:300]
    return text if isinstance(error, SolverError) else f"{type(error).__name__}: {text}"


def _timed(solve: Callable[..., Any], problem: Problem, solver: Any, time_limit: float) -> Run:
    started = time.perf_counter()
    try:
        solution = solve(problem, solver=solver, time_limit=time_limit)
    except UnsupportedConstraintError as error:
        return Run("unsupported", math.nan, note=str(error))
    except (Exception, SystemExit) as error:
        status = "invalid" if isinstance(error, InvalidAnswerError) else "crashed"
        return Run(status, time.perf_counter() - started, note=_described(error))
    seconds = time.perf_counter() - started
    return Run(str(solution.status), seconds, tuple(solution.selected.tolist()), solution.bound)


def serve() -> None:
    """Answer requests until the parent closes the pipe."""
    # The pipes move out of the solver's reach: what it prints goes to standard error, and it reads nothing.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        forward(requests, inbox.put)
        os._exit(0)  # A solver that hangs must not outlive a parent that was killed.

    def reply(message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    threading.Thread(target=listen, daemon=True).start()
    from curiopt_solvers.dispatch.solve import solve

    try:
        solver = _load(pickle.loads(inbox.get()))
    except (Exception, SystemExit) as error:
        return reply(_described(error))
    reply(None)
    while True:
        problems, time_limit = inbox.get()
        for problem in problems:
            reply(_timed(solve, problem, solver, time_limit))
