"""From a path to columns: decompression, and the choice of a parser by the file's name."""

import bz2
import errno
import gzip
import io
import lzma
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from curiopt.data.atomic import PathLike, scratch_folder
from curiopt.data.columns import Wanted, listing
from curiopt.data.formats.cells import Cells
from curiopt.data.formats.layout import Layout
from curiopt.data.formats.parquet import is_parquet, read_parquet
from curiopt.errors import InputError

_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}
_PARQUET, _WORKBOOK, _JSON = (".parquet", ".pq", ".parq"), (".xlsx", ".xlsm"), (".jsonl", ".ndjson", ".json")
_UNREAD = (
    *(".xls", ".xlsb", ".ods", ".tar", ".tgz", ".7z", ".rar", ".lz4", ".db", ".sqlite", ".duckdb"),
    *(".feather", ".arrow", ".arrows", ".ipc", ".orc", ".avro", ".pkl", ".pickle", ".npy", ".npz", ".h5"),
)
_TEXT_OPTIONS = ("encoding", "delimiter", "no_quotes")
_IGNORED = {
    **dict.fromkeys(_PARQUET, (*_TEXT_OPTIONS, "header", "sheet")),
    **dict.fromkeys(_WORKBOOK, _TEXT_OPTIONS),
    **dict.fromkeys(_JSON, ("delimiter", "no_quotes", "header", "sheet")),
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def read_cells(path: PathLike, layout: Layout, wanted: Wanted) -> Cells:
    """The wanted columns of a file, or of a folder of Parquet files."""
    source, where = Path(path).expanduser(), str(path)
    if not source.exists():
        raise InputError(f"{where}: no such file.")
    for option in ("header", "sheet"):
        if getattr(layout, option):
            refuse_ignored(option, wanted.flag(f"--{option}"), [path])
    try:
        if is_parquet(source):
            return read_parquet(source, where, wanted)
        with ExitStack() as stack:
            stream, suffix = _open(source, where, stack)
            scratch = stack.enter_context(scratch_folder()) / "table"
            return _read_stream(stream, suffix, where, layout, wanted, scratch)
    except UnicodeError as error:
        raise InputError(_wrong_encoding(error, where, layout, wanted)) from None
    except PermissionError:
        raise InputError(f"{where}: no permission to read it.") from None
    except MemoryError:
        raise
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise InputError(
                f"{where}: no room for a copy in {tempfile.gettempdir()} ({os.strerror(error.errno or 0)}). "
                "Free some, set TMPDIR to another folder, or give Parquet, which needs no copy."
            ) from None
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{where} is truncated, damaged or not what its name says: {cause}.") from None


def refuse_ignored(option: str, flag: str | None, paths: Sequence[PathLike]) -> None:
    """Stop if an option, such as sheet, means nothing in the format of any of the files that its flag serves."""
    if all(option in _ignored(Path(path).expanduser()) for path in paths):
        raise InputError(
            f"{flag} has no effect on the format of {' or '.join(map(str, paths))}. Leave it out."
        )


def _ignored(path: Path) -> tuple[str, ...]:
    """The options that a file's format has no use for. What is wrong with the file is left to its reader."""
    with suppress(*_DAMAGE), ExitStack() as stack:
        if is_parquet(path):
            return _IGNORED[".parquet"]
        suffix = _open(path, str(path), stack)[1] if path.is_file() else path.suffix.lower()
        return _IGNORED.get(suffix, ("sheet",))
    return ()


def _open(path: Path, where: str, stack: ExitStack) -> tuple[io.BufferedReader, str]:
    """The file's bytes, decompressed, and the suffix that tells their format."""
    suffix = path.suffix.lower()
    stream: Any
    if suffix == ".zip":
        stream, inner = _only_member(path, where, stack)
    elif suffix in _DECOMPRESSORS:
        stream, inner = _DECOMPRESSORS[suffix](path), Path(path.stem)
    else:
        stream, inner = path.open("rb", buffering=0), path
    return stack.enter_context(io.BufferedReader(stream)), inner.suffix.lower()


def _only_member(path: Path, where: str, stack: ExitStack) -> tuple[Any, Path]:
    try:
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = [m for m in archive.namelist() if not m.endswith("/") and not m.startswith("__MACOSX")]
        if len(members) != 1:
            raise InputError(
                f"{where} holds {len(members)} files: {listing(members, 8)}. Unpack it, and name one."
            )
        return archive.open(members[0]), Path(members[0])
    except RuntimeError:
        raise InputError(
            f"{where} is encrypted, or packed by a method such as Deflate64. Unpack it, and name the file."
        ) from None


def _read_stream(
    stream: io.BufferedReader, suffix: str, where: str, layout: Layout, wanted: Wanted, scratch: Path
) -> Cells:
    if suffix in _UNREAD:
        raise InputError(f"{where}: {suffix} files are not read. Give CSV, Parquet, JSON Lines or xlsx.")
    if not stream.peek(1):
        raise InputError(f"{where} is empty.")
    if suffix in _PARQUET or suffix in _WORKBOOK or stream.peek(4).startswith(b"PAR1\x15"):
        with scratch.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        if suffix not in _WORKBOOK:
            return read_parquet(scratch, where, wanted)
        from curiopt.data.formats.workbook import read_workbook

        return read_workbook(scratch, where, layout, wanted)
    # No encoding would make text of these: a zip, gzip, bzip2, xz or Zstandard stream, or a run of NUL bytes.
    start = stream.peek(512)[:512]
    packed = start.startswith((b"PK\x03\x04", b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"))
    if packed or (b"\0\0\0\0" in start and not layout.encoding):
        raise InputError(
            f"{where} is not text. A workbook's name must end in .xlsx, and a compressed file's in .gz, .bz2, "
            ".xz, .zst or .zip; a saved model is given with --model."
        )
    from curiopt.data.formats.delimited import read_delimited
    from curiopt.data.formats.json_lines import read_json

    return (read_json if suffix in _JSON else read_delimited)(stream, where, layout, wanted, scratch)


def _wrong_encoding(error: UnicodeError, where: str, layout: Layout, wanted: Wanted) -> str:
    near = ""
    if isinstance(error, UnicodeDecodeError):
        near = f" near {error.object[max(0, error.start - 12) : error.end + 8]!r}".replace(" b", " ", 1)
    return (
        f"{where} is not {layout.encoding or 'UTF-8'} text{near}. Name its encoding with "
        f"{wanted.flag('--encoding')}, such as cp1252 (Windows), utf-16 (Excel's Unicode Text) or latin-1."
    )
