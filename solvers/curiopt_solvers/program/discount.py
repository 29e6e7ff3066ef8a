"""How much each rank of a list is worth."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from curiopt_solvers.errors import ProblemError
from curiopt_solvers.program.arrays import LARGEST, Floats

Discount: TypeAlias = str | Iterable[float] | None
NAMES = ("log", "reciprocal")


def checked(
    discount: Discount, k: int, error: type[ValueError] = ProblemError
) -> str | tuple[float, ...] | None:
    """A name, or a weight for at least each of `k` ranks; or raise `error`."""
    if discount is None or (isinstance(discount, str) and discount in NAMES):
        return discount
    choices = 'Give "log", "reciprocal", or a weight for each rank.'
    if isinstance(discount, str | bytes | dict | set) or not np.iterable(discount):
        raise error(f"discount is {discount!r}. {choices}")
    given = list(discount)
    if any(map(np.iterable, given)) or (weights := np.array(given)).dtype.kind not in "iuf":
        raise error(f"discount holds something other than numbers. {choices}")
    if len(wrong := np.flatnonzero(~((weights >= 0) & (weights <= np.float64(LARGEST))))):
        raise error(
            f"discount is {weights[wrong[0]]} at rank {wrong[0] + 1}. Give finite weights of 0 or more."
        )
    if len(weights) < k:
        raise error(f"discount has {len(weights):,} weights, but k is {k:,}. Give one for each rank.")
    if k and not weights[:k].any():
        raise error(f"discount is 0 at all {k:,} ranks. Give at least one of them a weight.")
    return tuple(weights.astype(np.float64).tolist())


def weights_of(discount: str | tuple[float, ...], k: int) -> Floats:
    """The first `k` weights of a checked discount, before they are scaled to a mean of 1."""
    if not isinstance(discount, str):
        return np.array(discount[:k], np.float64)
    ranks = np.arange(1.0, k + 1)
    return 1 / (np.log2(1 + ranks) if discount == "log" else ranks)
