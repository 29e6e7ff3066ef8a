"""Two sparse matrices factorized with shared user factors (Zhao and Lee, Eq. 7 and 8).

    L = 1/2 sum_R (R_ij - U_i . V_j)^2 + lambda_C/2 sum_C (C_ik - U_i . Z_k)^2
        + lambda/2 (|U|^2 + |V|^2 + |Z|^2)

Each sum runs over its matrix's stored cells. With Z stacked under V, that is one weighted least-squares
problem. A row's penalty is shared out among its cells, so the steps over all cells add up to Eq. 8.
"""

import numpy as np
from scipy import sparse

from curiopt._loops import draw_negatives, squared_steps
from curiopt.data.ids import Vocabulary
from curiopt.models.factorization.sampling import Negatives, generator_state
from curiopt.models.factorization.steps import Cells, Side
from curiopt.models.seen import Seen, Singles


class Cofactorization:
    """The descent on Eq. 7 of padded factors `u`, and `vz` with V's rows and then Z's.

    With `unobserved`, each cell of R is joined by that many of its row's empty cells, with a target of 0.
    They are drawn afresh each time.
    """

    def __init__(
        self,
        relevance: sparse.csr_array,
        curiousness: sparse.csr_array,
        u: Singles,
        vz: Singles,
        *,
        curiosity_weight: float,
        regularization: float,
        unobserved: int,
        rng: np.random.Generator,
    ) -> None:
        users, items = relevance.shape
        r, c = relevance.tocoo(), curiousness.tocoo()
        self.cells = Cells(
            np.concatenate([r.row, c.row]).astype(np.int32),
            np.concatenate([r.col, c.col + items]).astype(np.int32),
            np.concatenate([r.data, c.data]).astype(np.float32),
            np.repeat(np.array([1, curiosity_weight], dtype=np.float32), [r.nnz, c.nnz]),
        )
        codes = Vocabulary(np.arange(users)), Vocabulary(np.arange(items))
        observed = Seen(*codes, relevance.indptr.astype(np.int64), relevance.indices.astype(np.int32))
        filled = np.diff(observed.starts)
        draws = unobserved * filled * (filled < items)
        self._negatives = Negatives.of(observed, np.ones(items))
        self._hosts = np.flatnonzero(draws[r.row])
        self._rng, self._state = rng, generator_state(rng)
        self.epoch = len(self.cells.row) + int(draws.sum())

        per_empty_cell = draws / np.maximum(items - filled, 1)
        user_steps = np.bincount(self.cells.row, minlength=users) + draws
        item_steps = np.bincount(self.cells.column, minlength=2 * items).astype(np.float64)
        item_steps[:items] += per_empty_cell.sum() - per_empty_cell @ observed.ones
        # A row that no cell touches has only its penalty, which is least at zero.
        u[user_steps == 0] = vz[item_steps < 1e-9] = 0
        self.users = Side.of(u, regularization / np.maximum(user_steps, 1e-9))
        self.items = Side.of(vz, regularization / np.maximum(item_steps, 1e-9))

    def draw(self, count: int) -> Cells:
        """Cells drawn uniformly from an epoch's."""
        slots = self._rng.integers(self.epoch, size=count)
        empty = np.flatnonzero(slots >= len(self.cells.row))
        slots[empty] = self._hosts[slots[empty] % max(1, len(self._hosts))]
        cells = self.cells.take(slots)
        if len(empty):
            columns = np.empty(len(empty), dtype=np.int32)
            draw_negatives(self._negatives, self._state, cells.row[empty], columns)
            cells.column[empty], cells.target[empty] = columns, 0
        return cells

    def step(self, count: int, rate: float) -> tuple[int, float]:
        """Descend on `count` drawn cells."""
        return count, squared_steps(self.draw(count), self.users, self.items, rate, False)
