"""Look-ups for the API that need no index in memory, and so never wait for a refit."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select

from ombud.records import Precedent
from ombud.store.tables import cases, precedents, reviews

_ACTIVE = select(precedents.c.number, precedents.c.body).where(precedents.c.retired_at.is_(None))


def precedents_after(connection: Connection, number: int, most: int) -> dict[int, Precedent]:
    query = _ACTIVE.where(precedents.c.number > number).order_by(precedents.c.number).limit(most)
    return {
        row.number: Precedent.model_validate_json(row.body) for row in connection.execute(query)
    }


def precedents_named(connection: Connection, ids: Sequence[str]) -> dict[str, Precedent]:
    rows = connection.execute(_ACTIVE.where(precedents.c.id.in_(ids)))
    return {each.id: each for each in (Precedent.model_validate_json(row.body) for row in rows)}


def under_review(connection: Connection, ids: Sequence[str], kinds: Collection[str]) -> set[str]:
    """Those of the case ids that have an open review of one of these kinds."""
    query = select(cases.c.id, reviews.c.kind, reviews.c.state).where(cases.c.id.in_(ids))
    rows = connection.execute(query.join(reviews, reviews.c.case == cases.c.number))
    # Filtered here, so that the planner starts from the cases and not from the whole queue.
    return {row.id for row in rows if row.state == "open" and row.kind in kinds}
