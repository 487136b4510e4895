"""`ombud check` and `ombud db copy`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ombud.cli import terminal
from ombud.cli.options import DEFAULT_DB, Db, Json, db_flag
from ombud.errors import InputError, OmbudError
from ombud.phrases import counted

_PROBLEMS_SHOWN = 20


def register(app: typer.Typer) -> None:
    app.command()(check)
    group = typer.Typer(help="Move a database.", no_args_is_help=True)
    group.command()(copy)
    app.add_typer(group, name="db")


def check(
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Work them out again from the stored evidence.")
    ] = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Verify that reputations, the budget and the queue agree with the decisions and reviews."""
    from ombud.engine import utc_now
    from ombud.store import consistency
    from ombud.store.database import Database

    with (
        closing(Database(existing(db))) as database,
        database.write(long=True) if rebuild else database.read() as connection,
    ):
        fresh = consistency.recount(connection)
        differences = consistency.differences(connection, fresh)
        damage = consistency.damage(connection, fresh)
        if rebuild:
            consistency.rebuild(connection, fresh, utc_now())
    problems, mended = (damage, differences) if rebuild else (damage + differences, [])
    if as_json:
        terminal.show_json({"problems": problems, "mended": mended})
    else:
        for line in [*problems, *(f"Mended: {each}" for each in mended)][:_PROBLEMS_SHOWN]:
            terminal.show(line)
    if problems:
        remedy = "Restore a backup." if damage else f"Run: ombud check --rebuild{db_flag(db)}"
        raise OmbudError(f"{counted(len(problems), 'problem')} found. {remedy}")
    decided = counted(fresh.tally.decisions, "decision")
    terminal.say(f"Reputations, the budget and the queue agree with the {decided} stored.")


def copy(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A SQLite file or a URL.")],
    target: Annotated[str, typer.Argument(metavar="TARGET", help="An empty database.")],
) -> None:
    """Copy everything, as from SQLite to PostgreSQL. Stop whatever writes to the source first."""
    from ombud.store import copying
    from ombud.store.database import Database

    with closing(Database(existing(source))) as old, closing(Database(target)) as new:
        rows = copying.copy(old, new)
    terminal.say(
        f"Copied {counted(rows['cases'], 'case')} and {sum(rows.values()):,} rows in all"
        f" to {new.name}. {old.name} is unchanged."
    )


def existing(db: str) -> str:
    """For a command that, given a mistyped path, would seem to have done its job."""
    if "://" not in db and not Path(db).expanduser().exists():
        raise InputError(f"There is no database at {db}.")
    return db
