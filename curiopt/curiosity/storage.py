"""The "curiosity" section of a saved model.

It holds what the model was told: settings, events and item table. A late event can change the novelty of all
that follow it, so `update` needs the events in any case; the rest is rebuilt from them in one pass, which
keeps the memory's layout out of the format.
"""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.curiosity.settings import CuriositySettings
from curiopt.curiosity.snapshot import Snapshot
from curiopt.data.archive import Section
from curiopt.data.ids import Vocabulary, id_text
from curiopt.data.log import Log

SECTION = "curiosity"


def to_section(snapshot: Snapshot) -> Section:
    """The snapshot as settings and arrays."""
    histories = [block.histories for block in snapshot.blocks]
    described = snapshot.catalogue.described
    arrays: dict[str, NDArray[Any]] = {
        "user_ids": snapshot.users.ids,
        "item_ids": snapshot.catalogue.items.ids,
        "event_counts": _joined([np.diff(part.offsets) for part in histories], np.int64),
        "event_items": _joined([part.item for part in histories], np.int32),
        "event_times": _joined([part.time for part in histories], np.int64),
        "described_items": described.index.to_numpy(dtype=np.int64),
    }
    if own := [part.stimulus for part in histories if part.stimulus is not None]:
        arrays["event_stimuli"] = _joined(own, np.float64)
    columns: list[dict[str, Any]] = []
    for n, (name, column) in enumerate(described.items()):
        columns.append({"name": name, "dtype": str(column.dtype)})
        if name in snapshot.catalogue.derived:
            columns[-1]["derived"] = True
        if (matrix := _as_matrix(column)) is not None:
            arrays[f"vectors_{n}"], arrays[f"vector_rows_{n}"] = matrix, np.flatnonzero(column.notna())
            columns[-1]["cells"] = "list" if isinstance(column.dropna().iloc[0], list) else "array"
        arrays[f"column_{n}"] = _stored(column) if matrix is None else np.full(len(column), None)
    return Section(
        {"options": asdict(snapshot.settings), "period": snapshot.period, "columns": columns}, arrays
    )


def from_section(section: Section) -> Snapshot:
    """Rebuild the snapshot. A section that contradicts itself raises KeyError, TypeError or ValueError."""
    saved, arrays = section.settings, section.arrays
    settings = CuriositySettings(**saved["options"])
    period = None if saved["period"] is None else (int(saved["period"][0]), int(saved["period"][1]))
    log = _log(arrays)
    items = None
    if saved["columns"]:
        rows = arrays["described_items"]
        _require_within(rows, len(log.items), "described_items")
        columns = {}
        for n, column in enumerate(saved["columns"]):
            cells = arrays[f"column_{n}"]
            if "cells" in column:
                matrix = arrays[f"vectors_{n}"]
                vectors = matrix.tolist() if column["cells"] == "list" else matrix
                cells[arrays[f"vector_rows_{n}"]] = np.fromiter(vectors, object, len(matrix))
            columns[column["name"]] = _restored(cells, column["dtype"])
        items = pd.DataFrame({"item_id": log.items.ids[rows], **columns})
        # A saved table may hold two spellings of one id, such as "a" and "a ".
        items = items[~items["item_id"].map(id_text).duplicated()]
    snapshot = Snapshot.empty(settings, period).grown(log, items)
    derived = tuple(column["name"] for column in saved["columns"] if "derived" in column)
    return replace(snapshot, catalogue=replace(snapshot.catalogue, derived=derived))


def _joined(parts: list[NDArray[Any]], dtype: type) -> NDArray[Any]:
    """A model for a cluster is saved with no events, which lie beside it."""
    return np.concatenate([np.empty(0, dtype), *parts])


def _vocabulary(ids: NDArray[Any]) -> Vocabulary:
    if ids.ndim != 1 or not pd.Index(ids).is_unique:
        raise ValueError("the ids are not a list of distinct values")
    return Vocabulary(ids)


def _log(arrays: dict[str, NDArray[Any]]) -> Log:
    users, items = _vocabulary(arrays["user_ids"]), _vocabulary(arrays["item_ids"])
    counts = arrays["event_counts"]
    item = arrays["event_items"].astype(np.int32, casting="equiv", copy=False)
    time = arrays["event_times"].astype(np.int64, casting="equiv", copy=False)
    _require_within(item, len(items), "event_items")
    if counts.shape != (len(users),) or (counts < 1).any() or not item.shape == time.shape == (counts.sum(),):
        raise ValueError("event_counts does not match the users and events")
    own = (
        arrays["event_stimuli"].astype(np.float64).reshape(item.shape) if "event_stimuli" in arrays else None
    )
    return Log(users, items, np.repeat(np.arange(len(users), dtype=np.int32), counts), item, time, None, own)


def _require_within(codes: NDArray[Any], size: int, name: str) -> None:
    if len(codes) and not 0 <= codes.min() <= codes.max() < size:
        raise ValueError(f"{name} points outside item_ids")


def _as_matrix(column: "pd.Series[Any]") -> NDArray[Any] | None:
    """The cells that are not empty, a row each, if all are vectors of floats and equally long."""
    cells = column.dropna().tolist() if column.dtype == object else []
    if set(map(type, cells)) not in ({list}, {np.ndarray}) or len(set(map(len, cells))) > 1:
        return None
    if not all(isinstance(entry, float | np.floating) for entry in cells[0]):
        return None
    try:
        matrix = np.array(cells)
    except ValueError:  # Some cell holds lists.
        return None
    return matrix if matrix.dtype.kind == "f" else None


def _stored(column: "pd.Series[Any]") -> NDArray[Any]:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column.to_numpy()
    cells = (None if missing else _plain(cell) for cell, missing in zip(column, column.isna(), strict=True))
    return np.fromiter(cells, dtype=object, count=len(column))


def _plain(cell: Any) -> Any:
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return cell.tolist() if isinstance(cell, np.ndarray) else cell


def _restored(values: NDArray[Any], dtype: Any) -> "pd.Series[Any]":
    column = pd.Series(values, dtype=values.dtype)
    try:
        return column.astype(dtype).where(column.notna())
    except (TypeError, ValueError, NotImplementedError):
        # pandas cannot build every type from its name; nested Arrow types stay as lists.
        return column
