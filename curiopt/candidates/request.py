"""One live request as `Candidates`, without DataFrames."""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from curiopt._loops import arrange, plain_floats, plainly_distinct
from curiopt.candidates import readers
from curiopt.candidates.arrays import CURIOSITY_COLUMNS, Candidates
from curiopt.candidates.columns import ColumnCache, Columns
from curiopt.candidates.history import History
from curiopt.candidates.shown import Shown
from curiopt.candidates.sorting import Findings, warn_of_repeats
from curiopt.data.ids import Codes, Vocabulary, id_order, id_text
from curiopt.data.limits import check_candidates
from curiopt.data.scores import higher_is_better
from curiopt.data.tables import as_frame, is_table
from curiopt.errors import InputError
from curiopt_solvers.program.arrays import Floats


class Known(NamedTuple):
    """What a reranker adds to a request: columns with an entry for each candidate, and a table of items.

    `codes` are the candidates' rows of that table, and `codes_of` finds those of other ids.
    """

    columns: dict[str, Any]
    items: ColumnCache
    codes: Codes
    codes_of: Callable[[Iterable[Any], str], Codes]
    history: History | None


def listed_ids(item_ids: Iterable[Any], name: str) -> list[Any]:
    """The ids as a list of their own."""
    if type(item_ids) is not list:
        if isinstance(item_ids, str | Set) or not isinstance(item_ids, Iterable):
            raise InputError(f"{name} must be a list of ids, not {type(item_ids).__name__}.")
        item_ids = item_ids.tolist() if isinstance(item_ids, np.ndarray) else item_ids
    ids = list(item_ids)
    check_candidates(len(ids))
    return ids


def given_columns(columns: Any, count: int) -> dict[str, NDArray[Any]]:
    """A request's own columns as arrays. One number, such as a user's limit, stands for every candidate."""
    if columns is None:
        return {}
    if is_table(columns):
        columns = as_frame(columns, "columns")
    if not isinstance(columns, Mapping | pd.DataFrame):
        raise InputError(
            f"columns must map names to an entry for each candidate, not be a {type(columns).__name__}."
        )
    return {str(name): _column(str(name), cells, count) for name, cells in columns.items()}


def from_request(
    user_id: object,
    ids: list[Any],
    scores: ArrayLike,
    known: Known,
    shown: list[Any],
    *,
    lower_is_better: bool = False,
) -> Candidates:
    """The candidates of one user, less those that are `shown`."""
    count, own = len(ids), known.columns
    own["score"] = score = checked_scores(scores, count)
    score = higher_is_better(score) if lower_is_better else score
    own["item_id"] = distinct = np.fromiter(ids, object, count)
    user, item, hidden, pages = np.zeros(count, np.int32), np.arange(count, dtype=np.int32), 0, None
    table, novelty = ColumnCache(own), own.get("novelty")
    if shown:
        pages, repeated = _shown(shown, ids, table, known)
        hidden, score = int(repeated.sum()), np.where(repeated, -np.inf, score)
    last_key = score if novelty is None else novelty
    rows, offsets, relevance, found = arrange(user, item, 1, count, score, last_key)
    findings = Findings(found[0] - hidden, *found[1:])
    if findings.unusable:
        first = int((score < np.inf).argmin())
        raise InputError(f"scores[{first}] is {score[first]}, not a finite number.")
    # Codes need follow the ids' order only where scores tie, or where an id may repeat, perhaps in another type.
    if findings.tied or not plainly_distinct(ids):
        item, distinct = _ordered_codes(ids)
        rows, offsets, relevance, found = arrange(user, item, 1, count, score, last_key)
        findings = Findings(found[0] - hidden, *found[1:])
        warn_of_repeats(findings.repeated)
    curiousness, atp = own.get("curiousness"), own.get("atp")
    return Candidates(
        Vocabulary(np.array((user_id,), object)), offsets, Vocabulary(distinct), item[rows], rows, score, relevance,
        None if novelty is None else novelty[rows], None if curiousness is None else curiousness[rows],
        None if atp is None else atp[:1] if count else np.zeros(1),
        Columns(((table, rows), (known.items, known.codes.take(rows)))), findings, pages, known.history,
    )  # fmt: skip


def checked_scores(scores: ArrayLike, count: int) -> Floats:
    """A request's scores as an array of its own."""
    if isinstance(scores, list) and len(score := plain_floats(scores)) == len(scores) == count:
        return score
    try:
        score = np.array(scores, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"scores must hold numbers: {error}") from None
    if score.shape != (count,):
        raise InputError(f"scores has shape {score.shape}; give one score for each of the {count} item_ids.")
    return score


def _ordered_codes(ids: list[Any]) -> tuple[Codes, NDArray[Any]]:
    texts = [id_text(item) for item in ids]
    code = {text: place for place, text in enumerate(sorted(set(texts), key=id_order))}
    return np.array([code[text] for text in texts], np.int32), np.array(list(code), object)


def _shown(
    shown: list[Any], ids: list[Any], table: ColumnCache, known: Known
) -> tuple[Shown, NDArray[np.bool_]]:
    """The shown items, from the last, and which of the request's items are among them."""
    latest_first, texts = shown[::-1], list(map(id_text, ids))
    row_of, wanted = dict(zip(texts, range(len(ids)), strict=True)), list(map(id_text, latest_first))
    rows = np.array([row_of.get(text, -1) for text in wanted], np.int64)
    columns = Columns(((table, rows), (known.items, known.codes_of(latest_first, "shown"))))
    pages = Shown(
        np.zeros(len(shown), np.int64),
        np.array(wanted, object),
        np.arange(1, len(shown) + 1),
        np.array([len(shown)]),
        columns,
    )
    return pages, np.fromiter(map(set(wanted).__contains__, texts), np.bool_, len(ids))


def _column(name: str, cells: Any, count: int) -> NDArray[Any]:
    if isinstance(cells, int | float | np.number | np.bool_):
        return np.full(count, cells)
    if hasattr(cells, "toarray"):
        cells = cells.toarray()
    elif isinstance(cells, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        # With gaps, long whole numbers would become floats and lose digits.
        cells = cells.to_numpy(object if isinstance(cells.dtype, pd.Int64Dtype | pd.UInt64Dtype) else None)
    elif hasattr(cells, "to_pylist") or hasattr(cells, "to_list"):  # Arrow and Polars
        cells = cells.to_pylist() if hasattr(cells, "to_pylist") else cells.to_list()
    elif hasattr(cells, "__array__"):
        cells = np.asarray(cells)
    if isinstance(cells, list | tuple):
        plain = set(map(type, cells)) in ({bool}, {float}, {int, float})
        cells = np.array(cells) if plain else np.fromiter(cells, object, len(cells))
    column: NDArray[Any] = cells if isinstance(cells, np.ndarray) else pd.Series(cells).to_numpy()
    if column.shape[:1] != (count,) or column.ndim > 2:
        raise InputError(
            f"columns: {name} has shape {column.shape}; give an entry for each of the {count} item_ids."
        )
    return _finite(name, column) if name in CURIOSITY_COLUMNS else column


def _finite(name: str, column: NDArray[Any]) -> Floats:
    values: Floats = ColumnCache({name: column}).read(name, readers.numbers)[:-1]
    if (empty := np.isnan(values)).any():
        raise InputError(f"columns: {name}[{empty.argmax()}] is empty. Give a finite number.")
    return values
