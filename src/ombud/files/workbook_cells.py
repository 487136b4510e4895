"""How a workbook holds text that is too long for a cell, or that XML cannot carry."""

import re
from typing import Final

MAX_SHEET_ROWS: Final = 1_048_576
_CELL_UNITS: Final = 32_767

# The format's own escape is _xHHHH_. XML forbids most control characters and rewrites a return.
_UNSAFE: Final = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPED: Final = re.compile("_x(00[01][0-9A-Fa-f]|005[Ff]|[Ff]{3}[EeFf])_")
_CONTINUED: Final = re.compile(r"(.*) \(continued \d+\)", re.DOTALL)


def pieces(text: str) -> list[str]:
    """The text, escaped, in as many cells as it needs."""
    escaped = _UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    # Excel counts an emoji as two.
    if len(escaped) * 2 <= _CELL_UNITS or len(escaped.encode("utf-16-le")) <= _CELL_UNITS * 2:
        return [escaped]
    half = len(text) // 2
    return pieces(text[:half]) + pieces(text[half:])


def unescape(cell: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), cell) if "_x" in cell else cell


def continuation(name: str, part: int) -> str:
    """The heading of the column that holds a further piece of a long text."""
    return f"{name} (continued {part})"


def continued(heading: str) -> str | None:
    """The name of the column that this one continues."""
    match = _CONTINUED.fullmatch(heading)
    return match[1] if match else None
