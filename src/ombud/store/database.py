"""Opening a database, and its two kinds of transaction."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Table,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from ombud.errors import InputError, MissingExtraError, OmbudError
from ombud.store import schema

_WAIT_SECONDS = 120
_IDLE_SECONDS = 60
_WRITE_LOCK = int.from_bytes(b"ombud")
_MAX_PARAMETERS = 5000
_CACHE_KIB = 16_000

T = TypeVar("T")


class DatabaseError(OmbudError):
    """The database could not be reached or written. The transaction was rolled back."""


class Database:
    """SQLite or PostgreSQL. Writers take turns, which keeps the ledger in one order."""

    def __init__(self, location: str | Path, *, as_it_is: bool = False) -> None:
        """With `as_it_is`, a database that would first have to be made or migrated is refused."""
        url = _url(str(location))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.name = str(url.database) if self.is_sqlite else _without_secrets(url)
        """The location with no password in it, for messages."""
        if as_it_is and self.is_sqlite and not Path(self.name).is_file():
            raise InputError(f"There is no database at {location}. Name one with --db.")
        self.engine = _sqlite(url) if self.is_sqlite else _postgres(url)
        # Threads queue here, since SQLite makes a blocked writer sleep and poll.
        self._turn = threading.Lock()
        try:
            self._prepare(as_it_is)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one state of the database and blocks nobody."""
        with self._transaction(
            "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        ) as connection:
            yield connection

    @contextmanager
    def write(self, *, long: bool = False) -> Iterator[Connection]:
        """The only writing transaction. It is durable when the block ends.

        With `long`, the caller may work for any time between two statements.
        """
        idle = 0 if long else _IDLE_SECONDS
        # A process that is paused while it holds the lock loses its transaction, and not all
        # other writers their turn.
        lock = (
            f"SELECT set_config('idle_in_transaction_session_timeout', '{idle}s', true),"
            f" pg_advisory_xact_lock({_WRITE_LOCK})"
        )
        with self._turn, self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else lock) as held:
            yield held

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, start: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(start)
                yield connection
        except DBAPIError as error:
            # SQLAlchemy's own message would quote the statement, and with it users' text.
            cause = str(error.orig).strip().partition("\n")[0]
            if "not a database" in cause:
                raise InputError(f"{self.name} is not a database. It was not changed.") from None
            raise DatabaseError(f"The database {self.name} failed: {cause}") from None

    def _prepare(self, as_it_is: bool) -> None:
        with self.read() as connection:
            if as_it_is:
                schema.require_current(connection, self.name)
                return
            current = schema.is_current(connection, self.name)
        if self.is_sqlite:
            self._use_wal()
        if not current:
            with self.write(long=True) as connection:
                if not schema.is_current(connection, self.name):
                    schema.upgrade(connection)

    def _use_wal(self) -> None:
        # This pragma does not wait for a lock, and several processes may be starting at once.
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                with self._transaction("PRAGMA journal_mode=WAL"):
                    return
            except DatabaseError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)


def next_number(connection: Connection, table: Table) -> int:
    """The next free primary key. Only the holder of the write lock may use it."""
    (key,) = table.primary_key.columns
    return int(connection.scalar(select(func.max(key))) or 0) + 1


def insert_many(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """A plain insert that skips SQLAlchemy's costly work on each row."""
    dialect, names, columns = connection.dialect, list(rows[0]), []
    for name in names:
        convert = table.c[name].type.bind_processor(dialect)
        values = [row[name] for row in rows]
        columns.append(list(map(convert, values)) if convert else values)
    quoted = ", ".join(f'"{name}"' for name in names)
    into = f"INSERT INTO {table.name} ({quoted})"
    if dialect.name == "sqlite":
        places = ", ".join("?" * len(names))
        connection.exec_driver_sql(f"{into} VALUES ({places})", list(zip(*columns, strict=True)))
    else:
        # An array for each column makes it one statement, however many rows there are.
        arrays = ", ".join(f"%b::{table.c[name].type.compile(dialect)}[]" for name in names)
        connection.exec_driver_sql(f"{into} SELECT * FROM unnest({arrays})", [tuple(columns)])


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows, or overwrite those whose primary key exists."""
    if rows:
        connection.execute(_upsert(connection.dialect.name, table, tuple(rows[0])), rows)


@cache
def _upsert(dialect: str, table: Table, columns: tuple[str, ...]) -> Any:
    statement = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    keys = [column.name for column in table.primary_key.columns]
    values = {name: statement.excluded[name] for name in columns if name not in keys}
    return statement.on_conflict_do_update(index_elements=keys, set_=values)


def in_chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Slices that are short enough for an IN clause."""
    for start in range(0, len(items), _MAX_PARAMETERS):
        yield items[start : start + _MAX_PARAMETERS]


def _url(location: str) -> URL:
    if "://" not in location:
        if not location:
            raise InputError("The database's path is empty.")
        return URL.create("sqlite", database=str(Path(location).expanduser().absolute()))
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise InputError("The database URL cannot be read.") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend == "sqlite" and url.database and url.database != ":memory:":
        return _url(url.database)
    raise InputError("The database must be a file's path or a postgresql:// URL.")


def _without_secrets(url: URL) -> str:
    return url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)


def _sqlite(url: URL) -> Engine:
    folder = Path(str(url.database)).parent
    if not folder.is_dir():
        raise InputError(f"The database cannot be made: there is no folder {folder}.")
    # It holds every post and the webhooks' secrets. SQLite gives its log the same mode.
    with suppress(OSError):
        Path(str(url.database)).touch(0o600, exist_ok=False)
    engine = create_engine(
        url, connect_args={"timeout": _WAIT_SECONDS}, hide_parameters=True, max_overflow=-1
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        connection.execute("PRAGMA synchronous=FULL")
        # Erased text must not linger in free pages.
        connection.execute("PRAGMA secure_delete=ON")
        # Room for the index pages that one batch changes, or each is written out several times.
        connection.execute(f"PRAGMA cache_size=-{_CACHE_KIB}")

    return engine


def _postgres(url: URL) -> Engine:
    try:
        return create_engine(
            url,
            pool_pre_ping=True,
            hide_parameters=True,
            max_overflow=15,
            connect_args={"connect_timeout": 10},
        )
    except ImportError:
        raise MissingExtraError("PostgreSQL", "postgres") from None
