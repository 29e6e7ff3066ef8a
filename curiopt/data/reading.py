"""Events, items and candidates from files as they come, under curiopt's own column names."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

import pandas as pd

from curiopt.data.atomic import PathLike
from curiopt.data.cleaning import values
from curiopt.data.cleaning.cleaner import Cleaner, Kind, Notes, Options
from curiopt.data.cleaning.item_table import one_row_each
from curiopt.data.columns import untyped
from curiopt.data.formats.files import read_cells
from curiopt.data.formats.layout import Layout
from curiopt.data.progress import stage
from curiopt.data.scores import check_direction, higher_is_better


def read_events(
    path: PathLike,
    *,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    rating_column: str | None = None,
    artist_column: str | None = None,
    tags_column: str | None = None,
    tag_separator: str | None = None,
    columns: Iterable[str] | None = (),
    date_format: str | None = None,
    time_unit: str | None = None,
    time_zone: str | None = None,
    need_times: bool = False,
    where: str | Sequence[str] = (),
    exclude_items: Iterable[object] = (),
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    quotes: bool = True,
    header: Sequence[str] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a log from CSV, TSV, Parquet (a file or a folder), JSON Lines or xlsx, compressed or not.

    Rows that lack a user, an item or a time are left out and counted. docs/files.md describes each option
    under the flag of the same name.

    Parameters
    ----------
    path : str or path
        The file or folder.
    user_column, item_column : str, optional
        The ids' columns, where their names are not the usual ones. Several names, as in "artist,track",
        make one id together. With ``user_column="none"`` all rows are of one user, called "user".
    time_column, rating_column, artist_column, tags_column : str, optional
        Likewise. "none" ignores the column.
    tag_separator : str, optional
        What stands between tags, if not a bar.
    columns : iterable of str or None, default ()
        Further columns to keep, where the file has them. None keeps all. The rest are not read.
    date_format : str, optional
        The times' form, in strptime codes.
    time_unit : {"s", "ms", "us", "ns", "days", "excel"}, optional
        The unit of numeric times. By default they are Unix time, in the unit that their size shows.
    time_zone : str, optional
        The zone of times that name none, as in "Asia/Tokyo". By default they are UTC, unless other times name one.
    need_times : bool, default False
        Refuse a log without times, unless `time_column` is "none".
    where : str or sequence of str
        Conditions that a row must pass, such as "Quantity > 0".
    exclude_items : iterable
        Items whose rows are left out.
    encoding, delimiter, decimal : str, optional
        Of a text file. The default encoding is UTF-8, and the file shows the other two.
    quotes : bool, default True
        False reads quotation marks as plain text.
    header : sequence of str, optional
        The column names of a file that has none.
    sheet : str, optional
        The sheet of a workbook.

    Returns
    -------
    pandas.DataFrame
        user_id and item_id and, where the file has them, timestamp (UTC), rating, artist, tags and `columns`.
        The text of the first six is categorical.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "plays.csv")
    ...     _ = path.write_text("artist,track\\nThe xx,Intro\\nM83,Intro\\n")
    ...     read_events(path, user_column="none", item_column="artist,track")["item_id"].tolist()
    ['The xx/_/Intro', 'M83/_/Intro']
    """
    return _read("events", **locals())


def read_items(
    path: PathLike,
    *,
    item_column: str | None = None,
    artist_column: str | None = None,
    tags_column: str | None = None,
    tag_separator: str | None = None,
    columns: Iterable[str] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    quotes: bool = True,
    header: Sequence[str] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read an item table. Formats, and the arguments not listed here, are as in `read_events`.

    Parameters
    ----------
    columns : iterable of str, optional
        The further columns to keep, where the file has them. By default all are kept.

    Returns
    -------
    pandas.DataFrame
        A row for each item_id, with artist and tags where the file has them. Further columns are numbers or
        truth values where every cell is one. A column that serves as artist or tags keeps its own name too.
    """
    return _read("items", **locals())


def read_candidates(
    path: PathLike,
    *,
    user_column: str | None = None,
    item_column: str | None = None,
    score_column: str | None = None,
    lower_is_better: bool | None = None,
    artist_column: str | None = None,
    tags_column: str | None = None,
    tag_separator: str | None = None,
    columns: Iterable[str] | None = None,
    where: str | Sequence[str] = (),
    exclude_items: Iterable[object] = (),
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    quotes: bool = True,
    header: Sequence[str] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read candidates, which may be a TREC run. Other formats and arguments are as in `read_events`.

    Parameters
    ----------
    score_column : str, optional
        The scores' column, where its name is not a usual one. A score of -inf, which masks a candidate, is
        kept. Any other score that is not a finite number is an error.
    lower_is_better : bool, optional
        True negates the scores, so that the table's highest are the best and `rerank` need not be told. A
        `score_column` such as distance or rank is refused without True or False.
    columns : iterable of str, optional
        The further columns to keep, where the file has them. By default all are kept.

    Returns
    -------
    pandas.DataFrame
        user_id, item_id and score and, where the file has them, novelty, curiousness, atp, artist, tags and
        further columns.
    """
    table = _read("candidates", **locals())
    return table.assign(score=higher_is_better(table["score"].to_numpy())) if lower_is_better else table


def _read(kind: Kind, path: PathLike, **arguments: Any) -> pd.DataFrame:
    """Each argument of a reader is a field of `Layout` or else of `Options`."""
    layout = Layout(**{field.name: arguments.pop(field.name) for field in fields(Layout)})
    options = Options(**arguments)
    check_direction(options.score_column, options.lower_is_better, "lower_is_better=True, or False")
    return read_table(path, layout, Cleaner(kind, str(path), options))


def read_table(path: PathLike, layout: Layout, cleaner: Cleaner) -> pd.DataFrame:
    """Parse a whole file, clean it, and report on it."""
    with stage("Reading"):
        cells, notes = read_cells(path, layout, cleaner.wanted), Notes()
        cleaner.find(cells.names)
        table = cleaner.clean(cells, notes, decimal=layout.decimal).reset_index(drop=True)
        cleaner.tell(notes)
        if cleaner.kind == "items":
            table = one_row_each(table, cleaner.where, ("tags", untyped(cleaner.roles.get("tags", "tags"))))
        if cleaner.kind != "events":
            table = values.all_plain(table)
    cleaner.announce(len(table))
    return table
