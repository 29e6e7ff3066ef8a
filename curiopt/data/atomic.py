"""Files that appear whole or not at all."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from curiopt.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    check_file(path)
    if _is_stream(Path(path)):
        yield Path(path)
        return
    target = Path(path).resolve()  # A link stays a link.
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.{Path(path).name[-60:]}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def filling(folder: PathLike) -> Iterator[Path]:
    """Yield a scratch folder, and move its files into `folder` if the block succeeds."""
    check_folder(folder)
    with tempfile.TemporaryDirectory(prefix=".curiopt-", dir=_nearest(Path(folder))) as scratch:
        yield Path(scratch)
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path in list(Path(scratch).iterdir()):
            path.replace(Path(folder) / path.name)


def check_file(path: PathLike) -> None:
    """Refuse a path at which no file can be written. Commands ask before their long work."""
    target = Path(path)
    if not target.parent.is_dir():
        raise InputError(f"{target}: the folder {target.parent} does not exist.")
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file.")
    if not _is_stream(target) and not os.access(target.resolve().parent, os.W_OK):
        raise InputError(f"{target}: no permission to write in {target.resolve().parent}.")


def check_folder(path: PathLike) -> None:
    """Refuse a path that is not a folder to write in, and cannot become one. Nothing is created."""
    target, nearest = Path(path), _nearest(Path(path))
    if not nearest.is_dir():
        raise InputError(f"{target}: {nearest} is a file; name a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{target}: no permission to write in {nearest}.")


def _nearest(path: Path) -> Path:
    return next(place for place in (path, *path.absolute().parents) if place.exists())


def _is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, must be written to and never replaced."""
    return (path.exists() and not path.is_file()) or str(path) == "/dev/stdout"
