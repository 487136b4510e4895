"""Looking at workers, and suspending or reinstating them."""

from ombud.errors import NotFoundError, did_you_mean
from ombud.reputation.evidence import Standing
from ombud.reputation.profile import Profile, profile_of
from ombud.store import ledger
from ombud.workflows.workspace import Workspace


def profiles(workspace: Workspace) -> list[Profile]:
    """Every worker, riskiest first."""
    with workspace.database.read() as connection:
        found = [profile_of(*each) for each in ledger.reputations(connection).items()]
    return sorted(found, key=lambda each: (each.status != "suspended", -each.risk))


def find_profile(workspace: Workspace, name: str) -> Profile:
    with workspace.database.read() as connection:
        for each in ledger.reputations(connection, name).items():
            return profile_of(*each)
        hint = did_you_mean(name, ledger.reputations(connection))
    raise NotFoundError(f"No worker is named '{name}'.{hint}")


def set_standing(workspace: Workspace, name: str, suspended: bool, by: str = "") -> Profile:
    """Reinstating ends a suspension. It neither ends a probation nor removes a strike."""
    find_profile(workspace, name)
    with (
        workspace.database.write() as connection,
        ledger.opened(connection, workspace.now()) as book,
    ):
        book.learn(Standing(worker=name, suspended=suspended, by=by))
        return profile_of(name, book.fleet[name])
