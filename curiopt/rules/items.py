"""Rules that name items."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.columns import Columns
from curiopt.candidates.constraints import Constraint, Variant
from curiopt.data import arguments
from curiopt.data.caching import cached
from curiopt.data.ids import id_text
from curiopt.errors import InputError
from curiopt.rules.base import ListRule
from curiopt.rules.ranks import check_ranks
from curiopt_solvers.program.arrays import Bools, Floats, Ints


@dataclass(frozen=True, repr=False)
class _Named(ListRule):
    items: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        name = f"{type(self).__name__}: items"
        if not isinstance(self.items, Mapping):
            self._keep(items=arguments.scalars(self.items, name))
            return
        by_user: dict[str, tuple[Any, ...]] = {}
        for user, items in self.items.items():
            by_user[id_text(user)] = by_user.get(id_text(user), ()) + arguments.scalars(items, name)
        self._keep(items=by_user)

    @cached
    def _texts(self) -> frozenset[str]:
        return frozenset(map(id_text, self.items))

    def matches_any(self, candidates: Candidates) -> bool:
        return not self.items or bool(self._find(candidates)[0].any() or self._count_shown(candidates).any())

    def absent_from(self, columns: Columns) -> list[Any]:
        lists = self.items.values() if isinstance(self.items, dict) else [self.items]
        table, name, _ = columns.find("item_id")
        known = set(map(id_text, table.columns[name].tolist()))
        return list(dict.fromkeys(item for own in lists for item in own if id_text(item) not in known))

    def _count_shown(self, candidates: Candidates) -> Floats:
        """How many of the items that are named for each user stand on the pages before."""
        counts, users = candidates.per_user(0), candidates.users.ids
        if (shown := candidates.shown) is not None:
            for user, item in set(zip(shown.user.tolist(), shown.items, strict=True)):
                if isinstance(self.items, dict):
                    counts[user] += item in map(id_text, self.items.get(id_text(users[user]), ()))
                else:
                    counts[user] += item in self._texts
        return counts

    def _find(self, candidates: Candidates) -> tuple[Bools, Floats]:
        """Which positions are named, and how many items are named for each user."""
        codes = candidates.items.by_text
        if not isinstance(self.items, dict):
            found = np.zeros(len(codes), np.bool_)
            found[[codes[text] for text in codes.keys() & self._texts]] = True
            return found[candidates.item], candidates.per_user(len(self._texts))
        named, counts = np.zeros(len(candidates.item), np.bool_), candidates.per_user(0)
        for text, user in candidates.users.by_text.items():
            if items := set(map(id_text, self.items.get(text, ()))):
                own, wanted = slice(*candidates.offsets[user : user + 2]), set(map(codes.get, items))
                named[own], counts[user] = (
                    [code in wanted for code in candidates.item[own].tolist()],
                    len(items),
                )
        return named, counts


class Ban(_Named):
    """No list holds any of `items`.

    Bans that leave a user fewer than k candidates give a short list. They do not change the scale of relevance.

    Parameters
    ----------
    items : id, list of ids, or mapping from users to their own
    priority : int, optional
        Lets the rule give way, also to fill the list.

    Examples
    --------
    >>> Ban(["a1", "b7"])
    Ban(['a1', 'b7'])
    """

    def excludes(self, candidates: Candidates) -> Bools | None:
        return self._find(candidates)[0]

    def depends_on_length(self, candidates: Candidates) -> bool:
        return False

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        yield Constraint(0.0, self._find(candidates)[0].astype(np.float64))


@dataclass(frozen=True, repr=False)
class Pin(_Named):
    """Every list holds all of `items`, except those on the pages before.

    Parameters
    ----------
    items : id, list of ids, or mapping from users to their own
    missing : {"conflict", "ignore"}, default "conflict"
        A user who lacks one of them among their candidates is in conflict, or only the others are pinned.
    at : int, optional
        The item's rank, from 1. Then there is one item for each user. In a shorter list it goes last.
    priority : int, optional
        Lets the rule give way. Higher priorities are kept first.

    Examples
    --------
    >>> Pin({"ann": "a1"}, at=1)
    Pin({'ann': ['a1']}, at=1)
    """

    _: KW_ONLY
    missing: str = "conflict"
    at: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        arguments.choice(self.missing, "Pin: missing", ("conflict", "ignore"))
        if self.at is not None:
            self._keep(at=arguments.count(self.at, "Pin: at", 1))
            for items in self.items.values() if isinstance(self.items, dict) else [self.items]:
                if len(set(map(id_text, items))) > 1:
                    raise InputError(
                        f"{self.name} puts several items at one rank. Give each a Pin of its own."
                    )

    def check_length(self, k: int) -> None:
        if self.at is not None:
            check_ranks(self, self.at, k)

    def depends_on_length(self, candidates: Candidates) -> bool:
        return self.at is not None

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        return self.constraints_beside((self,), candidates, k)

    def constraints_beside(
        self, rules: Sequence[ListRule], candidates: Candidates, k: Ints
    ) -> Iterator[Constraint]:
        """Other pins share the last ranks with this one, where the list is short."""
        named, counts = self._wanted(candidates)
        if self.at is None:
            yield Constraint(-counts, -named.astype(np.float64))
            return
        ranks = np.full(len(k), self.at)
        if (short := (k < self.at) & (counts > 0)).any():
            pins = [(pin.at, pin._wanted(candidates)[1]) for pin in rules if isinstance(pin, Pin) and pin.at]
            for user in short.nonzero()[0]:
                taken = {at for at, wanted in pins if wanted[user]}
                free = [rank for rank in range(k[user], 0, -1) if rank not in taken]
                later = sum(at > self.at for at in taken)
                ranks[user] = free[later] if later < len(free) else self.at
        for rank in np.unique(ranks).tolist():
            # No other item stands at that rank. A list with no room for the item falls short by one.
            limits = np.where((counts > 0) & (ranks == rank), (k >= rank) - 1.0, np.inf)
            yield Constraint(limits, (~named).astype(np.float64), variants=(Variant(ranks=(rank - 1,)),))

    def _wanted(self, candidates: Candidates) -> tuple[Bools, Floats]:
        """Which positions are pinned, and how many of them each user's list must hold."""
        named, counts = self._find(candidates)
        if self.missing == "ignore":
            return named, candidates.totals(named).astype(np.float64)
        return named, counts - self._count_shown(candidates)
