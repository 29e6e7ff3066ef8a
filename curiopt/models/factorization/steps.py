"""What the compiled steps of SGD read and move."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from curiopt._loops import LANES
from curiopt.data.ids import Codes
from curiopt.models.seen import Ints, Singles


def padded(rows: int, columns: int) -> Singles:
    """Zeros, each row widened to whole groups of lanes and starting on a cache line."""
    width = -(-columns // LANES) * LANES
    memory = np.zeros(rows * width + LANES, dtype=np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % LANES
    return memory[start : start + rows * width].reshape(rows, width)


class Triples(NamedTuple):
    """A chunk of samples. `negatives` has a row for each negative drawn with a sample."""

    users: Codes
    positives: Codes
    negatives: Codes


class Factors(NamedTuple):
    """p_u, q_i and b_i, with padded rows."""

    p: Singles
    q: Singles
    b: Singles


class Descent(NamedTuple):
    """The learning rate, the weight of the L2 penalty, and whether the loss is hinge or logistic."""

    rate: float
    regularization: float
    hinge: bool


class Cells(NamedTuple):
    """Each cell adds weight / 2 * (target - prediction) ** 2 to the loss."""

    row: Codes
    column: Codes
    target: Singles
    weight: Singles

    def take(self, positions: Ints) -> "Cells":
        """A copy of the cells at those positions."""
        return Cells._make(field[positions] for field in self)


class Side(NamedTuple):
    """The padded factors of the rows or of the columns, their biases, and each one's L2 penalty per step."""

    factors: Singles
    bias: Singles
    penalty: Singles

    @classmethod
    def of(cls, factors: Singles, penalty: ArrayLike) -> "Side":
        """With biases of zero."""
        count = len(factors)
        return cls(factors, np.zeros(count, dtype=np.float32), np.full(count, penalty, dtype=np.float32))
