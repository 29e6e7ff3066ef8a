"""The candidates' other columns. A table reads each column once in each way, however many requests use it."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt._loops import mark_members
from curiopt.candidates import readers
from curiopt.candidates.readers import Column, NamedGroups
from curiopt.data.labels import holds_ids
from curiopt.errors import InputError
from curiopt_solvers.program.arrays import Bools, Floats, Ints


class ColumnCache:
    """Named columns, and what has been read from them. `whole` is the table of which these are some rows."""

    def __init__(
        self, columns: pd.DataFrame | Mapping[str, Column], *, whole: "ColumnCache | None" = None
    ) -> None:
        self.columns, self.whole = columns, whole
        self.names: list[Any] = list(columns)
        self._readings: dict[tuple[str, Callable[..., Any], tuple[Hashable, ...]], Any] = {}

    def read(self, name: str, reader: Callable[..., Any], *arguments: Hashable) -> Any:
        """A column, through one of `readers`."""
        key = (name, reader, arguments)
        if (reading := self._readings.get(key)) is None:
            try:
                if self.names.count(name) > 1:
                    raise InputError("there is more than one of that name. Rename one")
                reading = self._readings[key] = reader(self.columns[name], *arguments)
            except (InputError, OverflowError) as error:
                raise InputError(f"the column {name} cannot be used: {error}.") from None
        return reading

    def holds(self, name: str, values: tuple[Any, ...], rows: NDArray[Any]) -> Bools:
        """Whether each of these rows is, or lists, one of the values. Nothing is kept for the values themselves."""
        are_ids, found = holds_ids(name), np.zeros(len(rows), np.bool_)
        wanted = [label for value in values for label in readers.names_in(value, None, are_ids)]
        # Only a cell that is left undivided can be a label with a bar in it.
        for separator in (None, "|") if "|" in "".join(wanted) else ("|",):
            spans, numbers, names = self.read(name, readers.groups, separator, False, are_ids)
            groups = np.array(sorted(names.get(label, -1) for label in wanted), np.int32)
            mark_members(spans, numbers, rows.astype(np.int64, copy=False), groups, found)
        return found

    def merged_labels(self) -> Iterator[tuple[str, list[str]]]:
        """The column and the spellings of each label that was read in several cases."""
        separators = {
            name: arguments[0]
            for name, reader, arguments in list(self._readings)
            if reader is readers.groups and not holds_ids(name)
        }
        for name, separator in separators.items():
            yield from ((name, written) for written in self.read(name, readers.spellings, separator))

    def revised(self, frame: pd.DataFrame, changed: Ints) -> "ColumnCache":
        """The table of a frame that differs from this one only in the rows `changed`, and in empty rows at its end.

        Only those rows are read again. A reading that they do not fit is dropped, to fail when it is next asked for.
        """
        table, part = ColumnCache(frame), ColumnCache(frame.take(changed))
        for key, old in self._readings.copy().items():
            name, reader, arguments = key
            if reader in (readers.spells_false, readers.spellings):  # They are not of each row.
                continue
            with contextlib.suppress(ValueError):
                fresh = part.read(name, reader, *arguments)
                patch = _patched_groups if isinstance(old, NamedGroups) else _patched
                table._readings[key] = patch(old, fresh, changed, len(frame))
        return table


def _patched(old: NDArray[Any], fresh: NDArray[Any], changed: Ints, size: int) -> NDArray[Any]:
    patched = np.concatenate((old, old[-1:].repeat(size + 1 - len(old), axis=0)))
    patched[changed] = fresh[:-1] if fresh.size else old[-1]
    return patched


def _patched_groups(old: NamedGroups, fresh: NamedGroups, changed: Ints, size: int) -> NamedGroups:
    names = dict(old.names)
    renumbered = np.array([names.setdefault(name, len(names)) for name in fresh.names], np.int32)
    spans = _patched(old.spans, fresh.spans + len(old.numbers), changed, size)
    return NamedGroups(spans, np.concatenate((old.numbers, renumbered[fresh.numbers])), names)


class Columns(NamedTuple):
    """Tables, each with the row of every candidate. The first that has a column wins. Its case may differ."""

    tables: tuple[tuple[ColumnCache, NDArray[Any]], ...]

    def groups(
        self, column: str, separator: str | None = "|", *, empty_is_group: bool = False
    ) -> NamedGroups:
        """The groups of each candidate: those that its cell lists, or that `separator` divides it into."""
        table, name, rows = self.find(column)
        spans, numbers, names = table.read(name, readers.groups, separator, empty_is_group, holds_ids(name))
        return NamedGroups(spans.take(rows, axis=0), numbers, names)

    def matches(self, column: str, equals: Any = True, *, unknown: bool = False) -> Bools:
        """Whether each candidate's cell is or lists `equals`, or one of them if that is a tuple.

        Where a column spells out false, an empty cell may be either, and gives `unknown`: a rule asks for the
        answer that is worse for it. Beside true alone, an empty cell is false.
        """
        table, name, rows = self.find(column)
        wanted = equals if isinstance(equals, tuple) else (equals,)
        if not isinstance(wanted[0], bool):
            return table.holds(name, wanted, rows)
        if len(set(wanted)) == 2:
            return np.ones(len(rows), np.bool_)
        truths = table.read(name, readers.truths).take(rows)
        found: Bools = truths == wanted[0]
        if np.count_nonzero(empty := np.isnan(truths)):
            sources = (table.whole or table for table, _ in self.tables if name in table.names)
            either = any(source.read(name, readers.spells_false) for source in sources)
            found[empty] = unknown if either else not wanted[0]
        return found

    def name_in(self, column: str, value: object) -> str:
        """A value as `groups` names it in this column."""
        return "".join(readers.names_in(value, None, holds_ids(self.find(column)[1])))

    def numbers(self, column: str) -> Floats:
        """Each candidate's number, or NaN where its cell is empty."""
        table, name, rows = self.find(column)
        values: Floats = table.read(name, readers.numbers).take(rows)
        return values

    def find(self, column: str) -> tuple[ColumnCache, str, NDArray[Any]]:
        """The table that has a column, its name there, and the candidates' rows."""
        for table, rows in self.tables:
            if column in table.names:
                return table, column, rows
        found = dict.fromkeys(name for table, _ in self.tables for name in table.names)
        alike = [name for name in found if str(name).casefold() == column.casefold()]
        if len(alike) == 1:
            return self.find(alike[0])
        if not len(rows := self.tables[0][1]):
            return ColumnCache({column: np.empty(0)}), column, rows
        raise InputError(f"no {column} column. Found: {', '.join(map(str, found))}.")


def memberships(groups: NamedGroups) -> tuple[Ints, NamedGroups]:
    """The candidate of each membership, and the same groups with a span of its own for each candidate.

    A `Constraint` needs these where it has a coefficient or a limit for each membership.

    Parameters
    ----------
    groups : Groups
        As ``candidates.columns.groups(column)`` gives them.
    """
    sizes = groups.spans[:, 1] - groups.spans[:, 0]
    ends = sizes.cumsum()
    owners = np.arange(len(sizes)).repeat(sizes)
    numbers = groups.numbers[np.arange(len(owners)) + (groups.spans[:, 1] - ends)[owners]]
    return owners, NamedGroups(np.column_stack((ends - sizes, ends)), numbers, groups.names)


def renumbering(groups: NamedGroups, into: NamedGroups) -> Ints:
    """For each group of one reading, its number in another, or -1."""
    if groups.names is into.names:
        return np.arange(len(groups.names))
    return np.array([into.names.get(name, -1) for name in groups.names], np.int64)
