"""Opening a file of any format as a table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

from ombud.errors import InputError
from ombud.files.columns import Column, Columns
from ombud.files.delimited import delimited_table, plain_table
from ombud.files.json_rows import json_table
from ombud.files.rows import Table
from ombud.files.scratch import DiskMap
from ombud.files.sources import Source, TextFile, open_bytes

JSON_LINES_ENDINGS: Final = (".jsonl", ".ndjson")
_JSON_START: Final = re.compile(r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*(\{\s*"|"|\]\s*$))')
_OTHER_FORMATS: Final = {
    b"\xd0\xcf\x11\xe0": "an old Excel file, or a workbook with a password",
    b"%PDF-": "a PDF",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1\x15": "a Parquet file",
    b"SQLite format 3\x00": "a database",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"{\\rtf": "rich text",
}


@contextmanager
def open_table(source: Source, wanted: Sequence[Column], columns: Columns) -> Iterator[Table]:
    """`wanted` tells the header from a title. Its first column takes a file of bare texts."""
    with open_bytes(source) as (name, stream):
        start = stream.read(16)
        for magic, kind in _OTHER_FORMATS.items():
            if start.startswith(magic):
                raise InputError(f"{name} is {kind}. Save it as CSV, JSON or plain xlsx.")
        ending = Path(source).suffix.lower()
        if start.startswith(b"PK\x03\x04") or (start and ending == ".xlsx"):
            from ombud.files.workbook_reading import workbook_table
            from ombud.files.workbook_sheets import Sheets

            with closing(DiskMap()) as texts:
                yield workbook_table(name, Sheets(name, stream, texts), wanted, columns.sheet)
        else:
            yield _text_table(TextFile(name, stream, columns.encoding), ending, wanted, columns)


def _text_table(file: TextFile, ending: str, wanted: Sequence[Column], columns: Columns) -> Table:
    start = file.rewound().read(1 << 16)
    if not start.strip():
        if ending in JSON_LINES_ENDINGS and not start:
            return Table(file.name, [], lambda: iter(()))
        raise InputError(f"{file.name} is empty.")
    delimited = ending in (".csv", ".tsv")
    if ending in (".json", *JSON_LINES_ENDINGS) or (not delimited and _JSON_START.match(start)):
        return json_table(file, wanted, lines=ending in JSON_LINES_ENDINGS)
    needs_columns = sum(column.required for column in wanted) > 1 or columns.text is not None
    table = delimited_table(file, wanted, certain=delimited or needs_columns)
    return table or plain_table(file, wanted[0].name)
