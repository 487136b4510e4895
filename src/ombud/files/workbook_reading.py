"""Reading an xlsx workbook."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, repeat
from typing import IO, Any, Final

from openpyxl import load_workbook

from ombud.errors import InputError, OmbudError, did_you_mean
from ombud.files.cells import as_text
from ombud.files.columns import (
    MAX_TITLE_ROWS,
    Column,
    find_header,
    fold,
    header_names,
    likely_header,
    too_many_columns,
)
from ombud.files.rows import MAX_COLUMNS, MAX_ROW_CHARS, Row, Table, listed, quoted, row_too_long
from ombud.files.workbook_cells import MAX_SHEET_ROWS, continued, unescape

MAX_UNPACKED_BYTES: Final = 250_000_000
MAX_TAGS_AT_ONCE: Final = 1_000_000
MAX_STRING_TAGS: Final = 10_000_000

_FORMULA_TAG: Final = re.compile(rb"<(?:\w+:)?f[ >]")


def workbook_table(
    name: str, stream: IO[bytes], wanted: Sequence[Column], sheet: str | None
) -> Table:
    with _unreadable(name), warnings.catch_warnings():
        # openpyxl warns about styles and extensions that it would drop on saving.
        warnings.simplefilter("ignore")
        has_formulas = _inspect(name, stream)
        book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        typed = load_workbook(stream, read_only=True, keep_links=False) if has_formulas else None

    def grid(title: str) -> Iterator[list[str]]:
        return _grid(name, book[title], typed[title] if typed else None)

    titles = [
        each.title for each in book.worksheets if sheet is not None or each.sheet_state == "visible"
    ]
    if sheet is not None:
        titles = [_named_sheet(name, titles, sheet)]
    heads = {title: list(islice(grid(title), MAX_TITLE_ROWS + 1)) for title in titles}
    title = _choose_sheet(name, heads, wanted)
    index, _ = find_header(heads[title], wanted) or (likely_header(heads[title]), 0)
    header = heads[title][index]
    names = header_names(header, name)
    parts = {part: whole for part in names if (whole := continued(part)) and whole in names}

    def rows() -> Iterator[Row]:
        for number, cells in islice(enumerate(grid(title), 1), index + 1, None):
            if not "".join(cells).strip() or (cells == header and len(names) > 1):
                continue
            row = dict(zip(names, cells, strict=False))
            # Cells cannot shift in a workbook, so one beyond the header is only a note.
            row.update(
                (f"column {at}", cell) for at, cell in enumerate(cells, 1) if at > len(names)
            )
            for part, whole in parts.items():
                row[whole] = row.get(whole, "") + row.pop(part, "")
            yield number, row, None

    return Table(name, [each for each in names if each not in parts], rows)


@contextmanager
def _unreadable(name: str) -> Iterator[None]:
    try:
        yield
    except OmbudError:
        raise
    except Exception as error:
        # A damaged workbook fails in zipfile, zlib, the XML parser or anywhere in openpyxl.
        raise InputError(
            f"{name} is damaged or is not an xlsx workbook ({type(error).__name__}). "
            "Save it again as xlsx or CSV."
        ) from error


def _inspect(name: str, stream: IO[bytes]) -> bool:
    """Refuse a workbook that would not fit in memory, and say whether it has formulas."""
    has_formulas = False
    with zipfile.ZipFile(stream) as archive:
        size = sum(part.file_size for part in archive.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name} unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}. "
                "Save it as CSV, which has no such limit."
            )
        for part in archive.infolist():
            if part.filename.endswith((".xml", ".rels")) and "calcChain" not in part.filename:
                with archive.open(part) as content:
                    has_formulas |= _inspect_part(name, part.filename, content)
    return has_formulas


def _inspect_part(name: str, part: str, content: IO[bytes]) -> bool:
    # openpyxl parses a row or a shared string at a time, and any other part all at once.
    end = b"si>" if "sharedStrings" in part else b"row>" if "worksheets/" in part else None
    at_once = total = 0
    has_formulas = False
    while chunk := content.read(1 << 18):
        has_formulas = has_formulas or bool(_FORMULA_TAG.search(chunk))
        tags = chunk.count(b"<")
        total += tags
        at_once = tags if end and end in chunk else at_once + tags
        if at_once > MAX_TAGS_AT_ONCE:
            raise _too_many_tags(name, MAX_TAGS_AT_ONCE, "one row or part")
        if end == b"si>" and total > MAX_STRING_TAGS:
            raise _too_many_tags(name, MAX_STRING_TAGS, "its table of texts")
    return has_formulas


def _too_many_tags(name: str, limit: int, where: str) -> InputError:
    return InputError(f"{name} has more than {limit:,} XML tags in {where}. Save it as CSV.")


def _named_sheet(name: str, titles: list[str], sheet: str) -> str:
    found = [sheet] if sheet in titles else [t for t in titles if fold(t) == fold(sheet)]
    if not found:
        raise InputError(
            f"{name} has no sheet named {quoted(sheet)}. "
            f"Its sheets are {listed(titles)}.{did_you_mean(sheet, titles)}"
        )
    return found[0]


def _choose_sheet(name: str, heads: dict[str, list[list[str]]], wanted: Sequence[Column]) -> str:
    filled = [title for title, head in heads.items() if "".join(map("".join, head)).strip()]
    if not filled:
        raise InputError(f"{name} is empty.")

    def complete(title: str) -> bool:
        found = find_header(heads[title], wanted)
        names = set(map(fold, heads[title][found[0]])) if found else set()
        return all(names & column.spellings for column in wanted if column.required)

    candidates = list(filter(complete, filled)) or filled
    if len(candidates) > 1:
        raise InputError(
            f"{name}: the rows could be on any of the sheets {listed(candidates)}. "
            "Name one with --sheet."
        )
    return candidates[0]


def _grid(name: str, sheet: Any, typed: Any) -> Iterator[list[str]]:
    """Every row of a sheet as text, without its trailing empty cells."""
    # The size that a sheet declares is often wrong, and openpyxl would drop what lies outside it.
    sheet.reset_dimensions()
    if typed:
        typed.reset_dimensions()
    with _unreadable(name):
        formulas = typed.iter_rows(values_only=True) if typed else repeat(())
        for number, (row, written) in enumerate(zip(sheet.iter_rows(), formulas, strict=False), 1):
            if number > MAX_SHEET_ROWS:
                raise InputError(f"{name}: more than the limit of {MAX_SHEET_ROWS:,} rows.")
            cells = [unescape(as_text(cell.value)) for cell in row]
            for at, formula in enumerate(written):
                # A post such as "=1+1" or "-me too" that was taken for a formula has no result.
                lost = cells[at] == "#NAME?" or (not cells[at] and row[at].data_type == "n")
                if lost and isinstance(formula, str):
                    cells[at] = formula
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) > MAX_COLUMNS:
                raise too_many_columns(f"{name}, row {number}")
            if sum(map(len, cells)) > MAX_ROW_CHARS:
                raise row_too_long(f"{name}, row {number}")
            yield cells
