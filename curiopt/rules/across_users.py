"""Rules across all users' lists. Each is a set of rows, and a row counts the places that its items take."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from curiopt.candidates import Candidates
from curiopt.data import arguments
from curiopt.data.ids import Codes, id_text
from curiopt.errors import InputError
from curiopt.rules.base import Rule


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
    def rows(self, candidates: Candidates) -> list[Rows]:
        """The rule's rows over these candidates."""


@dataclass(frozen=True, repr=False)
class ItemCapacity(SharedRule):
    """No item is in more than `limit` lists.

    Parameters
    ----------
    limit : int, mapping or str
        One number, a mapping from items, or the name of a column.
    missing : int, optional
        The limit of an item that the mapping lacks, or whose cell is empty. By default it has none.

    References
    ----------
    Fisher, "The Lagrangian Relaxation Method for Solving Integer Programming Problems", Management Science 1981,
    for the prices by which rules across users are kept.

    Examples
    --------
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

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns(self.limit)

    def matches_any(self, candidates: Candidates) -> bool:
        return not (isinstance(self.limit, dict) and self.limit.keys().isdisjoint(candidates.items.by_text))

    def rows(self, candidates: Candidates) -> list[Rows]:
        texts = list(candidates.items.by_text)
        if isinstance(self.limit, str):
            stock = self._from_column(candidates)
        elif isinstance(self.limit, dict):
            stock = [self.limit.get(text, self.missing) for text in texts]
        else:
            stock = [self.limit] * len(texts)
        limited = np.array([limit is not None for limit in stock], np.bool_)
        row = np.where(limited, limited.cumsum() - 1, -1).astype(np.int32)[candidates.item]
        keys = [text for text, limit in zip(texts, stock, strict=True) if limit is not None]
        return [Rows(row, keys, [limit for limit in stock if limit is not None])]

    def _from_column(self, candidates: Candidates) -> list[Any]:
        cells = candidates.columns.numbers(self.limit)
        stock = np.full(len(candidates.items), np.nan)
        stock[candidates.item] = cells
        given = ~np.isnan(cells)
        faults = {
            "that differs between its rows": (stock[candidates.item] != cells) & given,
            "that is not a whole number of 0 or more": ((cells < 0) | (cells != np.floor(cells))) & given,
        }
        for fault, where in faults.items():
            if where.any():
                item = candidates.items.ids[candidates.item[where.argmax()]]
                raise InputError(f"item {item} has a {self.limit} {fault}. Correct it.")
        return [self.missing if math.isnan(n) else min(int(n), arguments.MOST) for n in stock.tolist()]


@dataclass(frozen=True, repr=False)
class Exposure(SharedRule):
    """Limits on the places, over all lists, of the items whose `column` is true or is one of `equals`.

    Parameters
    ----------
    column : str
        A cell may list several values, as in `AtLeast`.
    equals : bool, value or list of values, default True
    at_least, at_most : int, optional
        Numbers of places.
    min_share, max_share : float, optional
        Shares of all places, in the lists of this call.

    References
    ----------
    Sürer, Burke and Malthouse, "Multistakeholder Recommendation with Provider Constraints", RecSys 2018.

    Examples
    --------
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
        self._keep(equals=arguments.wanted(self.equals, "Exposure"))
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

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def matches_any(self, candidates: Candidates) -> bool:
        return bool(candidates.columns.matches(self.column, self.equals).any())

    def _limits(self) -> dict[str, Any]:
        sides = {
            "at_least": self.at_least,
            "at_most": self.at_most,
            "min_share": self.min_share,
            "max_share": self.max_share,
        }
        return {side: limit for side, limit in sides.items() if limit is not None}

    def rows(self, candidates: Candidates) -> list[Rows]:
        floors = ("at_least", "min_share")
        members = partial(candidates.columns.matches, self.column, self.equals)
        # A share is read as the decimal that was written, so that 0.07 of 100 places is 7 and not 8.
        return [
            Rows(
                members(unknown=side not in floors).astype(np.int32) - 1,
                [""],
                [Fraction(str(n)) if isinstance(n, float) else n],
                side in floors,
            )
            for side, n in self._limits().items()
        ]
