"""The rules across users as numbered rows, which every part of the users numbers alike."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from curiopt.data.caching import cached
from curiopt.data.ids import id_order
from curiopt.errors import InputError
from curiopt.reranking.plan import Plan, make_plan
from curiopt.rules import Exposure
from curiopt.rules.across_users import Rows, SharedRule
from curiopt_solvers import _core
from curiopt_solvers.backends.sparse import System
from curiopt_solvers.decomposition.blocks import PLACE, Block, Shared, gather
from curiopt_solvers.decomposition.coordinator import Verdict
from curiopt_solvers.decomposition.whole import whole_system
from curiopt_solvers.program.arrays import Ints
from curiopt_solvers.program.batch import ProblemBatch, spans
from curiopt_solvers.program.solution import FEASIBLE


@dataclass(frozen=True, eq=False)
class Needs:
    """What one part of the users tells the others: its places, and each set of rows' limits by key.

    `size` measures their work. `settled` is false if, for some user, less might have had to give way.
    """

    places: int
    size: int
    settled: bool
    discounted: bool
    sets: list[tuple[SharedRule, bool, dict[str, int | Fraction]]]
    items: dict[str, Any]


@dataclass(frozen=True, eq=False)
class SharedRows:
    """All the rows, and their names. `numbers` gives each set's rows by key.

    `size` and `settled` are those of all the parts' `Needs`.
    """

    numbers: list[dict[str, int]]
    rows: Shared
    names: pd.DataFrame
    size: int
    settled: bool

    @classmethod
    def of(cls, parts: Iterable[Needs]) -> "SharedRows":
        parts = list(parts)
        places = sum(part.places for part in parts)
        items = {key: item for part in parts for key, item in part.items.items()}
        shown: list[float] = []
        numbers, signs, limits, weighted, names = [], list[int](), [], list[bool](), []
        for sets in zip(*(part.sets for part in parts), strict=True):
            rule, least, _ = sets[0]
            merged = _merged(rule, [own for _, _, own in sets])
            keys = sorted(merged, key=id_order)
            numbers.append({key: len(signs) + place for place, key in enumerate(keys)})
            sign = -1 if least else 1
            signs += [sign] * len(keys)
            for limit in map(merged.__getitem__, keys):
                # Under a discount a share is of the places' weight, and need not come to whole places.
                weighted.append(isinstance(limit, Fraction) and parts[0].discounted)
                count = sign * min(limit * places if isinstance(limit, Fraction) else limit, places + 1)
                if weighted[-1]:
                    limits.append(math.floor(count * PLACE))
                    shown.append(float(limit * places))
                else:
                    limits.append(math.floor(count) * PLACE)
                    shown.append(limit if isinstance(limit, int) else abs(math.floor(count)))
            side, whole = "at least" if least else "at most", isinstance(rule, Exposure)
            names += [(rule.name, None if whole else items[key], side) for key in keys]
        table = pd.DataFrame(names, columns=["rule", "item_id", "side"], dtype=object).convert_dtypes()
        table["limit"] = np.array(shown, np.float64 if any(weighted) else np.int64)
        size, settled = sum(part.size for part in parts), all(part.settled for part in parts)
        rows = Shared(np.array(signs, np.int64), np.array(limits, np.int64), np.array(weighted, np.bool_))
        return cls(numbers, rows, table, size, settled)

    def prices(self, verdict: Verdict) -> pd.DataFrame:
        """The table that `Reranking.prices` shows."""
        used = (self.rows.signs * verdict.usage / PLACE).astype(self.names["limit"].to_numpy().dtype)
        return self.names.assign(used=used, price=verdict.prices)


@dataclass(frozen=True, eq=False)
class Part:
    """Some users, solved as if they were alone. Those who got a list take part in the rules across users."""

    plan: Plan
    served: Ints
    sets: list[tuple[SharedRule, Rows]]

    @classmethod
    def of(cls, plan: Plan) -> "Part":
        sets = []
        for rule in (rule for rule in plan.settings.rules if isinstance(rule, SharedRule)):
            try:
                sets += [(rule, rows) for rows in rule.rows(plan.candidates)]
            except InputError as error:
                raise InputError(f"{rule.name}: {error}") from None
        return cls(plan, (plan.columns.codes <= FEASIBLE).nonzero()[0], sets)

    @cached
    def programs(self) -> ProblemBatch:
        """The programs of the users who are served."""
        return self.plan.programs(self.served)

    def __sizeof__(self) -> int:
        """About how many bytes. A cluster would otherwise take a part for a few, and move it between workers."""
        return 2 * int(self.plan.candidates.frame.memory_usage().sum())

    def needs(self) -> Needs:
        """What this part tells the others."""
        sets = [
            (rule, rows.least, dict(zip(rows.keys, rows.limits, strict=True))) for rule, rows in self.sets
        ]
        items = self.plan.candidates.items
        return Needs(
            int(self.plan.columns.length[self.served].sum()),
            _core.extent(self.programs._programs)[0],
            not self.plan.columns.unproved[self.served].any(),
            self.plan.settings.discount is not None,
            sets,
            dict(zip(items.by_text, items.ids.tolist(), strict=True)),
        )

    def block(self, shared: SharedRows, *, in_turn: bool = True) -> tuple[Block, Ints]:
        """The served users' programs, and those users.

        With `in_turn` users go by the CRC-32 of their id, which favours no one and is the order of a cluster's parts.
        """
        plan, users = self.plan, self.plan.candidates.users
        hashes = np.array([zlib.crc32(text.encode()) for text in users.by_text], np.int64)
        turns = hashes[self.served].argsort(kind="stable") if in_turn else np.arange(len(self.served))
        batch, served, found = self.programs._subset(turns), self.served[turns], plan.columns
        positions = spans(plan.candidates.offsets[served], plan.candidates.sizes[served])
        k = found.length[served]
        rows = np.empty((len(positions), len(self.sets)), np.int32)
        for column, ((_, own), numbers) in enumerate(zip(self.sets, shared.numbers, strict=True)):
            number_of = np.array([*(numbers[key] for key in own.keys), -1], np.int32)
            rows[:, column] = number_of[own.row[positions]]
        start, method = found.items[spans(found.starts[served], k)].astype(np.int32), plan.method
        weights = _weights(batch, k) if shared.rows.weighted.any() else np.full(len(start), PLACE)
        block = Block(
            batch, k, start, weights, rows, shared.rows, method.solver, method.limits, method.threads
        )
        return block, served


def _weights(batch: ProblemBatch, k: Ints) -> Ints:
    """Each place's weight in `PLACE`, rounded so that a list's add up to exactly its length."""
    by_length = {}
    for length, number in zip(*np.unique(k, return_index=True), strict=True):
        discount = batch._programs[number].discount
        totals = np.rint(PLACE * np.append(0, discount if len(discount) else np.ones(length)).cumsum())
        by_length[length] = np.diff(totals).astype(np.int64)
    return np.concatenate([np.empty(0, np.int64), *map(by_length.__getitem__, k.tolist())])


def whole_program(plan: Plan) -> tuple[System, Ints]:
    """The programs of all users who can have a list, with the rules across them, and each variable's position."""
    part = Part.of(make_plan(plan.candidates, plan.settings, plan.method, solve=False))
    if not len(part.served):
        raise InputError("No user can have a list, so there is no whole program to write.")
    shared = SharedRows.of([part.needs()])
    block, users = part.block(shared, in_turn=False)
    positions = spans(plan.candidates.offsets[users], plan.candidates.sizes[users])
    return whole_system(gather(block), shared.rows), positions


def _merged(rule: SharedRule, parts: list[dict[str, int | Fraction]]) -> dict[str, Any]:
    merged = parts[0].copy()
    for part in parts[1:]:
        for key, limit in part.items():
            if merged.setdefault(key, limit) != limit:
                raise InputError(
                    f"{rule.name}: item {key} has a limit that differs between its rows. Correct it."
                )
    return merged
