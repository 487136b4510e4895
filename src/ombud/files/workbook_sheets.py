"""The sheets of an xlsx workbook as rows of text, in flat memory.

openpyxl finds the parts and the date formats. Its own reading of cells would hold all of the
workbook's texts, and something of every row.
"""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Final
from xml.etree.ElementTree import Element

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils import coordinate_to_tuple
from openpyxl.utils.datetime import from_excel
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring, iterparse

from ombud.errors import InputError, OmbudError
from ombud.files.cells import as_text
from ombud.files.rows import MAX_COLUMNS, MAX_ROW_CHARS, row_too_long, too_many_columns
from ombud.files.scratch import DiskMap
from ombud.files.workbook_cells import MAX_SHEET_ROWS, unescape

MAX_UNPACKED_BYTES: Final = 250_000_000
MAX_TAGS_AT_ONCE: Final = 1_000_000
MAX_STRING_TAGS: Final = 10_000_000

_ROW, _STRING, _INLINE, _RUN, _TEXT, _VALUE, _FORMULA = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "si", "is", "r", "t", "v", "f")
)


class Sheets:
    """An open workbook. `texts` is given the texts that its cells share."""

    def __init__(self, name: str, stream: IO[bytes], texts: DiskMap) -> None:
        self._name, self._texts = name, texts
        with self._unless_damaged(), warnings.catch_warnings():
            # openpyxl warns about extensions that it would drop on saving.
            warnings.simplefilter("ignore")
            _check_size(name, stream)
            reader: Any = ExcelReader(stream, read_only=True, keep_links=False)
            reader.read_manifest()
            reader.read_workbook()
            self._archive, self._epoch = reader.archive, reader.wb.epoch
            found = [pair for pair in reader.parser.find_sheets() if "worksheet" in pair[1].Type]
            self._parts = {sheet.name: link.target for sheet, link in found}
            self.titles = list(self._parts)
            self.visible = [sheet.name for sheet, _ in found if sheet.state == "visible"]
            self._styles: Any = Stylesheet()
            if ARC_STYLE in reader.valid_files:
                self._styles = Stylesheet.from_tree(fromstring(self._archive.read(ARC_STYLE)))
            if shared := reader.package.find(SHARED_STRINGS):
                for number, string in enumerate(self._elements(shared.PartName[1:], _STRING)):
                    texts[number] = self._text(string)

    def rows(self, title: str) -> Iterator[list[str]]:
        """Every row from the first, without its trailing empty cells."""
        last = 0
        with self._unless_damaged():
            for row in self._elements(self._parts[title], _ROW):
                number = max(last + 1, int(float(row.get("r", 0))))
                if number > MAX_SHEET_ROWS:
                    raise InputError(
                        f"{self._name}: more than the limit of {MAX_SHEET_ROWS:,} rows."
                    )
                yield from ([] for _ in range(last + 1, number))
                yield self._cells(row, f"{self._name}, row {number}")
                last = number

    def _cells(self, row: Element, place: str) -> list[str]:
        cells: list[str] = []
        column = length = 0
        for cell in row:
            address = cell.get("r")
            column = coordinate_to_tuple(address)[1] if address else column + 1
            if text := self._cell(cell):
                length += len(text)
                if column > MAX_COLUMNS:
                    raise too_many_columns(place)
                if length > MAX_ROW_CHARS:
                    raise row_too_long(place)
                cells += [""] * (column - len(cells))
                cells[column - 1] = text
        return cells

    def _cell(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext(_VALUE) or ""
        if (inline := cell.find(_INLINE)) is not None:
            return self._text(inline)
        # A post such as "=1+1" or "-me too" that was taken for a formula has no result.
        if (formula := cell.findtext(_FORMULA)) and (
            value == "#NAME?" or (kind == "n" and not value)
        ):
            return f"={formula}"
        if value and kind == "s":
            return str(self._texts[int(value)])
        if value and kind == "b":
            return as_text(value == "1")
        if value and kind == "n":
            return as_text(self._number(value, int(cell.get("s") or 0)))
        return unescape(value)

    def _number(self, value: str, style: int) -> object:
        number = int(value) if value.lstrip("-").isdigit() else float(value)
        if style not in self._styles.date_formats:
            return number
        try:
            return from_excel(number, self._epoch, style in self._styles.timedelta_formats)
        except (OverflowError, ValueError):
            return number

    def _text(self, string: Element) -> str:
        """A text with its formatted runs joined, and without its phonetic guide."""
        runs = [string, *string.findall(_RUN)]
        text = "".join(run.findtext(_TEXT) or "" for run in runs)
        if len(text) > MAX_ROW_CHARS:
            raise row_too_long(f"{self._name}, a cell")
        return unescape(text)

    def _elements(self, part: str, tag: str) -> Iterator[Element]:
        """Each element with the tag, which is dropped from the tree once it has been used."""
        parents = []
        with self._archive.open(part) as content:
            for event, element in iterparse(content, ("start", "end")):
                if event == "start":
                    parents.append(element)
                    continue
                parents.pop()
                if element.tag == tag:
                    yield element
                    parents[-1].remove(element)

    @contextmanager
    def _unless_damaged(self) -> Iterator[None]:
        try:
            yield
        except OmbudError:
            raise
        except Exception as error:
            # A damaged workbook fails in zipfile, zlib, the XML parser or anywhere in openpyxl.
            raise InputError(
                f"{self._name} is damaged or is not an xlsx workbook ({type(error).__name__}). "
                "Save it again as xlsx or CSV."
            ) from error


def _check_size(name: str, stream: IO[bytes]) -> None:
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
                    _check_tags(name, part.filename, content)


def _check_tags(name: str, part: str, content: IO[bytes]) -> None:
    # Rows and shared texts are parsed one at a time, and any other part all at once.
    end = b"si>" if "sharedStrings" in part else b"row>" if "worksheets/" in part else None
    at_once = total = 0
    while chunk := content.read(1 << 18):
        tags = chunk.count(b"<")
        total += tags
        at_once = tags if end and end in chunk else at_once + tags
        if at_once > MAX_TAGS_AT_ONCE:
            raise _too_many_tags(name, MAX_TAGS_AT_ONCE, "one row or part")
        if end == b"si>" and total > MAX_STRING_TAGS:
            raise _too_many_tags(name, MAX_STRING_TAGS, "its table of texts")


def _too_many_tags(name: str, limit: int, where: str) -> InputError:
    return InputError(f"{name} has more than {limit:,} XML tags in {where}. Save it as CSV.")
