"""Rules on pairs of items.

Each pair is a group of two, and the groups of every named item are laid out once. A request only looks up its
candidates' spans, and the core reads no others.
"""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from curiopt._loops import look_up
from curiopt.candidates import Candidates
from curiopt.candidates.columns import Columns
from curiopt.candidates.constraints import Constraint, Groups
from curiopt.data import arguments
from curiopt.data.caching import cached
from curiopt.data.ids import Vocabulary, encode
from curiopt.data.tables import as_frame, is_table
from curiopt.errors import InputError
from curiopt.rules.base import ListRule
from curiopt.rules.groups import in_turn, occurrences, unshared
from curiopt_solvers.program.arrays import Floats, Ints

_SEQUENCES = (tuple, list, np.ndarray)
_ADVICE = 'Give a list such as [("a", "b")], or a table of two columns.'


class _Index(NamedTuple):
    """The named items and their pairs, with a last, empty span for any other. A second item has the sign -1."""

    items: Vocabulary
    groups: Groups
    signs: Floats

    def spans_of(self, texts: list[str]) -> Ints:
        return self.groups.spans.take(look_up(self.items.by_text, texts)[0], axis=0)


@dataclass(frozen=True, repr=False)
class _Pairs(ListRule):
    symmetric: ClassVar[bool]
    pairs: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(pairs=_checked(self.pairs, f"{type(self).__name__}: pairs"))
        self._index.items.by_text  # noqa: B018  Now, and not in the first request.

    @cached
    def _index(self) -> _Index:
        kind = type(self).__name__
        codes, items = encode(np.array(self.pairs, object).ravel(), f"{kind}: pairs")
        first, second = codes[::2].astype(np.int64), codes[1::2]
        if self.symmetric:
            if (same := first == second).any():
                item = items.ids[first[same.argmax()]]
                raise InputError(f"{kind}: item {item} is paired with itself. Drop that pair, or use Ban.")
            first, second = np.minimum(first, second), np.maximum(first, second)
        keys = np.sort((first << 32 | second)[first != second])
        keys = keys[np.diff(keys, prepend=-1) > 0]
        members = np.column_stack((keys >> 32, keys & 0xFFFFFFFF)).ravel()
        order = members.argsort(kind="stable")
        ranges = in_turn(np.bincount(members, minlength=len(items) + 1))
        return _Index(items, Groups(ranges, (order // 2).astype(np.int32)), np.where(order % 2, -1.0, 1.0))

    def matches_any(self, candidates: Candidates) -> bool:
        return not self.pairs or not self._index.items.by_text.keys().isdisjoint(candidates.items.texts)

    def absent_from(self, columns: Columns) -> list[Any]:
        table, name, _ = columns.find("item_id")
        named = self._index.items.ids
        return list(named[Vocabulary(np.asarray(table.columns[name])).codes(named) < 0])

    def depends_on_length(self, candidates: Candidates) -> bool:
        return False

    def _groups(self, candidates: Candidates) -> Groups:
        ranges = self._index.spans_of(candidates.items.texts).take(candidates.item, axis=0)
        return Groups(ranges, self._index.groups.numbers)


class Excludes(_Pairs):
    """No list holds both items of a pair.

    Parameters
    ----------
    pairs : list of pairs of ids, or table of two columns
    priority : int, optional
        Lets the rule give way. Its violation is the number of pairs that are listed.

    Examples
    --------
    >>> Excludes([("a", "b")])
    Excludes([('a', 'b')])
    """

    symmetric = True

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        yield Constraint(1.0, None, self._groups(candidates))


class Requires(_Pairs):
    """A list that holds the first item of a pair holds the second too, unless that was shown.

    So an item cannot be listed if its partner is neither a candidate nor shown.

    Parameters
    ----------
    pairs : list of pairs of ids, or table of two columns
    priority : int, optional
        Lets the rule give way. Its violation is the number of pairs whose second item is lacking.

    Examples
    --------
    >>> Requires([("camera", "lens")])
    Requires([('camera', 'lens')])
    """

    symmetric = False

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        groups, signs, shown = self._groups(candidates), self._index.signs, candidates.shown
        if shown is None:
            yield Constraint(0.0, signs, groups)
            return
        _, items, places = unshared(self._index.spans_of(shown.items.tolist()))
        met = (shown.user[items] << 32 | groups.numbers[places])[signs[places] < 0]
        ranges, owners, places = unshared(groups.spans)
        numbers, users = groups.numbers[places], candidates.each(np.arange(len(k)))[owners]
        limits = occurrences(users << 32 | numbers, met).astype(np.float64)
        yield Constraint(0.0, signs[places], Groups(ranges, numbers), limits)


def _checked(given: Any, name: str) -> tuple[tuple[Any, ...], ...]:
    """The pairs as tuples of plain Python values."""
    if is_table(given):
        table = as_frame(given, name)
        if table.shape[1] != 2:
            raise InputError(f"{name} has {table.shape[1]} columns. {_ADVICE}")
        given = zip(*(table.iloc[:, column].tolist() for column in (0, 1)), strict=True)
    elif isinstance(given, str | Mapping) or not np.iterable(given):
        raise InputError(f"{name} is a {type(given).__name__}. {_ADVICE}")
    ids: list[Any] = []
    for pair in sorted(given, key=str) if isinstance(given, Set) else given:
        if not isinstance(pair, _SEQUENCES) or len(pair) != 2:
            raise InputError(f"{name} holds {pair!r}, which is no pair. {_ADVICE}")
        ids.extend(pair)
    plain = ids if set(map(type, ids)) <= {str, int} else arguments.scalars(ids, name)
    return tuple(zip(plain[::2], plain[1::2], strict=True))
