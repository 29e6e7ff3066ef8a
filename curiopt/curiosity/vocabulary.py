"""Ids whose codes stay put when more ids arrive."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt._loops import look_up
from curiopt.data.ids import Codes, Vocabulary, encode, id_order, id_text, refuse_rounded
from curiopt.errors import InputError


class GrowingVocabulary(Vocabulary):
    """A vocabulary that grows at its end, by copy, and looks up a few ids in a few microseconds."""

    def __init__(self, ids: NDArray[Any], lookup: dict[object, int] | None = None) -> None:
        super().__init__(ids)
        self._lookup = lookup

    def lookup(self) -> dict[object, int]:
        """Each code under its id's text, and under the integer that the text spells, if any."""
        # Built without a lock, which a fork could inherit while held. Racing threads build equal tables.
        if self._lookup is None:
            self._lookup = _spellings(self.ids, 0)
        return self._lookup

    def code(self, value: object) -> int:
        lookup = self._lookup or self.lookup()
        if (type(value) is int or type(value) is str) and (code := lookup.get(value)) is not None:
            return code
        return lookup.get(id_text(value), -1)

    def checked_code(self, value: object, name: str) -> int:
        """`code`, refusing what is no id at all."""
        code = self.code(value)
        if code < 0 and not isinstance(value, int | str) and (np.iterable(value) or pd.isna([value])[0]):
            raise InputError(f"{name} is {value!r}; give a number or text.")
        if isinstance(value, float | np.floating):
            refuse_rounded(np.array([value]), name)
        return code

    def few_codes(self, values: Iterable[Any], name: str) -> Codes:
        """`codes` without the fixed cost of pandas."""
        if type(values) is list:
            ids = values
        elif isinstance(values, str) or not np.iterable(values):
            raise InputError(f"{name} is {values!r}; give a sequence of ids.")
        else:
            ids = values.tolist() if hasattr(values, "tolist") else list(values)
        codes, doubtful = look_up(self._lookup or self.lookup(), ids)
        for position in doubtful.tolist():
            # Trimmed ASCII is its own text, so the lookup has already failed to find it.
            if not (type(value := ids[position]) is str and value.isascii() and value == value.strip()):
                codes[position] = self.checked_code(value, f"{name}[{position}]")
        return codes

    def extended(self, others: Vocabulary) -> tuple["GrowingVocabulary", Codes]:
        """A vocabulary that also holds `others`, and the code there of each of them."""
        if not len(self):
            return GrowingVocabulary(others.ids), np.arange(len(others), dtype=np.int32)
        codes = self.codes(others.ids) if self._lookup is None else self.few_codes(others.ids, "ids")
        new = codes < 0
        if not new.any():
            return self, codes
        codes[new] = len(self) + np.arange(np.count_nonzero(new))
        added = others.ids[new]
        lookup = None if self._lookup is None else self._lookup | _spellings(added, len(self))
        return GrowingVocabulary(_joined(self.ids, added), lookup), codes

    def ranks(self) -> Codes:
        """Each code's position when the ids are sorted."""
        return encode(self.ids, "ids")[0]


def _spellings(ids: NDArray[Any], first: int) -> dict[object, int]:
    lookup: dict[object, int] = {}
    for code, value in enumerate(ids.tolist(), first):
        text = id_text(value)
        lookup[text] = code
        is_text, number, _ = id_order(text)
        if not is_text:
            lookup[number] = code
    return lookup


def _joined(ids: NDArray[Any], added: NDArray[Any]) -> NDArray[Any]:
    """Both arrays in one, as integers still if the added ids spell integers."""
    if ids.dtype.kind == added.dtype.kind:
        return np.concatenate([ids, added])
    if ids.dtype.kind == "i":
        orders = [id_order(id_text(value)) for value in added.tolist()]
        if all(not is_text and abs(number) < 2**63 for is_text, number, _ in orders):
            return np.concatenate([ids, np.array([number for _, number, _ in orders], dtype=np.int64)])
    return np.concatenate([ids.astype(object), added.astype(object)])
