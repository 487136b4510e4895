"""`ombud precedents`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ombud.cli import terminal
from ombud.cli.options import (
    DEFAULT_DB,
    Db,
    EncoderName,
    FileFlags,
    Json,
    PolicyFile,
    grouped,
    opened,
)
from ombud.errors import InputError
from ombud.phrases import counted

if TYPE_CHECKING:
    from ombud.files import Columns
    from ombud.records import Precedent
    from ombud.workflows.precedents import PrecedentsImport
    from ombud.workflows.workspace import Workspace

_CONFLICTS_SHOWN = 5


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        help="Keep the past decisions that moderators learn from.", no_args_is_help=True
    )
    for command in (add, search, conflicts, retire, export):
        group.command()(command)
    app.add_typer(group, name="precedents")


@grouped
def add(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Posts with their labels.")],
    files: FileFlags,
    policy: PolicyFile = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Import past decisions. Importing a file twice adds nothing."""
    from ombud.policy import Policy
    from ombud.workflows.workspace import Setup

    setup = Setup(policy=Policy.load(policy) if policy else None)
    with opened(db, setup, create=True) as workspace:
        problems = import_file(workspace, file, files.columns()).problems
    if problems:
        raise InputError(
            f"{counted(len(problems), 'row')} of {file} could not be read. The others"
            " were added; mend these and import the file again."
        )


def search(
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    limit: Annotated[int, typer.Option("--limit", "-k", min=1, help="How many to show.")] = 5,
    by: Annotated[
        Literal["both", "meaning", "keyword"], typer.Option(help="How to search.")
    ] = "both",
    encoder: EncoderName = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Find the precedents nearest to a text."""
    from ombud.files import precedent_row
    from ombud.workflows.workspace import Setup

    with opened(db, Setup(encoder=encoder)) as workspace:
        matches = workspace.precedents(by_meaning=by != "keyword").search(text, limit, by=by)
    if as_json:
        terminal.show_json(
            [
                {**precedent_row(each), "action": each.action, "similarity": round(similarity, 4)}
                for each, similarity in matches
            ]
        )
    elif matches:
        terminal.show_table(
            ["id", "similarity", "action", "rule", "text"],
            ([p.id, f"{similarity:.2f}", p.action, p.rule, p.text] for p, similarity in matches),
        )
    else:
        terminal.say("No precedent matches.")


def conflicts(as_json: Json = False, db: Db = DEFAULT_DB) -> None:
    """List near-identical precedents with opposite decisions."""
    with opened(db) as workspace:
        pairs = workspace.precedents(by_meaning=False).conflicts()
    if as_json:
        terminal.show_json(pairs)
    elif pairs:
        terminal.show_table(
            ["id", "action", "text"] * 2,
            ([a.id, a.action, a.text, b.id, b.action, b.text] for a, b in pairs),
        )
    else:
        terminal.say("No precedents conflict.")


def retire(precedent_id: Annotated[str, typer.Argument(metavar="ID")], db: Db = DEFAULT_DB) -> None:
    """Stop using a precedent. Importing its file again does not bring it back."""
    from ombud.workflows.precedents import retire_precedent

    with opened(db) as workspace:
        retire_precedent(workspace, precedent_id)
    terminal.say(f"Retired {precedent_id}.")


def export(file: Annotated[str, typer.Argument(metavar="FILE")], db: Db = DEFAULT_DB) -> None:
    """Write the precedents in use to a file that `add` can read."""
    from ombud.files import PRECEDENT_COLUMNS, precedent_row, write_table

    with opened(db) as workspace, write_table(file, PRECEDENT_COLUMNS) as table:
        index = workspace.precedents(by_meaning=False)
        for precedent in index:
            table.write(precedent_row(precedent))
    terminal.say(f"Wrote {counted(len(index), 'precedent')} to {file}.")


def import_file(workspace: "Workspace", file: str, columns: "Columns") -> "PrecedentsImport":
    from ombud.files import read_precedents
    from ombud.workflows.precedents import add_precedents

    report = add_precedents(
        workspace, read_precedents(file, workspace.policy, columns, terminal.warn)
    )
    for problem in report.problems:
        terminal.warn(problem)
    known = f", {report.known:,} known already" if report.known else ""
    terminal.say(f"Precedents: {len(report.added):,} added{known}.")
    for first, second in report.conflicts[:_CONFLICTS_SHOWN]:
        terminal.warn(f"near-identical precedents conflict: {_named(first)} and {_named(second)}.")
    if len(report.conflicts) > _CONFLICTS_SHOWN:
        terminal.warn(
            f"see all {len(report.conflicts):,} conflicts with: ombud precedents conflicts"
        )
    return report


def _named(precedent: "Precedent") -> str:
    return f"{precedent.id} ({precedent.action})"
