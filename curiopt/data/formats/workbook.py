"""xlsx workbooks, read by openpyxl. Cells become text, and are then typed as a CSV file's are."""

import itertools
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import openpyxl
import pyarrow as pa
from openpyxl.cell.read_only import EMPTY_CELL

from curiopt.data.columns import Wanted, best_header, header_names, listing
from curiopt.data.formats.cells import Cells, compact
from curiopt.data.formats.layout import HEADER_SEARCH, Layout
from curiopt.data.ids import id_text
from curiopt.errors import CurioptWarning, InputError

_ENCRYPTED_OR_OLD = b"\xd0\xcf\x11\xe0"  # The container of both
_STRICT = b"purl.oclc.org/ooxml"


def read_workbook(path: Path, where: str, layout: Layout, wanted: Wanted) -> Cells:
    """Read the named sheet, or else the first whose header names the most wanted columns."""
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles, which play no part here.
        try:
            _refuse_other_kinds(stream, where)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            return _read_book({sheet.title: sheet for sheet in book.worksheets}, path, where, layout, wanted)
        except (InputError, MemoryError, Warning, zipfile.BadZipFile):
            raise
        except Exception as error:  # openpyxl has no class for what it cannot parse.
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(f"{where} cannot be read as a workbook ({cause}). Save it as CSV.") from None


def _refuse_other_kinds(stream: IO[bytes], where: str) -> None:
    if stream.read(4) == _ENCRYPTED_OR_OLD:
        kind = "a workbook with a password, or of Excel 97-2003"
    elif _STRICT in zipfile.ZipFile(stream).read("_rels/.rels"):
        kind = "a Strict Open XML workbook"
    else:
        return
    raise InputError(f"{where} is {kind}, which is not read. Save it as a plain Excel Workbook, or as CSV.")


def _read_book(sheets: dict[str, Any], path: Path, where: str, layout: Layout, wanted: Wanted) -> Cells:
    if not sheets:
        raise InputError(f"{where} has no sheet of cells.")
    if layout.sheet is not None and layout.sheet not in sheets:
        raise InputError(f"{where}: no sheet {layout.sheet!r}. Found: {listing(list(sheets))}.")
    titles = list(sheets) if layout.sheet is None else [layout.sheet]
    headers = {title: _header(sheets[title], layout, wanted) for title in titles}
    title = _choose({title: wanted.fit(names) for title, (names, _) in headers.items()}, where, wanted)
    names, above = headers[title]
    places = {name: names.index(name) for name in wanted.select(names, where, headerless=above > 0)}
    texts: dict[str, list[str | None]] = {name: [] for name in places}
    valueless: dict[str, str] = {}
    for row in sheets[title].iter_rows(min_row=above + 1, max_col=len(names)):
        for name, place in places.items():
            texts[name].append(_text(cell := row[place]))
            # A formula whose saved result is the empty text has the type str.
            if cell.value is None and cell is not EMPTY_CELL and cell.data_type != "str":
                valueless[cell.coordinate] = name
    if valueless:
        _refuse_formulas(path, title, valueless, where)
    columns = {name: compact(pa.array(cells, pa.string())) for name, cells in texts.items()}
    return Cells(pa.table(columns), names, sheet=True)


def _text(cell: Any) -> str | None:
    """An error such as #N/A is a gap. A float too large to be exact keeps its exponent, and is refused as an id."""
    if cell.value is None or cell.data_type == "e":
        return None
    return (
        str(cell.value) if isinstance(cell.value, float) and abs(cell.value) >= 2**53 else id_text(cell.value)
    )


def _refuse_formulas(path: Path, title: str, valueless: Mapping[str, str], where: str) -> None:
    """openpyxl gives either results or formulas, so only a second reading tells an empty cell from a lost result."""
    with path.open("rb") as stream:
        sheet = openpyxl.load_workbook(stream, read_only=True)[title]
        sheet.reset_dimensions()
        for cell in itertools.chain.from_iterable(sheet.iter_rows()):
            if cell.data_type == "f" and cell.coordinate in valueless:
                raise InputError(
                    f"{where}: {valueless[cell.coordinate]} in cell {cell.coordinate} is a formula with no saved "
                    "result. Open the workbook in a spreadsheet program, and save it again."
                )


def _header(sheet: Any, layout: Layout, wanted: Wanted) -> tuple[list[str], int]:
    sheet.reset_dimensions()  # Some writers record a wrong size, which would cut the table short.
    if layout.header:
        return header_names(layout.header), 0
    rows = list(itertools.islice(sheet.iter_rows(values_only=True), HEADER_SEARCH)) or [()]
    row = best_header(rows, wanted)
    return header_names(rows[row] or [None]), row + 1


def _choose(fits: dict[str, tuple[int, int]], where: str, wanted: Wanted) -> str:
    best = max(fits, key=fits.__getitem__)
    rivals = [title for title, fit in fits.items() if title != best and fit == fits[best]]
    if rivals and fits[best][0] == len(wanted.required):
        message = f"{where}: read the sheet {best!r} and not {listing(rivals)}. Choose with {wanted.flag('--sheet')}."
        warnings.warn(message, CurioptWarning, stacklevel=2)
    return best
