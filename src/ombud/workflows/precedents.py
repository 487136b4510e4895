"""Adding precedents and taking them out of use."""

from collections.abc import Iterable

from ombud.errors import InputError
from ombud.files import BadRow
from ombud.phrases import did_you_mean
from ombud.policy import Policy
from ombud.records import Precedent, Record
from ombud.store import precedents, state
from ombud.workflows.workspace import Workspace


class PrecedentsImport(Record):
    """What came of adding precedents."""

    added: tuple[str, ...]
    """The ids of the new ones."""
    known: int
    """How many had been added before."""
    conflicts: tuple[tuple[Precedent, Precedent], ...]
    """Near-identical pairs with opposite decisions, at least one of them new."""
    problems: tuple[str, ...]
    """A message for each row that could not be read."""


def add_precedents(workspace: Workspace, rows: Iterable[Precedent | BadRow]) -> PrecedentsImport:
    """All the readable rows are added in one transaction."""
    policy = workspace.policy
    given, problems = [], []
    for row in rows:
        if isinstance(row, BadRow):
            problems.append(str(row))
        else:
            given.append(_checked(row, policy))
    with workspace.database.write() as connection:
        added = precedents.add(connection, precedents.unknown(connection, given), workspace.now())
        state.use(connection, policy)
    ids = tuple(each.id for each in added)
    conflicts = workspace.precedents(by_meaning=False).conflicts(set(ids)) if ids else []
    return PrecedentsImport(
        added=ids, known=len(given) - len(ids), conflicts=tuple(conflicts), problems=tuple(problems)
    )


def retire_precedent(workspace: Workspace, precedent_id: str) -> None:
    with workspace.database.write() as connection:
        precedents.retire(connection, precedent_id, workspace.now())


def _checked(precedent: Precedent, policy: Policy) -> Precedent:
    if not precedent.text.strip():
        raise InputError(f"Precedent {precedent.id}: its text is empty.")
    if precedent.rule and policy.rule(precedent.rule) is None:
        hint = did_you_mean(precedent.rule, [rule.id for rule in policy.rules])
        raise InputError(
            f"Precedent {precedent.id}: the policy has no rule '{precedent.rule}'.{hint}"
        )
    return precedent
