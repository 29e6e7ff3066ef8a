"""What a rule sees of the candidates."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curiopt.data.ids import Codes, Vocabulary
from curiopt.errors import InputError
from curiopt.rules.columns import Reader, Table
from curiopt_solvers.arrays import Floats, Ints


@dataclass(eq=False)
class Offers:
    """Users' candidates end to end, each user's by falling score and then by id.

    User u owns the positions from ``offsets[u]`` to ``offsets[u + 1]``. `tables` hold the candidates' other
    columns, each with the row of every position; the first table that has a column wins.
    """

    users: Vocabulary
    offsets: Ints
    items: Vocabulary
    item: Codes
    relevance: Floats
    novelty: Floats
    tables: tuple[tuple[Table, NDArray[Any]], ...]

    @cached_property
    def sizes(self) -> Ints:
        """How many candidates each user has."""
        return self.offsets[1:] - self.offsets[:-1]

    def each(self, per_user: NDArray[Any]) -> NDArray[Any]:
        """A value of each user, at all of their positions."""
        return per_user.repeat(self.sizes)

    def totals(self, per_position: NDArray[Any]) -> NDArray[Any]:
        """Each user's sum. No user is without a candidate."""
        sums: NDArray[Any] = np.add.reduceat(per_position, self.offsets[:-1])
        return sums

    def read(self, rule: str, column: str, reader: Reader, *arguments: Hashable) -> NDArray[Any]:
        """A column at every position, through one of the readers of `columns`. Its case may differ."""
        for table, rows in self.tables:
            if column in table.names:
                try:
                    return table.read(column, reader, *arguments).take(rows, axis=0)
                except InputError as error:
                    raise InputError(f"{rule} cannot use the column {column}: {error}.") from None
        found = dict.fromkeys(name for table, _ in self.tables for name in table.names)
        alike = [name for name in found if str(name).casefold() == column.casefold()]
        if len(alike) != 1:
            raise InputError(f"{rule}: no {column} column. Found: {', '.join(map(str, found))}.")
        return self.read(rule, alike[0], reader, *arguments)
