"""CSV and its like, parsed by DuckDB. Every field is read as text, so that `007` and `NA` stay as they are."""

import csv
import dataclasses
import io
import itertools
import logging
import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

import duckdb
import pyarrow as pa

from curiopt.data.columns import Wanted, best_header, header_names
from curiopt.data.formats.cells import Cells, gather
from curiopt.data.formats.layout import HEADER_SEARCH, Layout
from curiopt.data.formats.published import BLANKS, LATIN_1, recognise
from curiopt.data.formats.text import PARSE_ERRORS, blocks, connect, literal, source, write_copy
from curiopt.data.limits import MAX_FIELD_LENGTH
from curiopt.data.writing import GUARDED
from curiopt.errors import CurioptWarning, InputError

_MAX_LINE = 20 * MAX_FIELD_LENGTH
_DELIMITERS = (",", "\t", ";", "|", "::")
# DuckDB drops, unannounced, all that follows a quote which is never closed. A last row of ours shows that.
_END = "EndOfCurioptScratchCopy"
# A line that is blank, or a fence of backticks around pasted text, is no fault however few fields it has.
_FIRST_REJECT = (
    "SELECT line, error_type, csv_line FROM reject_errors WHERE trim(csv_line, ?) != '' ORDER BY line LIMIT 1"
)
_OPEN_QUOTE = 'a " opens a field and does not close it. Put the field in quotes, and double it.'
_ON_ONE_LINE = ("user_id", "item_id", "timestamp")
# The quote, and what stands before a quote within quotes: as in RFC 4180, as Spark writes, and no quoting.
_DOUBLED, _BACKSLASHED, _PLAIN = ('"', '"'), ('"', "\\"), ("", "")


def read_delimited(
    stream: io.BufferedReader, where: str, layout: Layout, wanted: Wanted, copy: Path
) -> Cells:
    """Read a table of separated fields, from its header on."""
    known = recognise(Path(where).name, stream.peek())
    if known and layout.header and (layout.delimiter or len(layout.header) != known.fields):
        known = None
    with _decoded(stream, layout) as text:
        head = [text.readline(_MAX_LINE) for _ in range(HEADER_SEARCH)]
        if not "".join(head).strip():
            raise InputError(f"{where} is empty.")
        if known:
            names, delimiter, above = header_names(layout.header or known.columns), known.delimiter, 0
        elif layout.header:
            names, above = header_names(layout.header), 0
            delimiter = _delimiter_for(names, head, layout, where, wanted)
        else:
            names, delimiter, above = _header(head, layout, wanted)
        sources: Mapping[str, str] = {name: f"c{names.index(name)}" for name in names}
        if known and not layout.header:
            logging.getLogger("curiopt").info(f"{where}: read as {known.title}.")
            sources = known.columns
        chosen = {name: sources[name] for name in wanted.select(names, where, headerless=above > 0)}
        body: Iterable[str] = itertools.chain(head[above:], blocks(text))
        if delimiter == BLANKS:
            delimiter, body = "\t", ("\t".join(line.split()) + "\n" for line in itertools.chain(head, text))
        fields = known.fields if known else len(names)
        lines = write_copy(_ended(body, _END + delimiter * (fields - 1)), copy)
    roles = wanted.find(names, where)
    keys = [sources[name] for role in _ON_ONE_LINE for name in roles.get(role, ())]
    parser = _Parser(copy, where, delimiter, fields, above, lines, keys)
    # A header in quotes shows that the writer meant them.
    quoted_header = above > 0 and '"' in head[above - 1]
    table = parser.read(chosen, quotes=layout.quotes and not known, quoted_header=quoted_header)
    return Cells(table, names, delimiter, sheet=True)


def _decoded(stream: io.BufferedReader, layout: Layout) -> IO[str]:
    """A file's text. MovieLens's own item files are Latin-1, unless they were saved again as UTF-8."""
    if layout.encoding or not stream.peek().startswith(LATIN_1):
        return io.TextIOWrapper(stream, encoding=layout.codec)
    content = stream.read()
    is_utf_8 = content.decode(errors="replace").encode() == content
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8" if is_utf_8 else "latin-1")


def _ended(pieces: Iterable[str], row: str) -> Iterable[str]:
    last = "\n"
    for piece in filter(None, pieces):
        yield (last := piece)
    yield f"{row}\n" if last.endswith("\n") else f"\n{row}\n"


def _header(head: list[str], layout: Layout, wanted: Wanted) -> tuple[list[str], str, int]:
    """The column names, the delimiter, and the number of lines above the data."""
    delimiters = [layout.delimiter] if layout.delimiter else _DELIMITERS
    splits = []
    for line in range(len(head)):
        tried = [(*_first_row(head[line:], delimiter), delimiter) for delimiter in delimiters]
        splits.append(max(tried, key=lambda split: (wanted.fit(header_names(split[0])), len(split[0]))))
    line = best_header([row for row, _, _ in splits], wanted)
    row, height, delimiter = splits[line]
    return [re.sub(f"^'({GUARDED})", r"\1", name) for name in header_names(row)], delimiter, line + height


def _delimiter_for(names: list[str], head: list[str], layout: Layout, where: str, wanted: Wanted) -> str:
    """The delimiter that splits the first row into as many fields as were named."""
    lines = [line for line in head if line.strip()]
    delimiters = [layout.delimiter] if layout.delimiter else _DELIMITERS
    rows = {delimiter: _first_row(lines, delimiter)[0] for delimiter in delimiters}
    # Spaces are common within fields, so they count only where nothing else splits the row.
    if not layout.delimiter and len(names) > 1 and max(map(len, rows.values())) == 1:
        rows[" "] = _first_row(lines, " ")[0]
    for delimiter, row in rows.items():
        if len(row) >= len(names) and not any(row[len(names) :]):
            return delimiter
    raise InputError(
        f"{where}: {wanted.flag('--header')} names {len(names)} columns, but the first row has "
        f"{max(map(len, rows.values()))}. Name each, or give {wanted.flag('--delimiter')}."
    )


