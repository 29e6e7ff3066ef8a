"""What a run may replace: a file that it was given by name, or one that curiopt wrote and nobody has changed.

A folder of results has a hidden record of the SHA-256 of each file that was put there.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from curiopt.data.atomic import PathLike, check_folder, naming, replacing, scratch_folder
from curiopt.errors import InputError

RECORD = ".curiopt-written.json"


def refuse_overwriting(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Stop a run that would write over or into one of its inputs, or write two results to one file."""
    sources = [Path(path).expanduser().resolve() for path in filter(None, inputs)]
    taken = {path for path in sources if path.is_file()}
    for path in map(Path, filter(None, outputs)):
        for folder in filter(Path.is_dir, sources):
            # The second is for a link in the folder to a file outside it.
            if path.resolve().is_relative_to(folder) or path.parent.resolve().is_relative_to(folder):
                raise InputError(f"{path} is within the input folder {folder}. Put the result elsewhere.")
        if path.resolve() in taken or (path.is_file() and any(path.samefile(s) for s in taken if s.exists())):
            raise InputError(
                f"{path} is named twice, and would be overwritten. Choose another name for the result."
            )
        taken.add(path.resolve())


def check_ours(folder: PathLike, names: Iterable[str]) -> None:
    """Refuse a folder that cannot be written in, or in which a file of one of these names is the user's."""
    check_folder(folder)
    written = _record(Path(folder))
    for path in (Path(folder, name) for name in names):
        if (path.exists() or path.is_symlink()) and written.get(path.name, "") != _digest(path):
            cause = (
                "was changed after curiopt wrote it"
                if path.name in written
                else "is not on record as curiopt's"
            )
            raise InputError(f"{path} {cause}, and would be overwritten. Move it, or name another folder.")


@contextmanager
def filling(folder: PathLike) -> Iterator[Path]:
    """Yield a scratch folder. If the block succeeds, move its files into `folder`: all, or none."""
    place = Path(folder)
    with naming(place), scratch_folder(check_folder(place)) as scratch:
        yield scratch
        digests = {path.name: _digest(path) for path in sorted(scratch.iterdir())}
        changed = [name for name in digests if digests[name] != _digest(place / name)]
        check_ours(place, changed)
        place.mkdir(parents=True, exist_ok=True)
        for name in changed:
            with replacing(place / name) as draft:
                shutil.copyfile(scratch / name, draft)
        with replacing(place / RECORD) as draft:
            draft.write_text(json.dumps(_record(place) | digests, indent=1), encoding="utf-8")


def _record(folder: Path) -> dict[str, str | None]:
    """A record that is absent or damaged vouches for nothing."""
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
