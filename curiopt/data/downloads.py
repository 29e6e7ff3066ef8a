"""Public data sets, downloaded from their publishers and checked with pooch."""

import logging
import ssl
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from shutil import copyfileobj
from typing import IO

from curiopt.data.atomic import PathLike, check_folder
from curiopt.data.overwriting import filling
from curiopt.data.progress import Advance, stage
from curiopt.errors import InputError


@dataclass(frozen=True)
class DataSet:
    """Where a set is published, on what terms, and which of its files hold what."""

    url: str
    md5: str | None
    terms: str
    readme: str
    events: str
    items: str | None = None


@dataclass(frozen=True)
class Download:
    """A set's files, as published."""

    events: Path
    items: Path | None
    readme: Path


_MOVIELENS = "https://files.grouplens.org/datasets/movielens"
_GROUPLENS = (
    "MovieLens, by GroupLens Research, University of Minnesota. For research; commercial use needs "
    "permission. Claim no endorsement, and cite Harper and Konstan, The MovieLens Datasets: History and "
    "Context, ACM TiiS 5(4), 2015."
)
DATA_SETS = {
    "lastfm-1k": DataSet(
        "https://zenodo.org/records/6090214/files/lastfm-dataset-1K.tar.gz",
        "a79a6808f54f73354789a9fb02cb1e41",
        "Last.fm 1K users, collected by Oscar Celma and distributed with Last.fm's permission. For "
        "non-commercial use only, and you must credit Last.fm.",
        "README.txt",
        "userid-timestamp-artid-artname-traid-traname.tsv",
    ),
    "ml-100k": DataSet(
        f"{_MOVIELENS}/ml-100k.zip",
        "0e33842e24a9c977be4e0107933c0723",
        _GROUPLENS,
        "README",
        "u.data",
        "u.item",
    ),
    "ml-1m": DataSet(
        f"{_MOVIELENS}/ml-1m.zip",
        "c4d9eecfca2ab87c1945afe126590906",
        _GROUPLENS,
        "README",
        "ratings.dat",
        "movies.dat",
    ),
    # Its publisher replaces this one from time to time, so it has no lasting checksum.
    "ml-latest-small": DataSet(
        f"{_MOVIELENS}/ml-latest-small.zip", None, _GROUPLENS, "README.txt", "ratings.csv", "movies.csv"
    ),
}


def data_set(name: str) -> DataSet:
    """The set of this name, or an error that lists the names."""
    if name not in DATA_SETS:
        raise InputError(f"No data set is called {name!r}. Choose from: {', '.join(DATA_SETS)}.")
    return DATA_SETS[name]


def fetch(name: str, folder: PathLike | None = None, *, mirror: str | None = None) -> Download:
    """Download a set into `folder`/`name`, check it, and unpack its log, items and README.

    `folder` defaults to the user's cache. An archive that is already there and passes the check is not
    downloaded again. `mirror` is the address of a folder that holds the publisher's archive.
    """
    import pooch

    wanted = data_set(name)
    home = Path(pooch.os_cache("curiopt") if folder is None else folder) / name
    check_folder(home)
    file_name = wanted.url.rpartition("/")[2]
    url = f"{mirror.rstrip('/')}/{file_name}" if mirror else wanted.url
    cached = (home / file_name).exists()
    archive = _download(url, wanted.md5, home / file_name)
    try:
        with stage("Unpacking"), filling(home) as scratch:
            for member in filter(None, (wanted.readme, wanted.items, wanted.events)):
                # Under a name of ours, whatever folder the archive puts it in.
                with _opened(archive, member) as source, (scratch / member).open("wb") as target:
                    copyfileobj(source, target)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        fault = f"is not the published archive ({error})"
        if cached:
            raise InputError(f"{archive} {fault}. Delete it and try again.") from None
        archive.unlink()
        raise InputError(f"{url} {fault}, and was discarded. Try again, or give --mirror.") from None
    checked = (
        "its MD5 matches" if wanted.md5 else "it has no fixed checksum, so only its own CRCs are checked"
    )
    logging.getLogger("curiopt").info(f"{archive}: {checked}.")
    return Download(home / wanted.events, home / wanted.items if wanted.items else None, home / wanted.readme)


def _download(url: str, md5: str | None, target: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    with stage("Downloading", 1000) as advance:
        # Zenodo has refused the default User-Agent of requests.
        headers = {"User-Agent": f"curiopt/{version('curiopt')}"}
        downloader = pooch.HTTPDownloader(_Meter(advance), chunk_size=1 << 16, timeout=30, headers=headers)
        try:
            pooch.retrieve(url, md5 and f"md5:{md5}", target.name, target.parent, downloader=downloader)
        except OSError as error:  # Errors of the network are OSErrors too.
            if type(error) is OSError and error.errno:  # Not the network but the disk: no mirror would help.
                raise OSError(error.errno, error.strerror, str(target)) from None
            raise InputError(
                f"{url} could not be downloaded ({_cause(error)}). Try again, give --mirror, or save it as {target}."
            ) from None
        except ValueError:
            raise InputError(
                f"{url} does not have the checksum MD5 {md5}, and was discarded. Try again, or give --mirror."
            ) from None
    return target


def _cause(error: BaseException) -> str:
    """Why a request failed. requests and urllib3 each wrap the error that says so."""
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code}"
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate was refused: {error.verify_message}"
    return (isinstance(error, OSError) and error.strerror) or str(error) or type(error).__name__


class _Meter:
    """What pooch asks of a progress bar, passed on in thousandths."""

    def __init__(self, advance: Advance) -> None:
        self.advance, self.total, self.received, self.shown = advance, 0, 0, 0

    def update(self, size: int) -> None:
        self.received += size
        share = min(1000, 1000 * self.received // self.total) if self.total else 0
        self.advance(share - self.shown)
        self.shown = share

    def reset(self) -> None:
        """pooch resets a bar only to fill it, and the stage's end does that."""

    close = reset


@contextmanager
def _opened(archive: Path, member: str) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        if archive.suffix == ".zip":
            zipped = stack.enter_context(zipfile.ZipFile(archive))
            found = next((zipped.open(name) for name in zipped.namelist() if Path(name).name == member), None)
        else:
            tar = stack.enter_context(tarfile.open(archive))
            found = next((tar.extractfile(entry) for entry in tar if Path(entry.name).name == member), None)
        if found is None:
            raise EOFError(f"no {member} in it")
        yield stack.enter_context(found)
