"""Small named values: the policy and budget in use, and counters."""

from sqlalchemy import Connection, select

from ombud.oversight.budget import Budget
from ombud.policy import Policy
from ombud.store.database import upsert
from ombud.store.tables import policies, state


def get(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(select(state.c.value).where(state.c.name == name))
    return value


def put(connection: Connection, **values: str) -> None:
    upsert(connection, state, [{"name": name, "value": value} for name, value in values.items()])


def count(connection: Connection, name: str) -> int:
    return int(get(connection, name) or 0)


def increase(connection: Connection, name: str) -> None:
    put(connection, **{name: str(count(connection, name) + 1)})


def policy(connection: Connection, version: str | None = None) -> Policy | None:
    """A stored policy, by default the one that was last used."""
    version = version or get(connection, "policy")
    body = connection.scalar(select(policies.c.body).where(policies.c.version == version))
    return Policy.model_validate_json(body) if body else None


def budget(connection: Connection) -> Budget:
    """The budget that the latest decisions were made under."""
    return Budget.model_validate_json(get(connection, "budget") or "{}")


def use(connection: Connection, chosen: Policy, spending: Budget | None = None) -> None:
    """Remember a policy and a budget as the ones in use."""
    if get(connection, "policy") != chosen.version:
        body = chosen.model_dump_json()
        upsert(connection, policies, [{"version": chosen.version, "body": body}])
        put(connection, policy=chosen.version)
    if spending:
        put(connection, budget=spending.model_dump_json())
