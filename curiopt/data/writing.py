"""Tables to files: whole or not at all, and with no text that a spreadsheet would run."""

import bz2
import gzip
import itertools
import json
import logging
import lzma
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from curiopt.data.atomic import PathLike, check_file, replacing
from curiopt.data.tables import Table, as_frame
from curiopt.errors import InputError

Append = Callable[[pd.DataFrame], int]
"""Adds rows, and counts the cells that gained an apostrophe. Every part must have the same columns."""

# Text that begins so gets an apostrophe in front. Apostrophes of its own count, so that reading can undo it.
GUARDED = r"'*\s*[=+\-@]"
_NEEDS_GUARD = re.compile(rf"(?!-[0-9]+(\.[0-9]+)?\Z){GUARDED}")
_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_JSON_ROWS = 100_000
_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".jsonl": "json", ".ndjson": "json", ".tsv": "tsv"}
_UNWRITTEN = (".xlsx", ".xls", ".ods", ".json", ".zip", ".zst", ".tar", ".feather", ".html")


def write_table(frame: Table, path: PathLike) -> None:
    """Write CSV, TSV, JSON Lines or Parquet, by the suffix. Text formats may end in .gz, .bz2 or .xz.

    In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe in front, which
    curiopt's readers take off again. Any old file stays whole until the new one is.

    Parameters
    ----------
    frame : pandas.DataFrame, or a Polars or Arrow table
        The rows. An index is not written.
    path : str or path
        The file, whose folder must exist.
    """
    write_tables({Path(path): as_frame(frame, "frame")})


def write_tables(tables: Mapping[Path, pd.DataFrame]) -> None:
    """`write_table` for several paths. No file is replaced until all are written."""
    guarded = {}
    with ExitStack() as stack:
        for path, frame in tables.items():
            form, scratch = check_table_path(path), stack.enter_context(replacing(path))
            if form == "parquet":
                _uniform(frame).to_parquet(scratch, index=False, write_page_checksum=True)
            else:
                with open_text(scratch) as file:
                    guarded[path.name] = appending_text(file, form)(frame)
    for line in guard_lines(guarded):
        logging.getLogger("curiopt").info(line)


def open_text(path: Path) -> IO[str]:
    """A file to write text to, compressed as its suffix says."""
    file: IO[str] = _COMPRESSED.get(path.suffix.lower(), open)(path, "wt", encoding="utf-8", newline="")
    return file


def appending_text(stream: IO[str], form: str = "csv") -> Append:
    """Write JSON Lines, or formula-safe CSV or TSV with the header before the first part alone."""
    parts = itertools.count()
    if form == "json":
        return lambda frame: _write_json(frame, stream)
    return lambda frame: _write_csv(frame, stream, "\t" if form == "tsv" else ",", header=not next(parts))


def _write_csv(frame: pd.DataFrame, stream: IO[str], delimiter: str, *, header: bool) -> int:
    safe, guarded = frame.copy(deep=False), 0
    for position, kind in enumerate(frame.dtypes):
        if kind.kind in "OU":
            cells, count = _guarded_column(frame.iloc[:, position])
            safe.isetitem(position, cells)
            guarded += count
    safe.rename(columns=_guard).to_csv(stream, sep=delimiter, header=header, index=False, lineterminator="\n")
    stream.flush()
    return guarded


def guard_lines(counts: Mapping[str, int]) -> list[str]:
    """A sentence for each file in which some cells gained an apostrophe."""
    return [
        f"In {name}, an apostrophe was put before {count:,} cell{'s' * (count != 1)} that a spreadsheet would run as "
        "a formula. curiopt takes it off when it reads; for other programs, write .parquet or .jsonl."
        for name, count in counts.items()
        if count
    ]


def write_parquet(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    """Write tables as one file, with a checksum for each page."""
    with path.open("wb") as file, pq.ParquetWriter(file, schema, write_page_checksum=True) as writer:
        for table in tables:
            writer.write_table(table.cast(schema))


def join_parquet(parts: Sequence[Path], path: Path) -> None:
    """One file of several, with one in memory at a time. A column may be empty in one, or have another type."""
    schemas = [pq.read_schema(part) for part in parts]
    schema = schemas[0]
    if any(other != schema for other in schemas):
        schema = pa.schema(_common([other.field(n) for other in schemas]) for n in range(len(schema)))
    write_parquet(map(read_whole, parts), schema, path)


def read_whole(path: PathLike, *, columns: list[str] | None = None) -> pa.Table:
    """One Parquet file as it was written. `pq.read_table` would add columns for folders called key=value."""
    with Path(path).open("rb") as file:
        return pq.ParquetFile(file, page_checksum_verification=True).read(columns)


def _common(fields: list[pa.Field]) -> pa.Field:
    try:
        return pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive")[0]
    except pa.ArrowTypeError:  # Numbers in one part and text in another become text, as within a part.
        return fields[0].with_type(pa.large_string())


def check_table_path(path: PathLike) -> str:
    """The format that a path asks for, or an error if a table cannot be written there."""
    check_file(path)
    name = Path(Path(path).name.lower())
    suffix = Path(name.stem).suffix if name.suffix in _COMPRESSED else name.suffix
    if suffix in _UNWRITTEN:
        raise InputError(f"{path}: {suffix} is not written. Name a .csv, .tsv, .jsonl or .parquet file.")
    return _FORMATS.get(suffix, "csv")


def _write_json(frame: pd.DataFrame, stream: IO[str]) -> int:
    """With Python's encoder, which writes every digit of a float. pandas stops at the fifteenth decimal place."""
    names = [str(name) for name in frame.columns]
    encode = json.JSONEncoder(separators=(",", ":"), default=_for_json).encode
    for start in range(0, len(frame), _JSON_ROWS):
        columns = [_json_cells(column) for _, column in frame.iloc[start : start + _JSON_ROWS].items()]
        stream.writelines(
            encode(dict(zip(names, row, strict=True))) + "\n" for row in zip(*columns, strict=True)
        )
    return 0


def _json_cells(column: pd.Series) -> list[Any]:
    """A column's values. JSON has no NaN and no infinity, so they become null."""
    if column.dtype.kind in "mM":
        return [cell for [cell] in json.loads(column.to_frame().to_json(orient="values", date_format="iso"))]
    cells = column.astype(object).where(column.notna(), None).tolist()
    return [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in cells]


def _for_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _guarded_column(column: pd.Series) -> tuple[Any, int]:
    cells = column.map(str, na_action="ignore") if column.dtype == object else column
    codes, texts = pd.factorize(cells)
    plain = [str(text) for text in texts]
    gained = np.array([*(bool(_NEEDS_GUARD.match(text)) for text in plain), False])
    return np.array([*map(_guard, plain), None], dtype=object)[codes], int(gained[codes].sum())


def _guard(text: object) -> object:
    if not isinstance(text, str):
        return text
    # Before Python 3.13 the csv module leaves a lone carriage return unquoted, where it would begin a row.
    text = re.sub("\r\n?", "\n", text) if "\r" in text else text
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def _uniform(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet holds one type in a column, so a mixture of numbers and text becomes text."""
    loose = [name for name in frame.columns if frame[name].dtype == object]
    mixed = [name for name in loose if pd.api.types.infer_dtype(frame[name]) == "mixed-integer"]
    return frame.astype(dict.fromkeys(mixed, "string"))
