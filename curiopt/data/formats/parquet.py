"""Parquet files and folders. Each file is read with its own types, and only the wanted columns must agree."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from curiopt.data.columns import Wanted
from curiopt.data.formats.cells import TEXT, Cells, compact
from curiopt.errors import InputError

_BATCH_ROWS = 1 << 20
_MAGIC = (b"PAR1", b"PARE")  # At both ends of a file. The second marks an encrypted one.
_TABLE_LOGS = {"a Delta": "_delta_log", "a Hudi": ".hoodie", "an Iceberg": "metadata/*.metadata.json"}
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    """Row groups of one file, each by its number with its count of rows.

    `keys` are the values in the names of its folders, as in user_id=007, which are text. `index` is a range
    that pandas saved as an index, and so as no column: its name, start and step.
    """

    path: Path
    groups: Mapping[int, int]
    keys: Mapping[str, str | None]
    index: tuple[str, int, int] | None


@dataclass(frozen=True)
class Columns:
    """The wanted columns of a file or folder, in types that suit all its files. `names` are all its columns."""

    schema: pa.Schema
    names: Sequence[str]
    where: str

    def read(self, part: Part, rows: int = _BATCH_ROWS) -> Iterator[pa.RecordBatch]:
        """A part in batches of at most so many rows, however large its row groups are."""
        options = {"buffer_size": 1 << 20, "pre_buffer": False, "page_checksum_verification": True}
        with _reading(self.where), pq.ParquetFile(part.path, **options) as file:
            held = file.schema_arrow
            stored = [name for name in self.schema.names if _type_of(name, held) is not None]
            above = sum(file.metadata.row_group(group).num_rows for group in range(min(part.groups)))
            for batch in file.iter_batches(rows, list(part.groups), stored, use_threads=False):
                columns = [
                    _conformed(compact(_column(batch, field.name, part, above)), field.type)
                    for field in self.schema
                ]
                yield pa.record_batch(columns, schema=self.schema)
                above += len(batch)

    def cells(self, batches: Iterable[pa.RecordBatch]) -> Cells:
        """Batches that `read` gave, as one table."""
        return Cells(pa.Table.from_batches(batches, self.schema), self.names)


def is_parquet(path: Path) -> bool:
    """A folder, or a file by its first bytes: Parquet that is compressed inside is often named .parquet.gz."""
    if not path.is_file():
        return path.is_dir()
    with path.open("rb") as stream:
        return stream.read(4) in _MAGIC


def read_parquet(path: Path, where: str, wanted: Wanted) -> Cells:
    """The wanted columns of a file or a folder."""
    columns, parts = inspect(path, where, wanted)
    return columns.cells(batch for part in parts for batch in columns.read(part))


def inspect(path: Path, where: str, wanted: Wanted) -> tuple[Columns, list[Part]]:
    """Find the wanted columns and the row groups, from the files' footers alone."""
    path, parts, schemas = path.resolve(), list[Part](), list[pa.Schema]()
    for file in _files(path, where) if path.is_dir() else [path]:
        place = f"{where}: {file.relative_to(path)}" if path.is_dir() else where
        with _reading(place):
            _require_ending(file, place)
            part, schema = _footer(file, file.relative_to(path).parent.parts)
        parts += [part] if part.groups else []
        schemas += [] if schema in schemas[-1:] else [schema]
    names = list(dict.fromkeys(name for schema in schemas for name in schema.names))
    names += [name for name in wanted.nested(names) if any(_type_of(name, s) is not None for s in schemas)]
    fields = [(name, _common_type(name, schemas)) for name in wanted.select(names, where)]
    return Columns(pa.schema(fields), names, where), parts


def _files(folder: Path, where: str) -> list[Path]:
    """The data files of a folder. Arrow skips the names that begin with a point or an underscore."""
    listed = ds.dataset(folder, pa.schema([]), format="parquet").files
    files = [Path(name) for name in sorted(listed)]
    for place in {parent for file in files for parent in file.parents}:
        for kind, log in _TABLE_LOGS.items():
            if next(place.glob(log), None):
                raise InputError(
                    f"{where} holds files of {kind} table, which keeps deleted and replaced rows in them. "
                    "Export the table's present rows as plain Parquet."
                )
    if not files:
        raise InputError(f"{where} is a folder with no Parquet files.")
    for file in files:
        if not is_parquet(file):
            raise InputError(
                f"{where} is a folder, and {file.relative_to(folder)} in it is not Parquet. Name one file, or a "
                "folder of Parquet files alone."
            )
    return files


