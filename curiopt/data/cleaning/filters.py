"""The conditions of --where."""

import operator
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.cleaning.values import Numbers
from curiopt.data.times import instant
from curiopt.errors import InputError

Mask = NDArray[np.bool_]

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"([^<>=!]++)(<=|>=|!=|==|=|<|>)\s*+(.*)")
_JOINED = re.compile(r"(?i)\s(and|or)\s.*[<>=]")
# What Python makes of an argument that is not in the locale's encoding.
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Condition:
    """A comparison of a column with a value, such as `Quantity > 0` or `Country = France`."""

    column: str
    relation: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        """Read COLUMN RELATION VALUE. Either side may stand in quotes."""
        found = _CONDITION.fullmatch(text.strip())
        if not found or re.match("[<>=]", found[3]) or _JOINED.search(found[3]) or _SURROGATE.search(text):
            raise InputError(
                f"--where is {text!r}. Write one column, one of = != < <= > >=, and a value, as in "
                "'Quantity > 0'. Repeat the flag for more conditions."
            )
        return cls(_unquoted(found[1].strip()), found[2].replace("==", "="), _unquoted(found[3]))

    def __str__(self) -> str:
        return f"{self.column} {self.relation} {self.value}"

    def holds(self, column: pd.Series, numbers: Numbers) -> Mask:
        """Where the condition holds. An empty cell equals the empty value alone, and has no order."""
        if self.relation in _ORDERS:
            return np.asarray(_ORDERS[self.relation](*self._operands(column, numbers)))
        # 4 is also 4.0, but 1.1 need not be 1.10.
        equal = self._equal(numbers.typed(column, merge=self.value.lstrip("-").isdecimal()), column)
        return equal if self.relation == "=" else ~equal

    def _operands(self, column: pd.Series, numbers: Numbers) -> tuple[Any, Any]:
        if column.dtype.kind == "M":
            return pd.to_datetime(column, utc=True), self._instant()
        try:
            bound = float(self.value)
        except ValueError:
            bound = np.nan
        if np.isnan(bound):
            raise InputError(f"--where '{self}': {self.value!r} is not a number.")
        return numbers.read(column), bound

    def _equal(self, typed: pd.Series, cells: pd.Series) -> Mask:
        if not self.value:
            return cells.isna().to_numpy()
        wanted: object = self.value
        if typed.dtype.kind == "M":
            typed, wanted = pd.to_datetime(typed, utc=True), self._instant()
        elif typed.dtype.kind == "b":
            wanted = {"true": True, "1": True, "false": False, "0": False}.get(self.value.lower())
        elif typed.dtype.kind in "iuf":
            wanted = pd.to_numeric(self.value, errors="coerce")
        return np.asarray((typed.isin([wanted]) & typed.notna()) | cells.isin([self.value]), dtype=bool)

    def _instant(self) -> pd.Timestamp:
        return pd.Timestamp(instant(self.value, f"--where '{self}'"), unit="us", tz="UTC")


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"`" else text
