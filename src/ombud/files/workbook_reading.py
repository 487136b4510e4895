"""Finding the table in an xlsx workbook."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ombud.errors import InputError
from ombud.files.columns import (
    MAX_HEADING_CHARS,
    MAX_TITLE_ROWS,
    Column,
    find_header,
    fold,
    header_names,
    likely_header,
)
from ombud.files.rows import Row, Table, listed, quoted
from ombud.files.workbook_cells import continued
from ombud.files.workbook_sheets import Sheets
from ombud.phrases import did_you_mean


def workbook_table(name: str, book: Sheets, wanted: Sequence[Column], sheet: str | None) -> Table:
    titles = book.visible if sheet is None else [_named_sheet(name, book.titles, sheet)]
    heads = {title: _first_rows(book, title) for title in titles}
    title = _choose_sheet(name, heads, wanted)
    index, _ = find_header(heads[title], wanted) or (likely_header(heads[title]), 0)
    header = heads[title][index]
    names = header_names(header, name)
    parts = {part: whole for part in names if (whole := continued(part)) and whole in names}

    def rows() -> Iterator[Row]:
        for number, cells in islice(enumerate(book.rows(title), 1), index + 1, None):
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


def _first_rows(book: Sheets, title: str) -> list[list[str]]:
    # Cut short, since a small workbook can repeat one huge text on many sheets.
    rows = islice(book.rows(title), MAX_TITLE_ROWS + 1)
    return [[cell[:MAX_HEADING_CHARS] for cell in cells] for cells in rows]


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
