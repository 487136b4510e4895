"""The queue of tasks for people. A case has at most one open review."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, func, insert, select, tuple_, update

from ombud.errors import NotFoundError
from ombud.records import Answer, Review, ReviewKind
from ombud.store import decisions
from ombud.store.database import in_chunks, next_number, upsert
from ombud.store.decisions import Stored
from ombud.store.tables import queue_depth, reviews

BLIND: tuple[ReviewKind, ...] = ("audit", "second")
# Someone may be at risk or waiting, then what has taken effect unchecked, then what has not.
_URGENCY: dict[ReviewKind, int] = {
    "escalation": 0,
    "appeal": 2,
    "dispute": 4,
    "flag": 6,
    "audit": 8,
    "hold": 10,
    "second": 12,
}
_MAX_ID = 2**63 - 1
_PAGE = 500


class Opening(NamedTuple):
    """A review to open."""

    stored: Stored
    kind: ReviewKind


def open_all(connection: Connection, openings: Sequence[Opening], now: datetime) -> None:
    if not openings:
        return
    rows = [
        {"id": number, "opened_at": now, **_about(opening)}
        for number, opening in enumerate(openings, next_number(connection, reviews))
    ]
    connection.execute(insert(reviews), rows)
    _change_depth(connection, Counter((row["kind"], row["rule"], row["worker"]) for row in rows))


def follow(connection: Connection, made: Sequence[Stored], known: set[int], now: datetime) -> None:
    """Bring the queue in line with new decisions. `known` holds the cases decided before."""
    earlier = open_for(connection, sorted(known))
    openings = []
    for stored in made:
        kind, row = stored.decision.review, earlier.get(stored.case_number)
        if row is None:
            if kind:
                openings.append(Opening(stored, kind))
        # The review keeps its id, which may be in a spreadsheet that someone is filling in. An
        # audit stays open whatever follows, so that deciding again is no way round it.
        elif kind and (row.kind == "hold" or kind != "audit"):
            _change(connection, row, _about(Opening(stored, kind)))
        elif row.kind == "hold":
            withdraw(connection, row)
    open_all(connection, openings, now)


def get(connection: Connection, review_id: int) -> Row[Any]:
    query = select(reviews).where(reviews.c.id == review_id)
    row = connection.execute(query).first() if 0 < review_id <= _MAX_ID else None
    if row is None:
        raise NotFoundError(f"There is no review {review_id}.")
    return row


def open_for(connection: Connection, case_numbers: Sequence[int]) -> dict[int, Row[Any]]:
    # The state is filtered here so that the planner uses the index on the case.
    return {
        row.case: row
        for chunk in in_chunks(case_numbers)
        for row in connection.execute(select(reviews).where(reviews.c.case.in_(chunk)))
        if row.state == "open"
    }


def of_case(connection: Connection, case_number: int) -> list[Row[Any]]:
    query = select(reviews).where(reviews.c.case == case_number).order_by(reviews.c.id)
    return list(connection.execute(query))


def queue() -> Select[Any]:
    """Open reviews, in the order in which people should take them."""
    return (
        select(reviews).where(reviews.c.state == "open").order_by(reviews.c.priority, reviews.c.id)
    )


def all_open(connection: Connection) -> Iterator[Review]:
    rows = connection.execute(queue().limit(_PAGE)).all()
    while rows:
        yield from as_records(connection, rows)
        after = tuple_(reviews.c.priority, reviews.c.id) > (rows[-1].priority, rows[-1].id)
        rows = connection.execute(queue().where(after).limit(_PAGE)).all()


def as_records(connection: Connection, rows: Sequence[Row[Any]]) -> list[Review]:
    stored = decisions.by_number(connection, [row.decision for row in rows])
    return [
        Review(
            id=row.id,
            kind=row.kind,
            case=stored[row.decision].decision.case,
            decision=None if row.kind in BLIND else stored[row.decision].decision,
            opened_at=row.opened_at,
            claimed_by=row.claimed_by,
            claimed_until=row.claimed_until,
        )
        for row in rows
    ]


def close(connection: Connection, row: Row[Any], answer: Answer, by: str, now: datetime) -> None:
    values = {"answer": answer.model_dump_json(), "answered_by": by, "answered_at": now}
    _change(
        connection, row, {"state": "answered", "claimed_by": None, "claimed_until": None, **values}
    )


def withdraw(connection: Connection, row: Row[Any]) -> None:
    _change(connection, row, {"state": "withdrawn", "claimed_by": None, "claimed_until": None})


def depth(connection: Connection) -> dict[str, int]:
    """How many reviews are open, by kind."""
    query = select(queue_depth.c.kind, func.sum(queue_depth.c.open)).group_by(queue_depth.c.kind)
    return {kind: int(count) for kind, count in connection.execute(query) if count}


def oldest(connection: Connection) -> datetime | None:
    query = select(reviews.c.opened_at).where(reviews.c.state == "open").order_by(reviews.c.id)
    opened_at: datetime | None = connection.scalar(query.limit(1))
    return opened_at


def _about(opening: Opening) -> dict[str, Any]:
    decision, blind = opening.stored.decision, opening.kind in BLIND
    appeal = decision.case.appeal
    # The hold that the worker is least sure of teaches the most. Blind reviews go by age, since
    # their order would hint at the proposal.
    doubt = 0.0 if blind else decision.risk
    return {
        "case": opening.stored.case_number,
        "decision": opening.stored.number,
        "kind": opening.kind,
        "state": "open",
        "rule": "" if blind else decision.proposal.rule or "",
        "worker": "" if blind else decision.proposal.worker,
        "priority": _URGENCY[opening.kind] + 1 - doubt,
        "barred": decision.reviewer or (appeal.worker if appeal else decision.proposal.worker),
    }


def _change(connection: Connection, row: Row[Any], values: dict[str, Any]) -> None:
    connection.execute(update(reviews).where(reviews.c.id == row.id).values(values))
    after = {**row._asdict(), **values}
    change: Counter[tuple[str, str, str]] = Counter()
    change[row.kind, row.rule, row.worker] -= row.state == "open"
    change[after["kind"], after["rule"], after["worker"]] += after["state"] == "open"
    _change_depth(connection, change)


def _change_depth(connection: Connection, change: Counter[tuple[str, str, str]]) -> None:
    query = select(queue_depth).where(
        queue_depth.c.kind.in_({kind for kind, _, _ in change}),
        queue_depth.c.rule.in_({rule for _, rule, _ in change}),
        queue_depth.c.worker.in_({worker for _, _, worker in change}),
    )
    before = {(row.kind, row.rule, row.worker): row.open for row in connection.execute(query)}
    rows = [
        {
            "kind": kind,
            "rule": rule,
            "worker": worker,
            "open": before.get((kind, rule, worker), 0) + step,
        }
        for (kind, rule, worker), step in change.items()
    ]
    upsert(connection, queue_depth, rows)
