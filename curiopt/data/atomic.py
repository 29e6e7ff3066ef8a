"""Files that appear whole or not at all, and are never more readable on the way than at the end."""

import os
import shutil
import stat
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from curiopt.errors import InputError

PathLike = str | os.PathLike[str]

_SCRATCH = ".curiopt-scratch-"
_MOST_LINKS = 40  # As many as Linux follows.


@contextmanager
def replacing(path: PathLike, *, mode: int = 0o666, copy_of: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield an empty scratch file, and put it in the place of `path` if the block succeeds.

    A new file gets `mode`, less the umask, and an old one keeps its mode and owner. Neither is open to anyone
    who cannot read all that it is a `copy_of`. A device, a pipe or an open descriptor is written to instead.
    """
    check_file(path)
    name = Path(path).name[-55:]  # Writers choose a format and a compression by its end.
    if _is_stream(Path(path)):
        with naming(path), scratch_folder() as folder:
            (folder / name).touch()
            yield folder / name
            _pour(folder / name, Path(path))
        return
    target = Path(path).resolve()  # A link stays a link.
    scratch = target.with_name(f"{_SCRATCH}{uuid.uuid4().hex[:8]}.{name}")
    with naming(path):
        try:
            mode = _create(scratch, target, mode, list(copy_of))
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if mode != stat.S_IMODE(scratch.stat().st_mode):
                scratch.chmod(mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: PathLike | None = None) -> Iterator[Path]:
    """Yield a private folder that lasts for the block, in `parent` or else in the system's temporary one."""
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def check_file(path: PathLike) -> None:
    """Refuse a path at which no file can be written. Commands ask before their long work."""
    target = Path(path)
    if not target.parent.is_dir():
        raise InputError(f"{target}: the folder {target.parent} does not exist.")
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file.")
    if not _is_stream(target) and not os.access(target.resolve().parent, os.W_OK):
        raise InputError(f"{target}: no permission to write in {target.resolve().parent}.")


def check_folder(path: PathLike) -> Path:
    """Refuse a path that is no folder to write in, and cannot become one. Gives its nearest part that exists."""
    target = Path(path)
    nearest = next(place for place in (target, *target.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(f"{target}: {nearest} is a file; name a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{target}: no permission to write in {nearest}.")
    return nearest


def restrict(place: Path, sources: Iterable[PathLike]) -> None:
    """Close a folder, while it is still empty, to whoever cannot read all the sources."""
    if closed := _closed_bits(place, sources):
        place.chmod(stat.S_IMODE(place.stat().st_mode) & ~closed)


def _closed_bits(place: Path, sources: Iterable[PathLike]) -> int:
    """The permissions that `place` may not give, since its group or others cannot read one of the sources."""
    closed, group = 0, place.stat().st_gid
    for source in (Path(source).expanduser() for source in sources):
        for held in (path.stat() for path in (source, *source.glob("**/[!._]*")) if path.exists()):
            # To a source of another group, the members of this one may be just others.
            if not held.st_mode & stat.S_IROTH:
                closed |= stat.S_IRWXO if held.st_gid == group else stat.S_IRWXO | stat.S_IRWXG
            if not held.st_mode & stat.S_IRGRP:
                closed |= stat.S_IRWXG if held.st_gid == group else stat.S_IRWXO | stat.S_IRWXG
    return closed


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Let an error of the system, such as a full disk, name the user's path where it names none or ours."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or _SCRATCH in str(error.filename)):
            raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from None
        raise


def _create(scratch: Path, target: Path, mode: int, sources: list[PathLike]) -> int:
    """Make the empty scratch file with its owner and readers. Gives its last mode, which may forbid writing."""
    # A new file shows what the umask, and the folder's own rules, leave of the mode.
    scratch.touch(mode, exist_ok=False)
    wanted = (target if target.exists() else scratch).stat()
    # Whoever opened that one could go on reading it after a change of mode.
    scratch.unlink()
    scratch.touch(0o600, exist_ok=False)
    if sys.platform != "win32":
        with suppress(OSError):  # Only a member may give a file to a group, and only root to another user.
            os.chown(scratch, -1, wanted.st_gid)
            os.chown(scratch, wanted.st_uid, -1)
    closed = _closed_bits(scratch, sources) | (0 if scratch.stat().st_gid == wanted.st_gid else stat.S_IRWXG)
    mode = stat.S_IMODE(wanted.st_mode) & ~closed
    if mode | 0o600 != stat.S_IMODE(scratch.stat().st_mode):  # File systems without modes refuse any change.
        scratch.chmod(mode | 0o600)
    return mode


def _pour(scratch: Path, stream: Path) -> None:
    """To open a descriptor's path anew would empty the file behind it, so the descriptor itself is written to."""
    number = _descriptor(stream)
    sys.stdout.flush()
    with scratch.open("rb") as source, open(stream if number is None else os.dup(number), "wb") as target:  # noqa: PTH123
        shutil.copyfileobj(source, target)


def _is_stream(path: Path) -> bool:
    return (path.exists() and not path.is_file()) or _descriptor(path) is not None


def _descriptor(path: Path) -> int | None:
    """The open descriptor that a path such as /dev/stdout or /proc/self/fd/3 leads to."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
