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
from ombud.files.rows import BadRow, RowError, Table
from ombud.records import derived_id, whole_characters

T = TypeVar("T")
Cells = dict[Any, Any]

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
        for row in table.rows():
            cells: Cells = row.cells
            text = as_text(cells.get(text_at))
            name = as_text(cells.get(id_at)).strip() or occurrences.next_id(text)
            try:
                if row.problem:
                    raise RowError(row.problem)
                if isinstance(cells.get(text_at), (dict, list)):
                    raise RowError("the text is a list or an object, not a string.")
                if not text or text.isspace():
                    raise RowError("the text is empty.")
                metadata = {
                    k: v for k, v in cells.items() if k not in taken and v not in ("", None)
                }
                if metadata_at in metadata:
                    _unpack(metadata, metadata_at)
                if hidden and metadata:
                    metadata = {k: v for k, v in metadata.items() if _folded(k) not in hidden}
                fields = {
                    "id": name,
                    "text": text,
                    "author": _author(cells.get(author_at)),
                    "created_at": as_text(cells.get(created_at)).strip() or None,
                    "metadata": metadata,
                }
                yield build(fields, cells)
            except (RowError, ValidationError) as error:
                yield table.bad(row, error, name, text)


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
