"""Reading CSV, TSV and plain text."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final, NamedTuple

from ombud.errors import InputError
from ombud.files.cells import restore
from ombud.files.columns import MAX_TITLE_ROWS, Column, find_header, header_names, likely_header
from ombud.files.rows import MAX_ROW_CHARS, Row, Table, row_too_long
from ombud.files.sources import NOT_UTF8, TextFile, mend

_DELIMITERS: Final = ",;\t|"
# No decoded text holds this, so a file of one column keeps its unquoted commas.
_NO_DELIMITER: Final = "\udbff"
_SEP_LINE: Final = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_UNCLOSED: Final = 'a quote (") opens a cell and does not close it.'
_SAMPLE_CHARS: Final = 100_000


class _Layout(NamedTuple):
    delimiter: str
    header: int
    """How many rows stand above the header."""
    cells: list[str]
    known: int
    """How many of the wanted columns the header has."""


def delimited_table(file: TextFile, wanted: Sequence[Column], *, certain: bool) -> Table | None:
    """The file as a table. Unless that is `certain`, None if it looks like plain text."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    head = [line[:_SAMPLE_CHARS] for line in islice(file.lines(), MAX_TITLE_ROWS + 2)]
    declared = _SEP_LINE.fullmatch(head[0])
    skip = 1 if declared else 0
    delimiters = declared[1] if declared and declared[1] in _DELIMITERS else _DELIMITERS
    samples = {
        delimiter: list(csv.reader(head[skip:], delimiter=delimiter, skipinitialspace=True))
        for delimiter in delimiters
    }
    if not any(samples[delimiters[0]]):
        raise InputError(f"{file.name} is empty.")
    layout = max(
        (_layout(delimiter, rows, wanted) for delimiter, rows in samples.items()),
        key=lambda layout: (layout.known, len(layout.cells)),
    )
    line = head[skip + layout.header]
    if not (certain or declared or _looks_like_table(layout, samples[layout.delimiter], line)):
        return None

    delimiter = layout.delimiter if len(layout.cells) > 1 else _NO_DELIMITER
    _, header, _ = next(islice(_records(file, skip, delimiter, False), layout.header, None), _BLANK)
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    if padded:
        header = layout.cells
    names = header_names(map(restore, header), file.name)

    def rows() -> Iterator[Row]:
        width = len(names)
        for number, cells, problem in islice(
            _records(file, skip, delimiter, padded), layout.header + 1, None
        ):
            whole = "".join(cells)
            if not whole or whole.isspace() or (cells == header and width > 1):
                continue
            for cell in cells:
                if cell and cell[0] == "'":
                    cells = list(map(restore, cells))
                    break
            if len(cells) > width and not problem and "".join(cells[width:]).strip():
                problem = (
                    f"it has {len(cells):,} cells and the header has {width}. "
                    f"Put quotes around a text that holds {delimiter!r}."
                )
            if file.damaged and mend(whole) != whole:
                cells, problem = [mend(cell) for cell in cells], NOT_UTF8
            yield number, dict(zip(names, cells)), problem  # noqa: B905 (slower)

    if _may_have_long_row(file):
        # A row past the limit refuses the file, which must be known before any row is used.
        deque(_records(file, skip, delimiter, padded), maxlen=0)
    return Table(file.name, names, rows)


def plain_table(file: TextFile, column: str) -> Table:
    """The file as one post a line."""

    def rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            if not line.isspace():
                text = mend(line) if file.damaged else line
                yield number, {column: text.rstrip("\r\n")}, NOT_UTF8 if text != line else None

    deque(file.lines(), maxlen=0)
    return Table(file.name, [column], rows, "line")


def _may_have_long_row(file: TextFile) -> bool:
    """Quicker than parsing: a row can go on past a line's end only while a quote is open."""
    quotes = length = 0
    for block in file.blocks():
        quotes += block.count('"')
        length += len(block)
        if length > MAX_ROW_CHARS:
            return True
        if quotes % 2 == 0:
            length = 0
    return False


def _layout(delimiter: str, rows: list[list[str]], wanted: Sequence[Column]) -> _Layout:
    index, known = find_header(rows, wanted) or (likely_header(rows), 0)
    return _Layout(delimiter, index, rows[index], known)


def _looks_like_table(layout: _Layout, rows: list[list[str]], line: str) -> bool:
    first = not any(map(any, rows[: layout.header]))
    if layout.known > 1:
        return True
    if len(layout.cells) == 1:
        return first and layout.known == 1
    # Sentences with commas are not a table: it has short headings over rows of the same width.
    below = [cells for cells in rows[layout.header + 1 : layout.header + 6] if cells]
    return (
        (first or layout.known == 1)
        and f"{layout.delimiter} " not in line
        and all(re.fullmatch(r"[\w .()/#-]{0,30}", cell) for cell in layout.cells)
        and all(len(cells) == len(layout.cells) for cells in below)
        and bool(below or layout.known)
    )


_Record = tuple[int, list[str], str | None]
_BLANK: Final[_Record] = (0, [], None)


def _records(file: TextFile, skip: int, delimiter: str, padded: bool) -> Iterator[_Record]:
    """Every record. A stray quote spoils its own line and does not swallow those after it."""
    lines = islice(file.lines(), skip, None)
    again: deque[str] = deque()
    taken: list[str] = []
    number = 0

    def feed() -> Iterator[str]:
        size = 0
        while line := again.popleft() if again else next(lines, ""):
            if not taken:
                size = len(line)
            elif (size := size + len(line)) > MAX_ROW_CHARS:
                raise row_too_long(f"{file.name}, row {number + 1}")
            taken.append(line)
            yield line

    reread = 0
    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=delimiter, skipinitialspace=padded, strict=True
            ):
                number += 1
                taken.clear()
                yield number, cells, None
            return
        except csv.Error:
            number += 1
            reread += sum(map(len, taken[1:]))
            if reread > 4 * file.size + MAX_ROW_CHARS:
                raise InputError(f"{file.name}, row {number}: {_UNCLOSED}") from None
            line = taken[0].rstrip("\r\n")
            again.extendleft(reversed(taken[1:]))
            taken.clear()
            yield number, _loose_cells(line, delimiter), _UNCLOSED if line.count('"') % 2 else None


def _loose_cells(line: str, delimiter: str) -> list[str]:
    """Split a line that was typed by hand: quotes that wrap no whole cell are part of the text."""
    mark = re.escape(delimiter)
    cell = re.compile(f'{mark}(?: *+"((?:[^"]|"")*+)" *(?={mark}|$)|([^{mark}]*))')
    return [inner.replace('""', '"') or bare for inner, bare in cell.findall(delimiter + line)]
