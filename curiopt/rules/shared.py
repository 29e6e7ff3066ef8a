"""Rules across all users' lists. Each is a set of rows, and a row counts the places that its items take."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from curiopt.data.ids import Codes, id_text
from curiopt.errors import InputError
from curiopt.rules import arguments, columns
from curiopt.rules.base import Rule
from curiopt.rules.counts import matching, wanted
from curiopt.rules.offers import Offers


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows that no candidate is in twice. `row` gives each position's, or -1.

    `keys` name the rows alike for every part of the users. A limit is a number of places or, as a
    `Fraction`, a share of all places; `least` says whether it is a minimum.
    """

    row: Codes
    keys: list[str]
    limits: list[int | Fraction]
    least: bool = False


class SharedRule(Rule, ABC):
    """A rule across users."""

    shared = True

    @abstractmethod
    def _rows(self, offers: Offers) -> list[Rows]:
        """The rule's rows over these candidates."""


@dataclass(frozen=True, repr=False)
class ItemCapacity(SharedRule):
    """No item is in more than `limit` lists: one number, a mapping from items, or the name of a column.

    An item that the mapping lacks, or whose cell is empty, has the limit `missing`, or else none.

    >>> ItemCapacity(20)
    ItemCapacity(20)
    """

    limit: Any
    _: KW_ONLY
    missing: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.limit, Mapping | pd.Series):
            stock = {id_text(i): arguments.count(n, f"ItemCapacity: item {i}") for i, n in self.limit.items()}
            if len(stock) < len(self.limit):
                raise InputError("ItemCapacity: an item is named twice. Give one limit for each.")
            self._keep(limit=stock)
        elif not isinstance(self.limit, str):
            self._keep(limit=arguments.count(self.limit, "ItemCapacity: limit"))
        if self.missing is not None:
            self._keep(missing=arguments.count(self.missing, "ItemCapacity: missing"))

    def _matches(self, offers: Offers) -> bool:
        return not (isinstance(self.limit, dict) and self.limit.keys().isdisjoint(offers.items.by_text))

    def _rows(self, offers: Offers) -> list[Rows]:
        texts = list(offers.items.by_text)
        if isinstance(self.limit, str):
            stock = self._from_column(offers)
        elif isinstance(self.limit, dict):
            stock = [self.limit.get(text, self.missing) for text in texts]
        else:
            stock = [self.limit] * len(texts)
        limited = np.array([limit is not None for limit in stock], np.bool_)
        row = np.where(limited, limited.cumsum() - 1, -1).astype(np.int32)[offers.item]
        keys = [text for text, limit in zip(texts, stock, strict=True) if limit is not None]
        return [Rows(row, keys, [limit for limit in stock if limit is not None])]

    def _from_column(self, offers: Offers) -> list[Any]:
        cells = offers.read(self.name, self.limit, columns.numbers)
        stock = np.empty(len(offers.items))
        stock[offers.item] = cells
        given = ~np.isnan(cells)
        faults = {
            "that differs between its rows": (stock[offers.item] != cells) & given,
            "that is not a whole number of 0 or more": ((cells < 0) | (cells != np.floor(cells))) & given,
        }
        for fault, where in faults.items():
            if where.any():
                item = offers.items.ids[offers.item[where.argmax()]]
                raise InputError(f"{self.name}: item {item} has a {self.limit} {fault}. Correct it.")
        return [self.missing if math.isnan(n) else min(int(n), arguments.MOST) for n in stock.tolist()]


@dataclass(frozen=True, repr=False)
class Exposure(SharedRule):
    """Limits on the places, over all lists, of the items whose `column` is true or is one of `equals`.

    `at_least` and `at_most` count places; `min_share` and `max_share` are shares of all places.

    >>> Exposure("long_tail", min_share=0.2)
    Exposure('long_tail', min_share=0.2)
    """

    column: str
    _: KW_ONLY
    equals: Any = True
    at_least: int | None = None
    at_most: int | None = None
    min_share: float | None = None
    max_share: float | None = None

    def __post_init__(self) -> None:
        arguments.column_name(self.column, "Exposure: column")
        self._keep(equals=wanted(self.equals, "Exposure"))
        if not self._limits():
            raise InputError("Exposure: give at_least, at_most, min_share or max_share.")
        for side, limit in self._limits().items():
            name, share = f"Exposure: {side}", side.endswith("share")
            self._keep(
                **{side: arguments.number(limit, name, 0, 1) if share else arguments.count(limit, name)}
            )
        for low, high in (("at_least", "at_most"), ("min_share", "max_share")):
            if self._limits().get(low, 0) > self._limits().get(high, math.inf):
                raise InputError(f"{self.name}: {low} is above {high}.")

    def _matches(self, offers: Offers) -> bool:
        return bool(matching(offers, self.name, self.column, self.equals).any())

    def _limits(self) -> dict[str, Any]:
        sides = ("at_least", "at_most", "min_share", "max_share")
        return {side: limit for side in sides if (limit := getattr(self, side)) is not None}

    def _rows(self, offers: Offers) -> list[Rows]:
        row = matching(offers, self.name, self.column, self.equals).astype(np.int32) - 1
        # A share is read as the decimal that was written, so that 0.07 of 100 places is 7 and not 8.
        return [
            Rows(
                row,
                [""],
                [Fraction(str(n)) if isinstance(n, float) else n],
                side in ("at_least", "min_share"),
            )
            for side, n in self._limits().items()
        ]
