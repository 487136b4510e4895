"""The columns that posts and precedents share."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import ValidationError

from ombud.errors import OmbudError
from ombud.files.cells import as_text
from ombud.files.columns import AUTHOR, CREATED_AT, ID, METADATA, TEXT, Columns, fold
from ombud.files.json_rows import too_deep
from ombud.files.rows import BadRow, Cells, RowError, Table
from ombud.records import derived_id, whole_characters

T = TypeVar("T")

_folded = lru_cache(maxsize=4096)(fold)


def read_records(
    table: Table,
    columns: Columns,
    build: Callable[[dict[str, Any], Cells], T],
    *,
    used: Iterable[str | None],
    hidden: frozenset[str] = frozenset(),
) -> Iterator[T | BadRow]:
    """Call `build` with each row's shared fields and its cells.

    Columns that are `used`, and any whose folded name is `hidden`, stay out of the metadata.
    """
    text_at = TEXT.named(columns.text).find(table)
    id_at, author_at, created_at, metadata_at = (
        None if (name := column.find(table)) == text_at else name
        for column in (ID, AUTHOR, CREATED_AT, METADATA)
    )
    taken = {text_at, id_at, author_at, created_at, *used}
    taken.update(name for name in table.names if fold(name) in hidden)
    with closing(_Occurrences()) as occurrences:
        for number, cells, problem in table.rows():
            value = cells.get(text_at)
            text = value if type(value) is str else as_text(value)
            name = as_text(cells.get(id_at)).strip() or occurrences.next_id(text)
            try:
                if problem:
                    raise RowError(problem)
                if text is not value and isinstance(value, dict | list):
                    raise RowError("the text is a list or an object, not a string.")
                if not text or text.isspace():
                    raise RowError("the text is empty.")
                # A field that is left out keeps its default, which costs no validation.
                fields: dict[str, Any] = {"id": name, "text": text}
                if author_at:
                    fields["author"] = _author(cells.get(author_at))
                if created_at:
                    fields["created_at"] = as_text(cells.get(created_at)).strip() or None
                if not taken.issuperset(cells):
                    fields["metadata"] = _metadata(cells, taken, metadata_at, hidden)
                yield build(fields, cells)
            except (RowError, ValidationError) as error:
                yield table.bad(number, error, name, text)


def _metadata(
    cells: Cells, taken: set[str | None], nested_at: str | None, hidden: frozenset[str]
) -> Cells:
    metadata = {k: v for k, v in cells.items() if k not in taken and v not in ("", None)}
    if nested_at in metadata:
        _unpack(metadata, nested_at)
    return {k: v for k, v in metadata.items() if _folded(k) not in hidden} if hidden else metadata


def _author(value: Any) -> str | None:
    if isinstance(value, dict):
        # Platforms' exports nest the whole profile here.
        value = next(filter(None, map(value.get, ("username", "name", "login", "id"))), None)
    return as_text(value).strip() or None


def _unpack(metadata: Cells, key: str | None) -> None:
    """Spread a `metadata` column that holds a JSON object, as an export writes it."""
    value = metadata[key]
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return
    if isinstance(value, dict) and not too_deep(value):
        del metadata[key]
        metadata.update(value)


class _Occurrences:
    """Counts each text in a temporary database, so that memory does not grow with the file."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("CREATE TABLE seen (text INTEGER PRIMARY KEY, times INTEGER)")

    def next_id(self, text: str) -> str:
        text = whole_characters(text)
        first = derived_id(text)
        key = (int(first, 16),)
        try:
            if self._db.execute("INSERT OR IGNORE INTO seen VALUES (?, 0)", key).rowcount:
                return first
            self._db.execute("UPDATE seen SET times = times + 1 WHERE text = ?", key)
            (times,) = self._db.execute("SELECT times FROM seen WHERE text = ?", key).fetchone()
        except sqlite3.OperationalError as error:
            raise OmbudError(f"Cannot write to the temporary folder: {error}.") from error
        return derived_id(text, times)

    def close(self) -> None:
        self._db.close()
