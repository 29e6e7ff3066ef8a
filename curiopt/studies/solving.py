"""The arguments that a study hands on to `rerank`."""

import math
from numbers import Real
from typing import Any

from curiopt.data.arguments import count
from curiopt.errors import InputError
from curiopt.reranking.method import WORK_LIMIT
from curiopt_solvers.dispatch.registry import resolve


def solving(
    *,
    solver: Any = "auto",
    threads: int | None = None,
    time_limit: float | None = None,
    work_limit: float | None = WORK_LIMIT,
) -> dict[str, Any]:
    """The arguments, checked before the long work that precedes the first solve."""
    resolve(solver)
    if threads is not None:
        count(threads, "threads", least=1)
    for name, limit, unit in (("time_limit", time_limit, "seconds"), ("work_limit", work_limit, "a number")):
        if limit is not None and not (isinstance(limit, Real) and 0 < float(limit) <= math.inf):
            raise InputError(f"{name} is {limit!r}; give {unit} above 0.")
    return {"solver": solver, "threads": threads, "time_limit": time_limit, "work_limit": work_limit}
