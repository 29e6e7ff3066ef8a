"""The saved-model file: a zip of `manifest.json` and `.npy` arrays, with no pickle.

One file holds a section for each stage that was saved ("curiosity", "recommender").
"""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curiopt.data.atomic import PathLike, replacing
from curiopt.errors import InputError

FORMAT = "curiopt-model"
VERSION = 1


@dataclass(frozen=True, eq=False)
class Section:
    """One stage's state: settings that JSON can hold, and arrays. Object arrays are stored as JSON lists."""

    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


def write_archive(path: PathLike, sections: Mapping[str, Section]) -> None:
    """Write the sections, leaving any old file whole until the new one is. A new file is for its owner alone."""
    members = {
        f"{name}/{key}.{'json' if array.dtype == object else 'npy'}": array
        for name, section in sections.items()
        for key, array in section.arrays.items()
    }
    settings = {name: section.settings for name, section in sections.items()}
    manifest = {"format": FORMAT, "version": VERSION, "sections": settings, "members": list(members)}
    with replacing(path, mode=0o600) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=1, default=_plain))
        for name, array in members.items():
            if array.dtype == object:
                archive.writestr(name, json.dumps(array.tolist(), default=_plain))
            else:
                with archive.open(name, "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def read_section(path: PathLike, name: str) -> Section:
    """Read one section, or say why the file cannot give it."""
    with _opened(path) as (archive, manifest):
        if name not in (sections := manifest["sections"]):
            raise InputError(f"{path} holds no {name} model. It holds: {', '.join(sections)}.")
        # No CRC covers a zip's directory, where damage could hide a member that a section can do without.
        listed = dict.fromkeys([*manifest.get("members", ()), *archive.namelist()])
        members = [member for member in listed if member.startswith(f"{name}/")]
        arrays = {m[len(name) + 1 :].rpartition(".")[0]: _read_array(archive, m) for m in members}
        return Section(dict(sections[name]), arrays)


def section_names(path: PathLike) -> list[str]:
    """The sections that a file holds."""
    with _opened(path) as (_, manifest):
        return list(manifest["sections"])


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The zip and its manifest. Whatever fails within the block is reported as the file's fault."""
    if Path(path).is_dir():
        raise InputError(
            f"{path} is a folder, not a model file. A model fitted on a cluster serves curiopt rerank --scheduler."
        )
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive, _checked(json.loads(archive.read("manifest.json")), path)
    except (InputError, MemoryError, PermissionError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except Exception as error:  # zipfile, its decompressors, json and NumPy report damage in a dozen classes.
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{path} is truncated, damaged or not a curiopt model ({cause}).") from None


def _checked(manifest: dict[str, Any], path: PathLike) -> dict[str, Any]:
    if manifest["format"] != FORMAT:
        raise InputError(f"{path} is not a curiopt model.")
    if manifest["version"] > VERSION:
        raise InputError(
            f"{path} has format version {manifest['version']}, newer than this curiopt's {VERSION}. "
            "Upgrade curiopt."
        )
    return manifest


def _read_array(archive: zipfile.ZipFile, member: str) -> NDArray[Any]:
    content = archive.read(member)  # To its end, so that its CRC is checked before any of it is believed.
    if member.endswith(".json"):
        return np.fromiter(json.loads(content), dtype=object)
    stream = io.BytesIO(content)
    short = np.lib.format.read_magic(stream) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if short else np.lib.format.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    # Unlike np.load, this takes the size from the data, so a false shape allocates nothing and is refused.
    return (
        np.frombuffer(content, dtype, offset=stream.tell())
        .reshape(shape, order="F" if fortran else "C")
        .copy("K")
    )


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else str(value)
