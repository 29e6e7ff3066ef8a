"""The flags that say how to read a user's files, shared by every command."""

import csv
import io
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curiopt.data.columns import IGNORE, Preferred
from curiopt.data.formats.layout import Layout
from curiopt.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from curiopt.reranking.settings import Settings

EventsPath = Annotated[
    Path,
    typer.Argument(
        metavar="EVENTS", help="The log: a user, an item and a time in each row.", show_default=False
    ),
]
Text = str | None
Texts = list[str] | None

# Options of layout. Without a prefix, some are for the log or, where there is none, the candidates; others for all.
_FIRST_FILE = ("header", "sheet")
_EVERY_FILE = ("encoding", "delimiter", "decimal", "no_quotes")


def _flag(name: str, metavar: str | None, text: str, panel: str = "Reading files") -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def _column(name: str, text: str) -> Any:
    return _flag(name, "NAME", text, "Columns, where their names are not the usual ones")


def _own(name: str, metavar: str | None) -> Any:
    file, _, option = name.removeprefix("--").partition("-")
    return _flag(name, metavar, f"--{option}, for the {file} alone.", "Reading one file")


@dataclass(frozen=True)
class FileFlags:
    """How to read the events, the items and the candidates."""

    items: Annotated[
        Path | None, _flag("--items", "FILE", "The item table: artist, tags, anything else.")
    ] = None
    where: Annotated[
        Texts, _flag("--where", "TEST", "Keep the rows that pass, as in 'Quantity > 0'. Repeatable.")
    ] = None
    exclude_items: Annotated[Texts, _flag("--exclude-items", "ID,ID", "Leave these items out.")] = None
    keep_columns: Annotated[
        Text,
        _flag(
            "--keep-columns",
            "NAME,NAME",
            "Of the items' and candidates' further columns, read only these (or none) and those in use.",
        ),
    ] = None
    encoding: Annotated[
        Text, _flag("--encoding", "NAME", "Of text files that are not UTF-8: cp1252, utf-16.")
    ] = None
    date_format: Annotated[Text, _flag("--date-format", "FORM", "As in '%d/%m/%Y %H:%M'.")] = None
    time_unit: Annotated[
        Text, _flag("--time-unit", "UNIT", "Of numeric times: s, ms, us, ns, days or excel.")
    ] = None
    time_zone: Annotated[Text, _flag("--time-zone", "NAME", "Of times that name none: Asia/Tokyo.")] = None
    delimiter: Annotated[Text, _flag("--delimiter", "CHAR", "Between fields: a character, or tab.")] = None
    decimal: Annotated[Text, _flag("--decimal", "CHAR", "The decimal mark: a point or a comma.")] = None
    no_quotes: Annotated[bool, _flag("--no-quotes", None, "Read quotation marks as plain text.")] = False
    tag_separator: Annotated[Text, _flag("--tag-separator", "CHAR", "Between tags, if not a bar.")] = None
    header: Annotated[Text, _flag("--header", "NAME,NAME", "The column names of a log that has none.")] = None
    sheet: Annotated[Text, _flag("--sheet", "NAME", "The log's sheet in a workbook.")] = None
    user_column: Annotated[
        Text, _column("--user-column", "The user, or none if the file is one person's.")
    ] = None
    item_column: Annotated[
        Text, _column("--item-column", "The item. Several columns may make it: artist,track.")
    ] = None
    time_column: Annotated[Text, _column("--time-column", "The time, or none for a log without times.")] = (
        None
    )
    rating_column: Annotated[Text, _column("--rating-column", "The rating, or none to ignore ratings.")] = (
        None
    )
    artist_column: Annotated[Text, _column("--artist-column", "The artist, brand or other grouping.")] = None
    tags_column: Annotated[Text, _column("--tags-column", "The tags.")] = None
    items_id_column: Annotated[Text, _column("--items-id-column", "The item, in the item table.")] = None
    items_header: Annotated[Text, _own("--items-header", "NAME,NAME")] = None
    items_sheet: Annotated[Text, _own("--items-sheet", "NAME")] = None
    items_encoding: Annotated[Text, _own("--items-encoding", "NAME")] = None
    items_delimiter: Annotated[Text, _own("--items-delimiter", "CHAR")] = None
    items_decimal: Annotated[Text, _own("--items-decimal", "CHAR")] = None
    items_no_quotes: Annotated[bool, _own("--items-no-quotes", None)] = False
    candidates_header: Annotated[Text, _own("--candidates-header", "NAME,NAME")] = None
    candidates_sheet: Annotated[Text, _own("--candidates-sheet", "NAME")] = None
    candidates_encoding: Annotated[Text, _own("--candidates-encoding", "NAME")] = None
    candidates_delimiter: Annotated[Text, _own("--candidates-delimiter", "CHAR")] = None
    candidates_decimal: Annotated[Text, _own("--candidates-decimal", "CHAR")] = None
    candidates_no_quotes: Annotated[bool, _own("--candidates-no-quotes", None)] = False
    candidates_user_column: Annotated[Text, _own("--candidates-user-column", "NAME")] = None
    candidates_item_column: Annotated[Text, _own("--candidates-item-column", "NAME")] = None

    @property
    def timeless(self) -> bool:
        """Whether the log is read without times, so that no curiosity model can be fitted to it."""
        return self.time_column == IGNORE

    def check(self, events: Path | None, candidates: Path | None = None) -> None:
        """Refuse a flag that would have no effect on any of the files that it serves."""
        from curiopt.data.formats.files import refuse_ignored

        for name in ("time_column", "date_format", "time_unit", "time_zone", "rating_column"):
            if events is None and getattr(self, name):
                raise InputError(f"{_spelled(name)} has no effect without a log. Leave it out.")
        if self.keep_columns is not None and not (self.items or candidates):
            raise InputError(
                "--keep-columns has no effect without an item table or candidates. Leave it out."
            )
        files = {"": events, "candidates_": candidates, "items_": self.items}
        for option in (*_FIRST_FILE, *_EVERY_FILE):
            served: dict[str, list[Path]] = {}
            for prefix, path in files.items():
                if path is not None:
                    served.setdefault(self._field(option, prefix, events is not None), []).append(path)
            for name, paths in served.items():
                if getattr(self, name):
                    refuse_ignored(option, _spelled(name), paths)
            if getattr(self, option) and (events or candidates) and option not in served:
                raise InputError(
                    f"{_spelled(option)} has no effect, since each file has its own. Leave it out."
                )

    def keeping(self, settings: "Settings", stimulus: str | None) -> "FileFlags":
        """These flags, with the stimulus and the columns of rules and terms added to any --keep-columns."""
        if self.keep_columns is None:
            return self
        used = [name for part in (*settings.rules, *settings.terms) for name in part.columns]
        csv.writer(text := io.StringIO()).writerow([*split_list(self.keep_columns), *used, stimulus or ""])
        return replace(self, keep_columns=text.getvalue().strip())

    def load(self, events: Path, stimulus: str | None) -> "tuple[pd.DataFrame, pd.DataFrame | None]":
        """The events, without a timestamp if `timeless`, and the item table or the log's own artists and tags."""
        from curiopt.data.cleaning.item_table import items_in_log

        log, items, roles = self.load_apart(events, (), stimulus)
        if items is None:
            both = shlex.quote(f"{roles.get('artist')},{roles['item_id']}")
            items = items_in_log(log, str(events), f" If they only share a name, give --item-column {both}.")
        return log.drop(columns=["artist", "tags"], errors="ignore"), items

    def load_apart(
        self, events: Path, columns: Sequence[str], stimulus: str | None
    ) -> "tuple[pd.DataFrame, pd.DataFrame | None, dict[str, str]]":
        """The events, with their artists and tags if there is no --items; that table; and each role's column."""
        from curiopt.data.cleaning.cleaner import Cleaner, Options
        from curiopt.data.reading import read_table

        items = self.load_items()
        options = Options(
            user_column=self.user_column,
            item_column=self.item_column,
            time_column=self.time_column,
            rating_column=self.rating_column,
            date_format=self.date_format,
            time_unit=self.time_unit,
            time_zone=self.time_zone,
            need_times=True,
            where=self.where or (),
            exclude_items=self.excluded(),
            columns=[*columns, *([stimulus] if stimulus else [])],
            **(self._described() if items is None else {"artist_column": IGNORE, "tags_column": IGNORE}),
        )
        cleaner = Cleaner("events", str(events), options)
        return read_table(events, self._layout(""), cleaner), items, cleaner.roles

    def load_items(self) -> "pd.DataFrame | None":
        """The table of --items, if it was given, with the `further` columns."""
        from curiopt.data.cleaning.cleaner import Cleaner, Options
        from curiopt.data.reading import read_table

        if self.items is None:
            for field in fields(self):
                if field.name.startswith("items_") and getattr(self, field.name):
                    raise InputError(f"{_spelled(field.name)} needs an item table; add --items FILE.")
            return None
        item_column = self.items_id_column or _if_present(self.item_column)
        options = Options(item_column=item_column, columns=self.further(), **self._described())
        return read_table(self.items, self._layout("items_"), Cleaner("items", str(self.items), options))

    def load_candidates(
        self,
        path: Path,
        *,
        score_column: str | None = None,
        beside_log: bool = False,
        lower_is_better: bool | None = None,
    ) -> "pd.DataFrame":
        """The candidates, with the `further` columns. Beside a log, --where is the log's."""
        from curiopt.data.cleaning.cleaner import Cleaner, Options
        from curiopt.data.reading import read_table

        flags: dict[str, str | None] = {}
        if beside_log:
            own = (*_FIRST_FILE, "encoding", "delimiter", "user_column", "item_column")
            flags = {_spelled(name): _spelled(f"candidates_{name}") for name in own} | {"--where": None}
        described = self._described()
        if beside_log or self.items:
            flags, described = flags | dict.fromkeys(map(_spelled, described)), {}
        options = Options(
            **self.candidate_ids(beside_log=beside_log),
            score_column=score_column,
            lower_is_better=lower_is_better,
            where=() if beside_log else self.where or (),
            exclude_items=self.excluded(),
            columns=self.further(),
            flags=flags,
            **described,
        )
        layout = self._layout("candidates_", beside_log=beside_log)
        return read_table(path, layout, Cleaner("candidates", str(path), options))

    def candidate_ids(self, *, beside_log: bool) -> dict[str, Any]:
        """The candidates' user_column and item_column. A log's names serve them only where they have them."""
        name = _if_present if beside_log else lambda given: given
        return {
            "user_column": self.candidates_user_column or name(self.user_column),
            "item_column": self.candidates_item_column or name(self.item_column),
        }

    def further(self) -> list[str] | None:
        """The further columns to read: those of --keep-columns, or else all (None)."""
        if self.keep_columns is None:
            return None
        return [name for name in split_list(self.keep_columns) if name != IGNORE]

    def excluded(self) -> list[str]:
        """The ids of --exclude-items."""
        return [item for text in self.exclude_items or () for item in split_list(text)]

    def refuse_all_but_exclusions(self, reason: str) -> None:
        """Stop if a flag about files was given where no file is read."""
        for field in fields(self):
            if field.name != "exclude_items" and getattr(self, field.name):
                raise InputError(f"{_spelled(field.name)} has no effect {reason}. Give it to curiopt fit.")

    def _described(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("artist_column", "tags_column", "tag_separator")}

    def _field(self, option: str, prefix: str, beside_log: bool) -> str:
        """The field that sets an option for one file: the file's own, unless it leaves that to the shared one."""
        shares = option in _EVERY_FILE or (prefix == "candidates_" and not beside_log)
        return option if shares and not getattr(self, prefix + option) else prefix + option

    def _layout(self, prefix: str, *, beside_log: bool = False) -> Layout:
        given = {
            name: getattr(self, self._field(name, prefix, beside_log))
            for name in (*_FIRST_FILE, *_EVERY_FILE)
        }
        return Layout(
            encoding=given["encoding"],
            delimiter="\t" if given["delimiter"] in ("tab", r"\t") else given["delimiter"],
            decimal=given["decimal"],
            quotes=not given["no_quotes"],
            header=_entries(given["header"]) if given["header"] else None,  # A blank name keeps its place.
            sheet=given["sheet"],
        )


# Only a command that reads a file of candidates offers these.
CANDIDATE_FIELDS = tuple(field.name for field in fields(FileFlags) if field.name.startswith("candidates_"))


def split_list(text: str) -> list[str]:
    """The entries of a flag's comma-separated value. One that holds a comma stands in double quotes."""
    return [entry for entry in _entries(text) if entry]


def _entries(text: str) -> list[str]:
    return [entry.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for entry in row]


def _spelled(field: str) -> str:
    return f"--{field.replace('_', '-')}"


def _if_present(name: str | None) -> str | None:
    return None if name is None else Preferred(name)
