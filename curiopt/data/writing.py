"""Tables to files: whole or not at all, and with no text that a spreadsheet would run."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from curiopt.data.atomic import PathLike, check_file, replacing
from curiopt.errors import InputError

# Text that begins so gets an apostrophe in front. Apostrophes of its own count, so that reading can undo it.
GUARDED = r"'*\s*[=+\-@]"
_NEEDS_GUARD = re.compile(rf"(?!-[0-9]+(\.[0-9]+)?\Z){GUARDED}")
_COMPRESSED = (".gz", ".bz2", ".xz")
_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".jsonl": "json", ".ndjson": "json", ".tsv": "tsv"}
_UNWRITTEN = (".xlsx", ".xls", ".ods", ".json", ".zip", ".zst", ".tar", ".feather", ".html")


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write CSV, TSV, JSON Lines or Parquet, by the suffix. Text formats may end in .gz, .bz2 or .xz.

    In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe in front, which
    curiopt's readers take off again. Any old file stays whole until the new one is.
    """
    write_tables({Path(path): frame})


def write_tables(tables: Mapping[Path, pd.DataFrame]) -> None:
    """`write_table` for several paths. No file is replaced until all are written."""
    with ExitStack() as stack:
        for path, frame in tables.items():
            form, scratch = check_table_path(path), stack.enter_context(replacing(path))
            if form == "parquet":
                _uniform(frame).to_parquet(scratch, index=False)
            elif form == "json":
                frame.to_json(scratch, orient="records", lines=True, date_format="iso", double_precision=15)
            else:
                write_csv(frame, scratch, "\t" if form == "tsv" else ",")


def write_csv(frame: pd.DataFrame, target: Path | IO[str], delimiter: str = ",") -> None:
    """Write formula-safe CSV to a file or a stream."""
    safe = frame.copy(deep=False)
    for position, kind in enumerate(frame.dtypes):
        if kind.kind in "OU":
            safe.isetitem(position, _guarded_column(frame.iloc[:, position]))
    safe.rename(columns=_guard).to_csv(target, sep=delimiter, index=False, lineterminator="\n")


def check_table_path(path: PathLike) -> str:
    """The format that a path asks for, or an error if a table cannot be written there."""
    check_file(path)
    name = Path(Path(path).name.lower())
    suffix = Path(name.stem).suffix if name.suffix in _COMPRESSED else name.suffix
    if suffix in _UNWRITTEN:
        raise InputError(f"{path}: {suffix} is not written. Name a .csv, .tsv, .jsonl or .parquet file.")
    return _FORMATS.get(suffix, "csv")


def _guarded_column(column: pd.Series) -> Any:
    cells = column.map(str, na_action="ignore") if column.dtype == object else column
    codes, texts = pd.factorize(cells)
    return np.array([*(_guard(str(text)) for text in texts), None], dtype=object)[codes]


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
