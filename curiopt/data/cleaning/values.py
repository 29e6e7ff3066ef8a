"""From cells to ids, text, numbers and truth values. Each distinct text is read once."""

import logging
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from curiopt.data.ids import ROUNDED, id_text, refuse_rounded
from curiopt.data.limits import MAX_FIELD_LENGTH
from curiopt.data.writing import GUARDED
from curiopt.errors import CurioptWarning, InputError

Floats = NDArray[np.float64]

# What databases, spreadsheets and pandas write for an empty cell. In this very spelling, they are gaps anywhere.
GAPS = (
    *("\\N", "NULL", "[NULL]", "(null)", "<null>", "<NA>", "NaN"),
    *("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"),
)
# These mean "no value" among numbers, times and truth values, in any case. As an id or a name they are text.
NO_VALUE = ("na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-")

_SPACES = " \u00a0\u202f"
_MINUS = "\N{MINUS SIGN}"
_NUMBER = (
    rf"[-+{_MINUS}]?"
    + r"(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+)(?:{point}[0-9]*)?|{point}[0-9]+)"
)
_INFINITY = f"[-+{_MINUS}]?(?i:inf|infinity)"
_STYLES = {
    point: "(?:"
    + _NUMBER.format(point=f"[{point}]", group=group + _SPACES)
    + f"(?:[eE][+-]?[0-9]+)?|{_INFINITY})"
    for point, group in (".,", ",.")
}
# A float as text: with an exponent or, from 16 digits on, with ".0". Spreadsheets cut theirs to six digits.
_FLOAT = r"-?[1-9](?:\.[0-9]+[eE]\+?[0-9]{2}|[eE]\+[0-9]{2}|[0-9]{15,}\.0)"
_CUT = r"[1-9][.,][0-9]{1,5}E\+1[1-9]"
_TRUTH = {"true": True, "false": False}


def is_text(column: pd.Series) -> bool:
    """Whether a column's cells are still text."""
    return isinstance(column.dtype, pd.CategoricalDtype)


def distinct(column: pd.Series) -> pd.Series:
    """The texts of a categorical column, in the order of their codes."""
    return pd.Series(column.cat.categories, dtype="string[pyarrow]")


