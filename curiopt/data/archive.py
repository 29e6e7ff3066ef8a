"""The saved-model file: a zip of `manifest.json` and `.npy` arrays, with no pickle.

One file holds a section for each stage that was saved ("curiosity", "recommender").
"""

import json
import zipfile
import zlib
from collections.abc import Mapping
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
    """Write the sections, leaving any old file whole until the new one is."""
    settings = {name: section.settings for name, section in sections.items()}
    manifest = {"format": FORMAT, "version": VERSION, "sections": settings}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=1, default=_plain))
        for name, section in sections.items():
            for key, array in section.arrays.items():
                if array.dtype == object:
                    archive.writestr(f"{name}/{key}.json", json.dumps(array.tolist(), default=_plain))
                else:
                    with archive.open(f"{name}/{key}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)


def read_section(path: PathLike, name: str) -> Section:
    """Read one section, or say why the file cannot give it."""
    if Path(path).is_dir():
        raise InputError(
            f"{path} is a folder, not a model file. A model fitted on a cluster serves curiopt rerank --scheduler."
        )
    try:
        with zipfile.ZipFile(path) as archive:
            settings = _settings(json.loads(archive.read("manifest.json")), path, name)
            members = [member for member in archive.namelist() if member.startswith(f"{name}/")]
            arrays = {m[len(name) + 1 :].rpartition(".")[0]: _read_array(archive, m) for m in members}
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is truncated, damaged or not a curiopt model ({error}).") from None
    return Section(settings, arrays)


def _settings(manifest: dict[str, Any], path: PathLike, name: str) -> dict[str, Any]:
    if manifest["format"] != FORMAT:
        raise InputError(f"{path} is not a curiopt model.")
    if manifest["version"] > VERSION:
        raise InputError(
            f"{path} has format version {manifest['version']}, newer than this curiopt's {VERSION}. "
            "Upgrade curiopt."
        )
    if name not in manifest["sections"]:
        raise InputError(f"{path} holds no {name} model. It holds: {', '.join(manifest['sections'])}.")
    return dict(manifest["sections"][name])


def _read_array(archive: zipfile.ZipFile, member: str) -> NDArray[Any]:
    with archive.open(member) as stream:
        if member.endswith(".json"):
            return np.fromiter(json.load(stream), dtype=object)
        return np.asarray(np.load(stream, allow_pickle=False))


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else str(value)
