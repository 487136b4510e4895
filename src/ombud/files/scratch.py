"""Keeping on disk what would otherwise grow in memory with the size of a file."""

import sqlite3
from typing import Any

from ombud.errors import OmbudError


class DiskMap:
    """Values by whole number, in a temporary database that goes when it is closed."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._run("CREATE TABLE map (key INTEGER PRIMARY KEY, value)")

    def add(self, key: int, value: str | int) -> bool:
        """Whether the key was new. A known one keeps its value."""
        return self._run("INSERT OR IGNORE INTO map VALUES (?, ?)", key, value).rowcount > 0

    def __setitem__(self, key: int, value: str | int) -> None:
        self._run("REPLACE INTO map VALUES (?, ?)", key, value)

    def __getitem__(self, key: int) -> Any:
        (value,) = self._run("SELECT value FROM map WHERE key = ?", key).fetchone()
        return value

    def close(self) -> None:
        self._db.close()

    def _run(self, statement: str, *values: str | int) -> sqlite3.Cursor:
        try:
            return self._db.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise OmbudError(f"Cannot write to the temporary folder: {error}.") from error
