"""JSON Lines, or one array of objects, parsed by DuckDB. Values are read as text, and only the wanted ones."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from curiopt.data.columns import Wanted
from curiopt.data.formats.cells import Cells, gather
from curiopt.data.formats.layout import Layout
from curiopt.data.formats.text import PARSE_ERRORS, blocks, connect, literal, source, write_copy
from curiopt.errors import InputError

# Each distinct list of keys, in the order of the file. What is no object has none.
_SHAPES = """
SELECT keys FROM (
    SELECT if(starts_with(json, '{{'), json_keys(json), NULL) AS keys, row_number() OVER () AS place FROM {}
) GROUP BY keys ORDER BY min(place)
"""
# A list of plain values becomes its entries with bars between them, as a cell of tags has them.
_CELL = "if(starts_with({0}, '['), array_to_string({0} ->> '$[*]', '|'), {0} ->> '$')"


def read_json(stream: io.BufferedReader, where: str, layout: Layout, wanted: Wanted, copy: Path) -> Cells:
    """Read the wanted keys. No type is inferred, so what the other keys hold does not matter."""
    with io.TextIOWrapper(stream, encoding=layout.codec) as text:
        write_copy(_whole(blocks(text), where), copy)
    objects = f"read_json_objects({source(copy)}, format = 'auto')"
    try:
        with connect() as database:
            database.execute("SET threads = 1")  # More would each hold a buffer, and read ahead.
            shapes = [keys for (keys,) in database.execute(_SHAPES.format(objects)).fetchall()]
            if not shapes:
                raise InputError(f"{where} is empty.")
            if None in shapes:
                raise InputError(f"{where} is not JSON Lines, one object a line: some rows are no objects.")
            keys = list(dict.fromkeys(key for shape in shapes for key in shape))
            names = [*keys, *wanted.nested(keys)]
            chosen = wanted.select(names, where)
            paths = ", ".join(_pointer([name] if name in keys else name.split(".")) for name in chosen)
            cells = ", ".join(
                f"{_CELL.format(f'v[{place}]')} AS f{place}" for place in range(1, len(chosen) + 1)
            )
            rows = database.sql(
                f"SELECT {cells} FROM (SELECT json_extract(json, [{paths}]) AS v FROM {objects})"
            )
            return Cells(gather(pa.RecordBatchReader.from_stream(rows)).rename_columns(chosen), names)
    except PARSE_ERRORS as error:
        cause = str(error).partition("\n")[0].replace(str(copy), where).strip(" .")
        raise InputError(f"{where} is not JSON Lines, one object a line. {cause}.") from None


def _whole(pieces: Iterable[str], where: str) -> Iterator[str]:
    """The same text, unless it opens an array and does not close it. DuckDB would take the rows that it has."""
    first, last, line, lines = "", "", 1, 1
    for piece in pieces:
        if content := piece.rstrip():
            first, last, line = first or content.lstrip()[0], content[-1], lines + content.count("\n")
        lines += piece.count("\n")
        yield piece
    if first == "[" and last != "]":
        raise InputError(
            f"{where}, line {line}: the JSON array ends without its ]. Get the whole file again."
        )


def _pointer(keys: list[str]) -> str:
    """A path of keys as a JSON Pointer (RFC 6901), in SQL."""
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))