def rewrite(column: pd.Series, change: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Apply `change` to each distinct text. What it leaves empty is missing."""
    before = distinct(column)
    changed = change(before)
    if changed.equals(before) and not (before == "").any():
        return column
    codes, texts = pd.factorize(changed.mask(changed == ""))
    new_codes = np.append(codes, -1).astype(np.int32)[column.cat.codes.to_numpy()]
    categories = pd.Categorical.from_codes(new_codes, pd.Index(texts.astype(str)), validate=False)
    return pd.Series(categories, index=column.index, name=column.name)


def in_use(column: pd.Series) -> pd.Series:
    """The column without the texts that only dropped rows held."""
    used = np.zeros(len(column.cat.categories) + 1, dtype=bool)  # The last stands for the code -1.
    used[column.cat.codes.to_numpy()] = True
    return column if used[:-1].all() else rewrite(column, lambda texts: texts.where(used[:-1]))


def tidy(column: pd.Series, where: str, *, guarded: bool, is_id: bool) -> pd.Series:
    """A file's column with each text `cleaned`. If `guarded`, undo the guard that `write_table` puts on formulas."""
    if not is_text(column):
        return column
    column = in_use(column)
    long = (distinct(column).str.len() > MAX_FIELD_LENGTH).to_numpy(dtype=bool)
    if long.any():
        row = _first_row(column, long)
        raise InputError(
            f"{where}: {column.name} in data row {row} is above the limit of {MAX_FIELD_LENGTH:,} characters."
        )

    def clean(texts: pd.Series) -> pd.Series:
        texts = cleaned(texts, is_id=is_id)
        # pandas runs this replacement in Python, cell by cell.
        if guarded and texts.str.startswith("'").any():
            texts = texts.str.replace(f"^'({GUARDED})", r"\1", regex=True)
        return texts

    return rewrite(column, clean)


def cleaned(texts: pd.Series, *, is_id: bool = False) -> pd.Series:
    """Trim texts, compose their accents, empty the `GAPS` and, except in ids, make no-break spaces plain."""
    texts = texts.str.strip()
    if texts.str.contains(r"[^\x01-\x7f]").any():
        texts = texts.str.strip("\0").str.normalize("NFC")
        texts = texts if is_id else texts.str.replace(f"[{_SPACES}]", " ", regex=True)
    return texts.mask(texts.isin(GAPS), "")


def as_text(column: pd.Series) -> pd.Series:
    """A column of a caller's table as a file would give it: categorical text."""
    codes, texts = pd.factorize(column.astype(str).where(column.notna()))
    return pd.Series(pd.Categorical.from_codes(codes, texts), index=column.index, name=column.name)


def as_ids(column: pd.Series, where: str) -> pd.Series:
    """Ids as they are, except that a column of 12.0, 13.0, ... is what a gap made of 12, 13, ..."""
    if column.dtype.kind == "f":
        refuse_rounded(column.to_numpy(), f"{where}: {column.name}")
        if ((column % 1 == 0) | column.isna()).all():
            return column.astype("Int64" if column.hasnans else np.int64)
    if not is_text(column):
        return column
    texts = distinct(column)
    if (faulty := rounded(texts)).any():
        raise cell_error(column, faulty, where, ROUNDED)
    gaps = texts.str.lower().isin(NO_VALUE)
    if not gaps.all() and texts[~gaps].str.fullmatch(r"-?(?:0|[1-9][0-9]*)\.0").all():
        logging.getLogger("curiopt").info(f"{where}: every {column.name} ends in .0; read as whole numbers.")
        return rewrite(column, lambda texts: texts.str.removesuffix(".0"))
    return column


def rounded(texts: pd.Series) -> NDArray[np.bool_]:
    """Which ids were floats, and lost digits, before they became text."""
    floats = texts.where(texts.str.fullmatch(_FLOAT)).astype("float64[pyarrow]")
    return ((floats.abs() >= 2.0**53).fillna(False) | texts.str.fullmatch(_CUT)).to_numpy(dtype=bool)


def joined(parts: Sequence[pd.Series]) -> pd.Series:
    """One id from several columns, as Artist/_/Title. It is missing where any part is."""
    codes, texts = np.zeros(len(parts[0]), np.int64), [""]
    for place, part in enumerate(parts):
        own, names = pd.factorize(part)
        words = [("/_/" if place else "") + id_text(name) for name in names]
        whole = (codes >= 0) & (own >= 0)
        pair_codes, pairs = pd.factorize(codes[whole] * len(words) + own[whole])
        texts = [texts[pair // len(words)] + words[pair % len(words)] for pair in pairs.tolist()]
        codes = np.full(len(part), -1)
        codes[whole] = pair_codes
    merged, categories = pd.factorize(pd.Index(texts, dtype=str))
    return pd.Series(
        pd.Categorical.from_codes(np.append(merged, -1)[codes], categories), index=parts[0].index
    )


def id_kinds(column: pd.Series) -> Counter[tuple[str, str]]:
    """The rows of a column of ids, by its name and their kind: "number", "name", or a text such as NA."""
    if not is_text(column):
        return Counter()
    texts = distinct(column)
    kinds = np.where(texts.str.fullmatch(r"[0-9.]+"), "number", "name")
    rows = column.value_counts(sort=False).to_numpy()
    totals = pd.Series(rows).groupby(texts.where(texts.str.lower().isin(NO_VALUE), kinds)).sum()
    return Counter({(str(column.name), str(kind)): int(count) for kind, count in totals.items() if count})


def warn_of_gaps_as_ids(
    kinds: Counter[tuple[str, str]], where: str, flag: str | None, users: str | None
) -> None:
    """In the column of `users`, or among ids that are otherwise numbers, NA is more likely a gap than a name."""
    for (name, gap), rows in kinds.items():
        if gap.lower() in NO_VALUE and (name == users or (kinds[name, "number"] and not kinds[name, "name"])):
            remedy = f"leave those rows out with {flag} '{name} != {gap}'" if flag else "remove those rows"
            message = (
                f"{where}: {name} is {gap} in {rows:,} rows, which is read as an id. "
                f"If it marks a gap, {remedy}."
            )
            warnings.warn(message, CurioptWarning, stacklevel=2)


def without_gaps(column: pd.Series) -> pd.Series:
    """The column with NA, null and the like as missing."""
    return rewrite(column, lambda t: t.mask(t.str.lower().isin(NO_VALUE))) if is_text(column) else column


def cell_error(column: pd.Series, faulty: NDArray[np.bool_], where: str, complaint: str) -> InputError:
    """An error that shows the first cell whose distinct text is `faulty`."""
    row = _first_row(column, faulty)
    return InputError(f"{where}: {column.name} is {str(column[row])[:60]!r} in data row {row}, {complaint}")


def _first_row(column: pd.Series, faulty: NDArray[np.bool_]) -> int:
    return int(column.index[int(np.append(faulty, False)[column.cat.codes.to_numpy()].argmax())])


@dataclass(frozen=True)
class Numbers:
    """Reads one file's numbers. A column shows its own decimal mark, unless all it has is like 1,234."""

    where: str
    decimal: str | None = None
    delimiter: str | None = None

    def read(self, column: pd.Series) -> Floats:
        """The column as floats, with NaN for gaps, or an error that names a cell that is no number."""
        if not is_text(column):
            if column.dtype.kind not in "iufb":
                raise InputError(f"{self.where}: {column.name} holds {column.dtype} values, not numbers.")
            return column.to_numpy(dtype=np.float64, na_value=np.nan)
        column = in_use(without_gaps(column))
        return np.append(_parse(distinct(column), self._point(column)), np.nan)[column.cat.codes.to_numpy()]

    def typed(self, column: pd.Series, *, merge: bool = False) -> pd.Series:
        """A further column, for rules: truth values or numbers if every cell is one, and else text.

        Unless they may `merge`, cells such as 1.1 and 1.10 stay text, in a form that rules can still add up.
        """
        if not is_text(column):
            return column
        values = in_use(without_gaps(column))
        texts = distinct(values)
        if len(texts) and texts.str.lower().isin(list(_TRUTH)).all():
            truth = (texts.str.lower() == "true").array.take(values.cat.codes.to_numpy(), allow_fill=True)
            return pd.Series(truth, index=column.index).astype("boolean" if values.hasnans else bool)
        # Leading zeros, a plus and long runs of digits mark codes, which a number would change.
        codes = texts.str.fullmatch(r"0[0-9]+|\+[0-9]+|[0-9]{16,}|[0-9]+[eE][0-9]+")
        only_words = not texts.str.contains("[0-9]").any()  # Infinity is also a title.
        if only_words or codes.any() or not any(fit.all() for fit in self._fits(texts).values()):
            return plain(column)
        try:
            numbers = pd.Series(self.read(values), index=column.index)
        except InputError as error:
            warnings.warn(f"{error} Until then the column is text.", CurioptWarning, stacklevel=2)
            return plain(column)
        if not merge and numbers.nunique() < len(texts):
            return plain(rewrite(values, lambda texts: _bare(texts, self._point(values))))
        whole = texts.str.fullmatch(f"[-{_MINUS}]?[0-9]+").all()
        return numbers.astype("Int64" if values.hasnans else np.int64) if whole else numbers

    def _fits(self, texts: pd.Series) -> dict[str, NDArray[np.bool_]]:
        marks = self.decimal or (".," if texts.str.contains(",").any() or self.delimiter == ";" else ".")
        return {point: texts.str.fullmatch(_STYLES[point]).to_numpy(dtype=bool) for point in marks}

    def _point(self, column: pd.Series) -> str:
        """The decimal mark of a column without gaps."""
        texts = distinct(column)
        fits = self._fits(texts)
        points = [point for point, fit in fits.items() if fit.all()]
        if not points:
            nearest = max(fits.values(), key=np.count_nonzero)
            raise cell_error(
                column, ~nearest, self.where, "which is not a number like the others. Correct it."
            )
        if len(points) == 1 or not (differ := _parse(texts, ".") != _parse(texts, ",")).any():
            return points[0]
        if self.delimiter == ";" and not texts.str.contains(".", regex=False).any():
            return ","
        complaint = (
            "which could have decimals or thousands. Name the decimal mark: --decimal , or --decimal ."
        )
        raise cell_error(column, differ, self.where, complaint)


def plain(column: pd.Series) -> pd.Series:
    """Categorical text as ordinary text."""
    if not is_text(column):
        return column
    texts = column.cat.categories.array.take(column.cat.codes.to_numpy(), allow_fill=True)
    return pd.Series(texts, index=column.index, name=column.name)


def all_plain(table: pd.DataFrame) -> pd.DataFrame:
    """A table with `plain` text. Its other columns are not copied."""
    return pd.DataFrame({name: plain(column) for name, column in table.items()}, copy=False)


def _parse(texts: pd.Series, point: str) -> Floats:
    return np.asarray(pa.array(_bare(texts, point).str.replace("+", "", regex=False)).cast(pa.float64()))


def _bare(texts: pd.Series, point: str) -> pd.Series:
    """Numbers without their grouping, and with a point and a plain minus."""
    grouping = _SPACES + ("," if point == "." else ".")
    bare = texts.str.replace(f"[{grouping}]", "", regex=True).str.replace(",", ".", regex=False)
    return bare.str.replace(_MINUS, "-", regex=False)
