"""Looking at workers, and suspending or reinstating them."""

from sqlalchemy import Connection

from ombud.community.workspace import Workspace
from ombud.errors import NotFoundError
from ombud.phrases import did_you_mean
from ombud.reputation.evidence import Standing
from ombud.reputation.profile import Profile, context_of, profile_of
from ombud.store import ledger


def profiles(workspace: Workspace) -> list[Profile]:
    """Every worker, riskiest first."""
    with workspace.database.read() as connection:
        found = [profile_of(*each) for each in ledger.reputations(connection).items()]
    return sorted(found, key=lambda each: (each.status != "suspended", -each.risk))


def find_profile(workspace: Workspace, name: str) -> Profile:
    with workspace.database.read() as connection:
        if known := ledger.reputations(connection, name).get(name):
            return profile_of(name, known)
        hint = did_you_mean(name, ledger.reputations(connection))
    raise NotFoundError(f"No worker is named '{name}'.{hint}")


def reputation_context(workspace: Workspace, max_chars: int) -> str:
    """The reputations as text for an overseer's prompt."""
    with workspace.database.read() as connection:
        return context_of(ledger.reputations(connection).items(), max_chars)


def is_suspended(connection: Connection, name: str) -> bool:
    known = ledger.reputations(connection, name).get(name)
    return known is not None and known.status() == "suspended"


def set_standing(workspace: Workspace, name: str, suspended: bool, by: str = "") -> Profile:
    """Reinstating ends a suspension. It neither ends a probation nor removes a strike."""
    find_profile(workspace, name)
    with (
        workspace.database.write() as connection,
        ledger.opened(connection, workspace.now()) as book,
    ):
        book.learn(Standing(worker=name, suspended=suspended, by=by))
        return profile_of(name, book.fleet[name])
