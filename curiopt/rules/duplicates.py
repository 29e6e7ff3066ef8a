"""A rule against items that are nearly alike."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.constraints import Constraint, Embedding, Groups
from curiopt.candidates.embedding import MISSING, embedding_of
from curiopt.candidates.shown import Shown
from curiopt.candidates.vectors import vectors
from curiopt.data import arguments
from curiopt.errors import InputError
from curiopt.rules import pages
from curiopt.rules.groups import groups_by
from curiopt.rules.ranks import CountRule
from curiopt_solvers import _core
from curiopt_solvers.program.arrays import Ints

_UNSCALED = np.empty(0)


@dataclass(frozen=True, repr=False)
class NoNearDuplicates(CountRule):
    """No two listed items have a cosine above `cosine`. A user may have up to 5,000 candidates.

    Parameters
    ----------
    column : str
        Vectors or tags, as in `Diversity`.
    cosine : float
        From 0 to 1.
    missing, separator : optional
        As in `Diversity`. A zero vector, like an item without tags, is near to none.
    window, top, ranks : optional
        As in `MaxPerGroup`.
    priority : int, optional
        Lets the rule give way. Its violation is the number of such pairs.

    Examples
    --------
    >>> NoNearDuplicates("vector", 0.9, window=5)
    NoNearDuplicates('vector', 0.9, window=5)
    """

    column: str
    cosine: float
    _: KW_ONLY
    missing: str = "error"
    separator: str | None = "|"

    def __post_init__(self) -> None:
        super().__post_init__()
        arguments.column_name(self.column, "NoNearDuplicates: column")
        arguments.choice(self.missing, "NoNearDuplicates: missing", MISSING)
        self._keep(
            cosine=arguments.number(self.cosine, "NoNearDuplicates: cosine", 0, 1),
            separator=arguments.separator(self.separator, "NoNearDuplicates"),
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def vector_columns(self) -> tuple[str, ...]:
        return self.columns

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        own = embedding_of(
            candidates, self.column, _UNSCALED, separator=self.separator, missing=self.missing, kind="rule"
        )
        if (shown := self.earlier(candidates)) is None:
            yield Constraint(1.0, None, self._groups(candidates.offsets, own), None, self.variants)
            return
        # Each user's shown items go after their candidates, and the groups then back into the order of `group_caps`.
        users = np.concatenate((candidates.each(np.arange(len(k))), shown.user))
        order = users.argsort(kind="stable")
        offsets = users[order].searchsorted(np.arange(len(k) + 1))
        ranges, numbers = self._groups(offsets, self._with_shown(own, candidates, shown, order))
        yield from pages.group_caps(
            candidates, k, self.window, 1.0, Groups(ranges[order.argsort()], numbers), shown
        )

    def _groups(self, offsets: Ints, embedding: Embedding) -> Groups:
        # An excess over cliques would depend on their choice, so a rule that may give way has a row for each pair.
        _, matrix, rows, tags = embedding
        return Groups(*_core.near_groups(offsets, matrix, rows, tags, self.cosine, self.priority is None))

    def _with_shown(self, own: Embedding, candidates: Candidates, shown: Shown, order: Ints) -> Embedding:
        if own.matrix is None or own.rows is None:
            ranges, numbers = groups_by(self.columns, candidates, shown, separator=self.separator)
            return own._replace(tags=Groups(ranges[order], numbers))
        table, name, rows = shown.columns.find(self.column)
        matrix, past = own.matrix, table.read(name, vectors)
        if not past.shape[1]:
            rows = np.full(len(rows), -1)
        elif past.shape[1] != matrix.shape[1] or np.isinf(past[rows, 0]).any():
            raise InputError(
                f"a shown item's {self.column} is not as long as the others, or not finite. Correct it."
            )
        elif past is not matrix:
            # The last row is that of an unknown item, in both.
            matrix, rows = np.concatenate((matrix, past)), np.where(rows < 0, -1, rows + len(matrix))
        return Embedding(_UNSCALED, matrix, np.concatenate((own.rows, rows), dtype=np.int64)[order])
