"""The overseer's ledger in the database: reputations, evidence and the budget's sums."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, insert, select

from ombud.oversight.budget import Tally, Window
from ombud.oversight.hearing import Conduct
from ombud.oversight.ledger import Ledger
from ombud.records import digest
from ombud.reputation.evidence import EVIDENCE, Evidence
from ombud.reputation.fleet import Fleet, Pool
from ombud.reputation.worker import Reputation
from ombud.store import state, tables
from ombud.store.database import next_number, upsert

_REPUTATION = TypeAdapter(Reputation)
_CONDUCT = TypeAdapter(Conduct)
_POOL = TypeAdapter(Pool)
_TALLY = TypeAdapter(Tally)
_POINT_EVERY = timedelta(minutes=10)
_POINT_GROWTH = 1.02


class BudgetPoint(NamedTuple):
    at: datetime
    decisions: int
    enforced: int
    expected_errors: float
    bound: float


def read(connection: Connection, log: list[Evidence] | None = None) -> Ledger:
    """The ledger as it stands. Workers are fetched when they are first looked at."""
    workers = tables.workers

    @cache
    def row(name: str) -> tuple[str, str] | None:
        query = select(workers.c.reputation, workers.c.conduct).where(workers.c.name == name)
        found = connection.execute(query).first()
        return (found.reputation, found.conduct) if found else None

    def reputation(name: str) -> Reputation | None:
        return _REPUTATION.validate_json(found[0]) if (found := row(name)) else None

    def conduct(name: str) -> Conduct | None:
        return _CONDUCT.validate_json(found[1]) if (found := row(name)) else None

    stored = connection.execute(select(tables.risk_window)).first()
    window = Window()
    if stored:
        window = Window(
            struct.unpack(f"<{len(stored.risks) // 8}d", stored.risks), stored.from_exam
        )
    fleet = Fleet(_POOL.validate_json(state.get(connection, "pool") or "{}"), reputation)
    return Ledger(fleet, tally(connection), window, conduct, None if log is None else log.append)


@contextmanager
def opened(connection: Connection, now: datetime) -> Iterator[Ledger]:
    """The ledger, saved with its new evidence when the block ends. Needs the write lock."""
    log: list[Evidence] = []
    ledger = read(connection, log)
    yield ledger
    if log:
        rows = [
            {"number": number, "worker": e.worker, "recorded_at": now, "body": e.model_dump_json()}
            for number, e in enumerate(log, next_number(connection, tables.evidence))
        ]
        connection.execute(insert(tables.evidence), rows)
    save(connection, ledger)
    _add_point(connection, ledger.tally, now)


def save(connection: Connection, ledger: Ledger) -> None:
    rows = [
        {
            "name": name,
            "reputation": _REPUTATION.dump_json(ledger.fleet[name]).decode(),
            "conduct": _CONDUCT.dump_json(ledger.conduct(name)).decode(),
        }
        for name in sorted({*ledger.fleet.changed, *ledger.conducts} - {""})
    ]
    upsert(connection, tables.workers, rows)
    state.put(
        connection,
        pool=_POOL.dump_json(ledger.fleet.pool).decode(),
        tally=_TALLY.dump_json(ledger.tally).decode(),
    )
    risks = ledger.window.risks
    packed = struct.pack(f"<{len(risks)}d", *risks)
    window = {"id": 1, "risks": packed, "from_exam": ledger.window.from_exam}
    upsert(connection, tables.risk_window, [window])


def tally(connection: Connection) -> Tally:
    return _TALLY.validate_json(state.get(connection, "tally") or "{}")


def reputations(connection: Connection, name: str | None = None) -> dict[str, Reputation]:
    """Every stored worker, or the one with this name."""
    workers = tables.workers
    query = select(workers.c.name, workers.c.reputation).order_by(workers.c.name)
    if name is not None:
        query = query.where(workers.c.name == name)
    return {
        row.name: _REPUTATION.validate_json(row.reputation) for row in connection.execute(query)
    }


def all_evidence(connection: Connection) -> Iterator[Evidence]:
    query = select(tables.evidence.c.body).order_by(tables.evidence.c.number)
    for body in connection.scalars(query.execution_options(yield_per=1000)):
        yield EVIDENCE.validate_json(body)


def first_time(connection: Connection, *name: str) -> bool:
    """True once for each name. Needs the write lock."""
    key = digest(*name)
    if connection.scalar(select(tables.seen_once.c.key).where(tables.seen_once.c.key == key)):
        return False
    connection.execute(insert(tables.seen_once), {"key": key})
    return True


def budget_history(connection: Connection, most: int = 200) -> list[BudgetPoint]:
    """The latest points, oldest first."""
    table = tables.budget_history
    query = select(*(table.c[name] for name in BudgetPoint._fields))
    rows = connection.execute(query.order_by(table.c.number.desc()).limit(most))
    return [BudgetPoint(*row) for row in rows][::-1]


def _add_point(connection: Connection, sums: Tally, now: datetime) -> None:
    if not sums.decisions:
        return
    for last in budget_history(connection, 1):
        if now - last.at < _POINT_EVERY and sums.decisions < last.decisions * _POINT_GROWTH:
            return
    point = BudgetPoint(now, sums.decisions, sums.enforced, sums.expected_errors, sums.bound())
    number = next_number(connection, tables.budget_history)
    connection.execute(insert(tables.budget_history), {"number": number, **point._asdict()})
