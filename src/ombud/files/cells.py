"""Values as the text of a cell, and the escaping that keeps a spreadsheet from running it."""

import json
import math
import re
from collections.abc import Iterable
from datetime import date, time

from pydantic_core import to_json

# Apostrophes in front are escaped too, so that taking one off always gives the original.
_FORMULA = re.compile(r"'*(?:[\t\r]|[\s\x00]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def as_text(value: object) -> str:
    """One spelling for a value, whether it came from CSV, JSON or a workbook."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, (list, tuple)):
        try:
            return "; ".join(value)
        except TypeError:
            return "; ".join(map(as_text, value))
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=as_text) if value else ""
    return str(value)


def whole_number(text: str) -> str:
    """Undo the `1.0` that pandas writes for 1 in a column with gaps."""
    whole, point, fraction = text.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not fraction.strip("0") else text


def looks_like_formula(text: str) -> bool:
    return _FORMULA.match(text) is not None and not _NEGATIVE_NUMBER.fullmatch(text)


def csv_line(values: Iterable[object], delimiter: str) -> str:
    """A row of CSV, with an apostrophe before any text that could be a formula.

    `csv.writer` quotes alike, but looks at each character in turn and takes twice as long.
    """
    cells = []
    for value in values:
        if type(value) is str:
            text = value
        elif type(value) is float and math.isfinite(value):
            # Every digit, as from `repr`, in a third of the time.
            cells.append(to_json(value).decode())
            continue
        else:
            text = "" if value is None else as_text(value)
        if not text or text.isidentifier():
            cells.append(text)
            continue
        if not text[0].isalnum() and looks_like_formula(text):
            text = f"'{text}"
        if '"' in text or delimiter in text or "\n" in text or "\r" in text:
            text = '"' + text.replace('"', '""') + '"'
        cells.append(text)
    # Readers skip an empty line.
    return (delimiter.join(cells) or '""') + "\r\n"


def restore(cell: str) -> str:
    """Take off the apostrophe that `csv_line` put before a formula."""
    return cell[1:] if cell[:1] == "'" and looks_like_formula(cell[1:]) else cell
