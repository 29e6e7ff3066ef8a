"""Ids at the edges, integer codes inside.

Two ids are the same when their text is: ``1``, ``1.0`` and ``"1"`` match, while ``"007"`` and ``"7"`` do
not. Text is trimmed, and its accents composed. Ids that spell an integer sort first, by value, and the rest by
text. So neither the order of rows nor the type of a column changes a code.
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.caching import cached
from curiopt.errors import InputError

Codes = NDArray[np.int32]

ROUNDED = "a float too large to tell ids apart. Store the ids as integers or text from their source on."

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,39}")


def id_text(value: object) -> str:
    """The text by which an id is matched."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def refuse_rounded(values: NDArray[Any], name: str) -> None:
    """Refuse ids that are floats so large that neighbouring whole numbers round to one of them."""
    if values.dtype.kind == "f" and len(values):
        values = values[[np.nan_to_num(np.abs(values)).argmax()]]
    for value in values if values.dtype.kind in "fO" else ():
        if isinstance(value, float | np.floating) and math.fabs(value) >= 2 << np.finfo(type(value)).nmant:
            raise InputError(f"{name} holds {value}, {ROUNDED}")


def id_order(text: str) -> tuple[int, int, str]:
    """The key by which an id's text sorts."""
    return (0, int(text), "") if _INTEGER.fullmatch(text) else (1, 0, text)


class Vocabulary:
    """Distinct ids, in their own type. An id's code is its position in `ids`."""

    def __init__(self, ids: NDArray[Any]) -> None:
        self.ids = ids

    def __len__(self) -> int:
        return len(self.ids)

    @cached
    def texts(self) -> list[str]:
        """Each id's text."""
        ids = self.ids.tolist()
        kinds = set(map(type, ids))
        if kinds == {str} and (joined := "".join(ids)).isascii() and joined.split() == [joined]:
            return list(ids)
        return list(map(str if kinds == {int} else id_text, ids))

    @cached
    def by_text(self) -> dict[str, int]:
        """Each id's code, by its text."""
        return dict(zip(self.texts, range(len(self.ids)), strict=True))

    def code(self, value: object) -> int:
        """One id's code, or -1 if it is unknown."""
        return self.by_text.get(id_text(value), -1)

    def codes(self, values: Iterable[Any], name: str = "ids") -> Codes:
        """Many ids' codes, with -1 for the unknown."""
        positions, distinct = _factorize(values, name)
        if distinct.dtype.kind == "i" and self.ids.dtype.kind == "i":
            found = pd.Index(self.ids).get_indexer(pd.Index(distinct)).astype(np.int32)
        else:
            found = np.array([self.code(value) for value in distinct.tolist()], dtype=np.int32)
        return np.asarray(found[positions])


def encode(values: Iterable[Any], name: str) -> tuple[Codes, Vocabulary]:
    """Turn a column of ids into codes that follow the ids' order."""
    positions, distinct = _factorize(values, name)
    if distinct.dtype.kind in "iu":
        ids, ranks = np.unique(distinct, return_inverse=True)
    else:
        texts = [id_text(value) for value in distinct.tolist()]
        holder = {text: position for position, text in enumerate(texts)}
        rank = {text: code for code, text in enumerate(sorted(holder, key=id_order))}
        ids = distinct[np.array([holder[text] for text in rank], dtype=np.intp)]
        ranks = np.array([rank[text] for text in texts], dtype=np.intp)
    return ranks.astype(np.int32)[positions], Vocabulary(ids)


def _factorize(values: Iterable[Any], name: str) -> tuple[NDArray[np.intp], NDArray[Any]]:
    if isinstance(values, pd.Series | pd.Index | np.ndarray):
        positions, distinct = pd.factorize(values)
    else:
        positions, distinct = pd.factorize(pd.Series(list(values), dtype=object))
    if len(positions) and positions.min() < 0:
        raise InputError(f"{name} is missing in row {int(positions.argmin())}. Fill or drop such rows.")
    refuse_rounded(np.asarray(distinct), name)
    return positions, np.asarray(distinct)
