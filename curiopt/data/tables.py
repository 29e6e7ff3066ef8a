"""The tables that callers pass in: pandas, or anything that speaks Arrow, and checks on their columns."""

from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from curiopt.errors import InputError


class ArrowStream(Protocol):
    """A table that offers Arrow's C stream interface, as those of Polars, PyArrow and DuckDB do."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Table = pd.DataFrame | ArrowStream


def is_table(value: object) -> bool:
    """Whether a value is a table, where an argument may also be a path or something else."""
    return hasattr(value, "__arrow_c_stream__") and not isinstance(value, pd.Series | pa.ChunkedArray)


def as_frame(table: object, what: str) -> pd.DataFrame:
    """A caller's table as a DataFrame. A DataFrame passes through, uncopied. `what` names it in errors.

    >>> as_frame(pa.table({"user_id": [7, 8]}), "events")["user_id"].tolist()
    [7, 8]
    """
    if isinstance(table, pd.DataFrame):
        return table
    try:
        arrow = pa.RecordBatchReader.from_stream(table).read_all()
    except (TypeError, pa.ArrowInvalid) as error:
        hint = " Call its collect() first." if hasattr(type(table), "collect") else ""
        if isinstance(error, pa.ArrowInvalid) and hasattr(table, "columns"):
            raise InputError(
                f"{what} has a column that Arrow cannot take ({error}). Cast or drop it."
            ) from None
        raise InputError(
            f"{what} must be a pandas DataFrame, or a Polars or Arrow table, not {type(table).__name__}.{hint}"
        ) from None
    columns = {position: as_series(column) for position, column in enumerate(arrow.columns)}
    return pd.DataFrame(columns, copy=False).set_axis(arrow.column_names, axis="columns")


def as_series(column: pa.ChunkedArray) -> pd.Series:
    """An Arrow column in pandas, with dates as datetimes, UUIDs as text, and integers exact."""
    kind = column.type
    if kind.num_fields and "_view" in str(kind):  # Polars's lists of text, which Arrow cannot convert
        return pd.Series(column.to_pylist(), dtype=object)
    if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():  # And its categories
        chunks = [chunk.dictionary.cast(pa.large_string()).take(chunk.indices) for chunk in column.chunks]
        column = pa.chunked_array(chunks, pa.large_string())
    if kind == pa.uuid():
        return pd.Series([cell and str(cell) for cell in column.to_pylist()])
    if pa.types.is_decimal(kind):  # Databases export ids so, and 2.000000000 must match 2.
        cells = column.to_pylist()
        whole = [None if cell is None else int(cell) for cell in cells]
        return pd.Series(pd.array(whole)) if whole == cells else pd.Series(cells, dtype=float)
    # With gaps, pandas would turn integers into floats, and long ids would lose digits.
    exact = {pa.uint64(): pd.UInt64Dtype()}.get(column.type, pd.Int64Dtype())
    mapper = {column.type: exact} if pa.types.is_integer(column.type) and column.null_count else {}
    series: pd.Series = column.to_pandas(types_mapper=mapper.get, date_as_object=False)
    return series


def require_columns(table: pd.DataFrame, columns: Iterable[str], what: str) -> None:
    """Refuse anything but a DataFrame that has each of `columns` once."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{what} must be a pandas DataFrame, not {type(table).__name__}.")
    found = list(table.columns)
    for column in columns:
        if found.count(column) != 1:
            fault = "more than one" if column in found else "no"
            raise InputError(f"{what}: {fault} {column} column. Found: {', '.join(map(str, found))}.")


def finite_column(table: pd.DataFrame, column: str, what: str) -> NDArray[np.float64]:
    """A column as floats, or an error that names its first entry that is not a finite number."""
    numbers = pd.to_numeric(table[column], errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    finite = np.isfinite(numbers)
    if not finite.all():
        row = int(finite.argmin())
        raise InputError(f"{what}: {column} is {table[column].iloc[row]} in row {row}, not a finite number.")
    return numbers


def spelling_in(names: Iterable[Any], name: str | None) -> str | None:
    """The column of this name or, if there is none, of this name in another case."""
    alike = [str(own) for own in names if name is not None and str(own).casefold() == name.casefold()]
    return name if name in alike else next(iter(alike), None)
