"""What text means: when two labels are the same, which ones a cell lists, and what a column's name says."""

import ast
import contextlib
import json
import re
import unicodedata
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.ids import id_text
from curiopt.errors import InputError

_ID_WORDS = frozenset({"id", "ids", "uid", "uuid", "uri", "url", "sku", "asin"})
_PLAIN_SPACES = str.maketrans("\u00a0\u202f", "  ")
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[^()]*)\)")
_BRACKETED = re.compile(
    r"(?:array\()?\[(.*)\](?:,\s*dtype=[^()]*)?\)?|\{(.*)\}|\((\s*['\"].*,.*)\)", re.DOTALL
)
_ENTRY = re.compile(rf"{_QUOTED}|-?[0-9.]++|null|NULL|None|nan")
_ENTRIES = re.compile(rf"\s*+(?:(?:{_ENTRY.pattern})(?:[\s,]++|\Z))*+")
_BARE_ENTRY = re.compile(rf"\s*+({_QUOTED}|[^,]+)")


def words_of(name: object) -> list[str]:
    """The words of a column's name, in lower case.

    >>> words_of("sellerID"), words_of("l2_distance")
    (['seller', 'id'], ['l2', 'distance'])
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", str(name)).lower())


@lru_cache(maxsize=1024)
def holds_ids(name: object) -> bool:
    """Whether a column is named as one of ids, which are compared as they are written."""
    return not _ID_WORDS.isdisjoint(words_of(name)[-1:])


def spelling(value: object) -> str:
    """A label as a file's reader leaves it: trimmed, with composed accents and plain spaces."""
    text = id_text(value).strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN_SPACES)


def label(value: object) -> str:
    """The text by which a label is matched. It is Unicode's canonical caseless match.

    >>> label(" Bjo\\u0308rn") == label("BJÖRN")
    True
    """
    text = spelling(value)
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def printed_list(text: str) -> list[str] | None:
    """The entries of a list as JSON, Python, NumPy, Spark or PostgreSQL prints it. None for any other text.

    >>> printed_list("['Kite', 'Owl']"), printed_list("{Kite,Owl}"), printed_list("Kite")
    (['Kite', 'Owl'], ['Kite', 'Owl'], None)
    """
    if not (match := _BRACKETED.fullmatch(text.strip())):
        return None
    inner = _NUMPY_SCALAR.sub(r"\1", match[match.lastindex or 0])
    if _ENTRIES.fullmatch(inner):
        entries = _ENTRY.findall(inner)
    elif match[3] or re.search(r"""[\[\]{}]|['"]\s*:""", inner):
        return None
    else:
        entries = [entry.strip() for entry in _BARE_ENTRY.findall(inner)]
    return [_unquoted(entry) for entry in entries if entry not in ("null", "NULL", "None", "nan")]


def _unquoted(entry: str) -> str:
    for read in (json.loads, ast.literal_eval) if entry[0] in "'\"" else ():
        with contextlib.suppress(ValueError, SyntaxError):
            return str(read(entry))
    return entry


# Live requests bring the same cells again and again.
@lru_cache(maxsize=65_536, typed=True)
def listed(cell: Any, separator: str | None) -> tuple[str, ...]:
    """What one of `distinct_cells` names, as it is written: a list's entries, or text divided by `separator`."""
    if not isinstance(cell, tuple):
        text = id_text(cell)
        if (cell := printed_list(text)) is None:
            cell = text.split(separator) if separator else [text]
    names = (id_text(name).strip() for name in cell if not pd.isna(name))
    return tuple(dict.fromkeys(filter(None, names)))


def distinct_cells(column: Any) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's place among the distinct cells of a Series or array, or -1 if it is empty; and those cells."""
    if column.ndim > 1 or isinstance(column.dtype, pd.ArrowDtype):
        column = np.fromiter(column, object, len(column))
    if column.dtype == object and not {list, set, frozenset, np.ndarray}.isdisjoint(map(type, column)):
        column = np.fromiter(map(_hashable, column), object, len(column))
    try:
        positions, distinct = pd.factorize(column)
    except TypeError:
        raise InputError(
            "it holds mappings or nested lists. Give a value, or a list of values, in each cell"
        ) from None
    return positions, list(distinct)


def _hashable(cell: Any) -> Any:
    if isinstance(cell, set | frozenset):
        return tuple(sorted(cell, key=id_text))
    return tuple(cell) if isinstance(cell, list | np.ndarray) else cell
