"""Work on a database's files: rewriting them, and copying them while they are in use."""

import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from ombud.errors import OmbudError
from ombud.store.database import Database, DatabaseError


def purge(database: Database) -> bool:
    """Drop old versions of rows. False if a reader kept SQLite's log from being emptied."""
    with _outside_transaction(database) as connection:
        if not database.is_sqlite:
            # The planner's statistics hold samples of columns.
            connection.exec_driver_sql(
                "VACUUM ANALYZE cases, decisions, outcomes, reviews, precedents, inbox"
            )
            connection.exec_driver_sql("VACUUM embeddings, models")
            return True
        # Deleted rows are overwritten, but a page that was split keeps copies of those that left.
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]


def dump(database: Database, into: IO[bytes], scratch: Path) -> None:
    """Write one consistent state: a SQLite file, or an archive for `pg_restore`."""
    if not database.is_sqlite:
        _pg_dump(database, into)
        return
    with TemporaryDirectory(prefix=".ombud-", dir=scratch) as folder:
        copy = Path(folder) / "copy.db"
        with _outside_transaction(database) as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(copy),))
        with closing(sqlite3.connect(copy)) as written:
            (verdict,) = written.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise DatabaseError(f"The copy of {database.name} is damaged: {verdict}")
        with copy.open("rb") as source:
            shutil.copyfileobj(source, into)


def _pg_dump(database: Database, into: IO[bytes]) -> None:
    program = shutil.which("pg_dump")
    if program is None:
        raise OmbudError("Backing up PostgreSQL needs its pg_dump program on the PATH.")
    url = database.engine.url
    # Anyone on the machine can read a command line, so the password goes by the environment.
    password = url.password or url.query.get("password")
    bare = url._replace(drivername="postgresql", password=None).difference_update_query(
        ["password"]
    )
    done = subprocess.run(
        [program, "--format=custom", "--no-password", f"--dbname={bare}"],
        stdout=into,
        stderr=subprocess.PIPE,
        env={**os.environ, **({"PGPASSWORD": str(password)} if password else {})},
        check=False,
    )
    if done.returncode:
        raise DatabaseError(f"pg_dump failed: {done.stderr.decode(errors='replace').strip()}")


@contextmanager
def _outside_transaction(database: Database) -> Iterator[Connection]:
    try:
        with database.engine.connect() as connection:
            # Ombud begins SQLite's transactions itself, so there none is open.
            if not database.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            yield connection
    except DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        raise DatabaseError(f"The database {database.name} failed: {cause}") from None