def _require_ending(file: Path, where: str) -> None:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - 4))
        if stream.read() not in _MAGIC:
            raise InputError(
                f"{where} is truncated, damaged or not what its name says: it has no Parquet footer."
            )


def _footer(file: Path, folders: Sequence[str]) -> tuple[Part, pa.Schema]:
    """A file as a part, and its columns with those that its folders and its index add."""
    with pq.ParquetFile(file) as opened:
        schema, footer = opened.schema_arrow, opened.metadata
    sizes = {group: footer.row_group(group).num_rows for group in range(footer.num_row_groups)}
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    keys = {unquote(key): None if value == _NO_KEY else unquote(value) for key, value in pairs}
    added, index = dict.fromkeys(keys, pa.string()), None
    for saved in (schema.pandas_metadata or {}).get("index_columns", ()):
        # A file cut from a larger table carries that table's range, which is not its own.
        named = isinstance(saved, dict) and saved["name"] is not None
        if named and len(range(saved["start"], saved["stop"], saved["step"])) == footer.num_rows:
            index = (str(saved["name"]), saved["start"], saved["step"])
            added[index[0]] = pa.int64()
    fields = [*schema, *(pa.field(name, kind) for name, kind in added.items() if name not in schema.names)]
    return Part(file, {group: rows for group, rows in sizes.items() if rows}, keys, index), pa.schema(fields)


def _type_of(name: str, schema: pa.Schema) -> pa.DataType | None:
    """The type of a column, or of a field within one, as author.steamid is."""
    if name in schema.names:
        return schema.types[schema.names.index(name)]
    outer, _, inner = name.partition(".")
    kind = _type_of(outer, schema) if inner else None
    return _type_of(inner, pa.schema(list(kind))) if kind is not None and pa.types.is_struct(kind) else None


def _common_type(name: str, schemas: Sequence[pa.Schema]) -> pa.DataType:
    """One type for a column of all the files: the widest number, a time, or else text."""
    stored = {_type_of(name, schema) for schema in schemas} - {None, pa.null()}
    kinds = {compact(pa.nulls(0, kind)).type for kind in stored}
    if len(kinds) <= 1:
        return kinds.pop() if kinds else TEXT
    if all(pa.types.is_timestamp(kind) or pa.types.is_date(kind) for kind in kinds):
        # As text, times show whether they name a zone, and a mix of both is refused.
        zones = {"UTC" if getattr(kind, "tz", None) else None for kind in kinds}
        return pa.timestamp("us", zones.pop()) if len(zones) == 1 else TEXT
    if all(map(pa.types.is_integer, kinds)):  # No type holds every unsigned and every negative integer.
        return TEXT if pa.uint64() in kinds else pa.int64()
    return pa.float64() if all(pa.types.is_integer(k) or pa.types.is_floating(k) for k in kinds) else TEXT


def _column(batch: pa.RecordBatch, name: str, part: Part, above: int) -> pa.Array:
    if name in batch.schema.names:
        return batch.column(batch.schema.names.index(name))
    if _type_of(name, batch.schema) is not None:
        outer, *inner = name.split(".")
        return pc.struct_field(batch.column(outer), inner)
    if part.index and name == part.index[0]:
        _, start, step = part.index
        return pa.array(range(start + above * step, start + (above + len(batch)) * step, step), pa.int64())
    return pa.repeat(pa.scalar(part.keys.get(name), pa.string()), len(batch))


def _conformed(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    if kind == TEXT and pa.types.is_floating(column.type):
        # 1e13 is the id 10000000000000. A float too large to be exact keeps its exponent, and is refused as an id.
        exact = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        digits = pc.if_else(exact, column, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(
            digits, pc.if_else(pc.is_nan(column), None, column).cast(pa.string())
        ).dictionary_encode()
    if kind == TEXT and getattr(column.type, "tz", None):  # Older Arrow cannot print a zone such as +09:00.
        column = column.cast(pa.timestamp(column.type.unit, "UTC"))
    if kind == TEXT and column.type != TEXT:
        return column.cast(pa.string()).dictionary_encode()
    return column.cast(kind, safe=not pa.types.is_timestamp(kind))


@contextmanager
def _reading(where: str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise InputError(f"{where}: no permission to read it.") from None
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{where} cannot be read as Parquet: {cause}.") from None
