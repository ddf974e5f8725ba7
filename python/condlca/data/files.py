"""The cells of a CSV, TSV or xlsx file, as they stand below its header."""

import csv
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from condlca import limits
from condlca.data.cells import label, listing, quoted, shows_decimal_mark, tidy_text
from condlca.data.layout import HEAD_ROWS, header_position
from condlca.errors import InputError

# A few names are too little text to tell Latin code pages apart, so only the Western one is here.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251"]
_DELIMITERS = [",", ";", "\t", "|"]
_DIALECT_CHARACTERS = 4_000
_WORKBOOKS = {".xlsx", ".xlsm"}
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".sav", ".dta", ".rds", ".parquet", ".pdf"}


@dataclass(frozen=True)
class Sheet:
    above: Sequence[Sequence[str]]  # the rows above the header
    header: Sequence[str]
    body: pd.DataFrame  # every row below the header, with empty cells as NaN
    decimal: str = "."
    notes: tuple[str, ...] = ()


def read_file(path: Path, sheet: str | None) -> Sheet:
    try:
        if not path.is_file():
            raise InputError(f"There is no file {str(path)!r}.")
        limits.check("bytes in the file", path.stat().st_size, limits.FILE_BYTES)
        if path.suffix.lower() in _WORKBOOKS:
            return _read_workbook(path, sheet)
        if path.suffix.lower() in _OTHER_FORMATS:
            raise InputError(f"Cannot read {path.suffix} files: save the table as xlsx or CSV.")
        if sheet is not None:
            raise InputError(f"Only an xlsx file has sheets: leave out sheet= for {path.name!r}.")
        return _read_text(path)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    except (UnicodeError, csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"Cannot read {path.name!r} as a table; look for a stray quote, or save it again as "
            f"CSV ({tidy_text(error)})."
        ) from error


def _head(rows: Iterable[Sequence[object]]) -> list[list[str]]:
    """The rows among which the header lies, as trimmed text."""
    head: list[list[str]] = []
    filled = cells = 0
    for row in rows:
        limits.check("columns", len(row), limits.COLUMNS)
        head.append(["" if cell is None else label(cell) for cell in row])
        filled += any(head[-1])
        cells += len(row)
        if filled == HEAD_ROWS or (filled >= 10 and cells > limits.COLUMNS):
            break
    return head


def text_encoding(path: Path) -> str:
    from charset_normalizer import from_path

    matches = from_path(path, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{path.name!r} is not a text file: save the table as CSV or xlsx.")
    return max(matches, key=lambda match: match.encoding == "utf_8").encoding.replace(
        "utf_8", "utf_8_sig"
    )


def _delimiter(path: Path, sample: str) -> str:
    from clevercsv import Detector

    if "\0" in sample:
        raise InputError(f"{path.name!r} is not a text file: save the table as CSV or xlsx.")
    if not sample.strip():
        raise InputError("The table is empty.")
    dialect = Detector().detect(sample, delimiters=_DELIMITERS)
    if dialect is None:
        raise InputError(f"Cannot tell what separates the columns of {path.name!r}.")
    return dialect.delimiter or ","


def _read_text(path: Path) -> Sheet:
    with path.open(encoding=text_encoding(path)) as stream:
        delimiter = _delimiter(path, stream.read(_DIALECT_CHARACTERS))

        def rows() -> Iterator[list[str]]:
            stream.seek(0)
            return csv.reader(iter(stream.readline, ""), delimiter=delimiter, skipinitialspace=True)

        head = _head(rows())
        position = header_position(head)
        header, below = head[position], [row for row in head[position + 1 :] if any(row)]
        if _has_row_names(header, below):
            header = ["", *header]
        decimal = _decimal_mark(delimiter, [cell for row in below for cell in row])
        width = max(map(len, [header, *below]))
        list(islice(rows(), position + 1))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed columns are welcome
                body = pd.read_csv(
                    stream,
                    sep=delimiter,
                    decimal=decimal,
                    header=None,
                    names=range(width),
                    index_col=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    na_values=[""],
                )
        except pd.errors.ParserError as error:
            if found := re.search(r"fields in line (\d+)", str(error)):
                raise _overlong(position + 1 + int(found[1]), delimiter) from error
            raise
    surplus = body.iloc[:, len(header) :].notna().any(axis=1).to_numpy()
    if surplus.any():
        raise _overlong(position + 2 + int(surplus.argmax()), delimiter)
    return Sheet(head[:position], header, body.iloc[:, : len(header)], decimal)


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R's write.table gives its row names no heading at all, not even an empty one."""
    longer = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    return longer and len({row[0] for row in rows}) == len(rows)


def _overlong(row: int, delimiter: str) -> InputError:
    return InputError(f"Row {row} has more cells than the header: look for a stray {delimiter!r}.")


def _decimal_mark(delimiter: str, cells: list[str]) -> str:
    if delimiter == "," or shows_decimal_mark(cells, "."):
        return "."
    return "," if delimiter == ";" or shows_decimal_mark(cells, ",") else "."


def _read_workbook(path: Path, sheet: str | None) -> Sheet:
    from openpyxl import load_workbook

    try:
        with path.open("rb") as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of styles that it does not keep
            unpacked = sum(part.file_size for part in zipfile.ZipFile(stream).infolist())
            limits.check("bytes in the unpacked workbook", unpacked, limits.FILE_BYTES)
            book = load_workbook(stream, read_only=True, data_only=True)
            chosen = _choose_sheet(book.worksheets, sheet)
            rows = list(_rows(chosen))
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in zip, XML or openpyxl, in many ways
        raise InputError(
            f"Cannot read {path.name!r} as an xlsx workbook ({tidy_text(error)})."
        ) from error
    head = _head(rows)
    position = header_position(head)
    width = max(map(len, rows))
    limits.check("cells in the sheet", width * len(rows), limits.WORKBOOK_CELLS)
    header = head[position] + [""] * (width - len(head[position]))
    padded = [[*row, *[None] * (width - len(row))] for row in rows[position + 1 :]]
    body = pd.DataFrame(padded, columns=range(width), dtype=object)
    notes = (f"Read from sheet {quoted(chosen.title)}.",) if len(book.worksheets) > 1 else ()
    return Sheet(head[:position], header, body, notes=notes)


def _rows(sheet: Any) -> Iterator[Sequence[object]]:
    sheet.reset_dimensions()  # some programs record them wrongly
    cells = 0
    for row in sheet.iter_rows(values_only=True):
        cells += len(row) + 1
        limits.check("cells in the sheet", cells, limits.WORKBOOK_CELLS)
        yield row


def _choose_sheet(sheets: list[Any], name: str | None) -> Any:
    if name is not None:
        for sheet in sheets:
            if tidy_text(sheet.title).casefold() == tidy_text(name).casefold():
                return sheet
        titles = listing(sheet.title for sheet in sheets)
        raise InputError(f"There is no sheet {quoted(name)}. Give sheet= one of: {titles}.")
    tables = [
        sheet
        for sheet in sheets
        if sheet.sheet_state == "visible"
        and sum(sum(map(bool, row)) > 1 for row in _head(_rows(sheet))) > 1
    ]
    if len(tables) > 1:
        titles = listing(sheet.title for sheet in tables)
        raise InputError(f"Several sheets hold data ({titles}): choose one with sheet=.")
    return (tables or sheets)[0]