def _first_row(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """The fields of the row that these lines begin with, and the number of lines that it takes."""
    # Python's csv splits at one character, and ASCII has one for the purpose.
    marked = (line[:MAX_FIELD_LENGTH].replace(delimiter, "\x1f") for line in lines)
    reader = csv.reader(marked, delimiter="\x1f", skipinitialspace=True)
    try:
        return [field.replace("\x1f", delimiter) for field in next(reader, [])], reader.line_num
    except csv.Error:  # No header holds a field that long.
        return [], 1


class _OpenQuoteError(InputError):
    """A fault that another way of quoting may explain."""


@dataclasses.dataclass(frozen=True)
class _Parser:
    copy: Path
    where: str
    delimiter: str
    fields: int
    lines_above: int
    lines: int
    keys: list[str]

    def read(self, chosen: Mapping[str, str], *, quotes: bool, quoted_header: bool) -> pa.Table:
        """Read with quotes as in RFC 4180. A file that breaks it may still be whole under another quoting."""
        try:
            return self._parse(chosen, _DOUBLED if quotes else _PLAIN)
        except InputError as fault:
            with suppress(InputError):
                if quotes:
                    table = self._parse(chosen, _BACKSLASHED)
                    logging.getLogger("curiopt").info(
                        f"{self.where}: within quotes, a backslash is an escape."
                    )
                    return table
            with suppress(InputError):
                if isinstance(fault, _OpenQuoteError) and not quoted_header:
                    table = self._parse(chosen, _PLAIN)
                    message = (
                        f'{self.where}: a " is not closed, so every " in the file is read as plain text.'
                    )
                    warnings.warn(message, CurioptWarning, stacklevel=2)
                    return table
            raise

    def _parse(self, chosen: Mapping[str, str], quoting: tuple[str, str]) -> pa.Table:
        columns = [f"{sql} AS f{position}" for position, sql in enumerate(chosen.values())]
        fields = ", ".join(f"c{position}: 'VARCHAR'" for position in range(self.fields))
        delimiter, quote, escape = map(literal, (self.delimiter, *quoting))
        try:
            with connect() as database:
                rows = database.sql(
                    f"FROM read_csv({source(self.copy)}, columns = {{{fields}}}, sep = {delimiter}, "
                    f"quote = {quote}, escape = {escape}, auto_detect = false, header = false, parallel = false, "
                    f"max_line_size = {_MAX_LINE}, store_rejects = true)"
                )
                selected = rows.project(", ".join([*columns, f"if(c0 = '{_END}', c0, NULL) AS ends"]))
                table = gather(pa.RecordBatchReader.from_stream(selected))
                if reject := database.execute(_FIRST_REJECT, [f"{self.delimiter} \t\n\x1a`"]).fetchone():
                    raise self._fault(*reject)
                if not (len(table) and table["ends"][-1].is_valid):
                    raise _OpenQuoteError(f"{self.where}, data row {len(table) + 1}: {_OPEN_QUOTE}")
                if quoting != _PLAIN and len(table) < self.lines:
                    self._warn_of_swallowed_rows(rows)
        except PARSE_ERRORS as error:
            raise InputError(f"{self.where} cannot be read as CSV ({str(error).splitlines()[0]}).") from None
        return table.drop_columns(["ends"]).rename_columns(list(chosen)).slice(0, len(table) - 1)

    def _fault(self, line: int, kind: str, text: str) -> InputError:
        """DuckDB's record of the first row that it refused, in our words."""
        place = f"{self.where}, line {line + self.lines_above}"
        # A row is too long or too wide either in itself, or because an open quote has taken the lines below.
        if kind == "UNQUOTED VALUE" or ("\n" in text.strip() and text.count('"') % 2):
            return _OpenQuoteError(f"{place}: {_OPEN_QUOTE}")
        causes = {
            "MISSING COLUMNS": f"fewer than {self.fields} fields. Add the empty ones, or remove the line.",
            "TOO MANY COLUMNS": f"more than {self.fields} fields. Quote text that holds {self.delimiter!r}.",
            "LINE SIZE OVER MAXIMUM": f"a field is above the limit of {MAX_FIELD_LENGTH:,} characters. Shorten it.",
        }
        return InputError(f"{place}: {causes.get(kind, f'cannot be read as CSV ({kind.lower()}).')}")

    def _warn_of_swallowed_rows(self, rows: duckdb.DuckDBPyRelation) -> None:
        """Look for a user, item or time of several lines, or another field that begins and ends as rows would."""
        parts = f"len(string_split(split_part(c{{}}, chr(10), {{}}), chr({ord(self.delimiter[0])})))".format
        cases = []
        for place in range(self.fields):
            like_rows = f"{parts(place, 1)} = {self.fields - place} AND {parts(place, -1)} = {place + 1}"
            cases.append(f"if(contains(c{place}, chr(10)), {f'c{place}' in self.keys or like_rows}, false)")
        marked = rows.project(
            f"row_number() OVER () AS place, list_bool_or([{', '.join(cases)}]) AS swallows"
        )
        for (row,) in marked.filter("swallows").project("place").limit(1).fetchall():
            message = f'{self.where}: data row {row} has several lines between two ". If they are stray, '
            warnings.warn(f"{message}give --no-quotes.", CurioptWarning, stacklevel=2)
