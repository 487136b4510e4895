"""The addresses that are told of decisions, what each is owed, and how that fares."""

import secrets
from base64 import b64encode
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from sqlalchemy import Connection, Row

from ombud.errors import ConflictError, InputError
from ombud.records import Decision, Record, digest
from ombud.store import decisions, webhooks
from ombud.workflows.workspace import Workspace

MAX_WEBHOOKS = 10
MAX_URL_CHARS = 2000
LEASE = timedelta(seconds=30)
RETRY_SECONDS = (1, 5, 30, 300, 1800, 7200, 18_000, 36_000, 86_400)
"""The pauses between attempts. After the last, a delivery waits for an admin."""


class Webhook(Record):
    """An address that is told of decisions."""

    id: str
    url: str
    created_at: datetime
    disabled: bool
    """It answered 410, and is sent nothing until an admin retries it."""
    failing: int
    """Deliveries that have failed and not succeeded since. The count stops at 1,000."""
    last_error: str | None
    last_failed_at: datetime | None


class NewWebhook(Webhook):
    """A webhook with its secret, which is shown once."""

    secret: str


class Delivery(NamedTuple):
    """A decision that a webhook is owed."""

    number: int
    message_id: str
    decision: Decision
    superseded: bool
    failures: int


def add_webhook(workspace: Workspace, url: str) -> NewWebhook:
    _check_url(url)
    name, secret = f"wh_{secrets.token_hex(8)}", secrets.token_bytes(32)
    shown = f"whsec_{b64encode(secret).decode()}"
    with workspace.database.write() as connection:
        if len(webhooks.every(connection)) >= MAX_WEBHOOKS:
            raise ConflictError(f"There are {MAX_WEBHOOKS} webhooks, which is the limit.")
        webhooks.add(connection, id=name, url=url, secret=shown, created_at=workspace.now())
        made = _described(connection, webhooks.get(connection, name))
    return NewWebhook(**made.model_dump(), secret=shown)


def list_webhooks(workspace: Workspace) -> list[Webhook]:
    with workspace.database.read() as connection:
        return [_described(connection, row) for row in webhooks.every(connection)]


def failing(workspace: Workspace) -> list[Webhook]:
    """The webhooks that need an admin's attention."""
    return [each for each in list_webhooks(workspace) if each.failing or each.disabled]


def remove_webhook(workspace: Workspace, webhook_id: str) -> None:
    with workspace.database.write() as connection:
        webhooks.remove(connection, webhooks.get(connection, webhook_id).id)


def retry_webhook(workspace: Workspace, webhook_id: str) -> Webhook:
    """Turn a webhook on, and start its failed deliveries afresh."""
    with workspace.database.write() as connection:
        webhooks.set_disabled(connection, webhooks.get(connection, webhook_id).id, None)
        webhooks.retry_failed(connection, webhook_id, workspace.now())
        return _described(connection, webhooks.get(connection, webhook_id))


def owed(workspace: Workspace) -> list[Row[Any]]:
    """The webhooks that are on and have a delivery due."""
    now = workspace.now()
    with workspace.database.read() as connection:
        return [
            row
            for row in webhooks.every(connection)
            if row.disabled_at is None and webhooks.due(connection, row.id, now, 1)
        ]


def lease(workspace: Workspace, webhook_id: str, most: int) -> list[Delivery]:
    """Take deliveries that are due. Any that is not settled falls due again."""
    with workspace.database.write() as connection:
        now = workspace.now()
        failures = {r.decision: r.failures for r in webhooks.due(connection, webhook_id, now, most)}
        webhooks.change(connection, webhook_id, list(failures), due_at=now + LEASE)
    with workspace.database.read() as connection:
        stored = decisions.by_number(connection, list(failures))
        posts = [
            each.decision.case for each in stored.values() if each.decision.case.kind == "post"
        ]
        edited = {post.key for post in decisions.superseded(connection, posts)}
        last = decisions.current(
            connection, [each.decision.case.key for each in stored.values()], outside=True
        )
    return [
        Delivery(
            number,
            # Numbers have gaps where audits were answered, so the id must not show them.
            f"msg_{digest(webhook_id, str(number))}",
            each.decision,
            each.decision.case.key in edited or last[each.decision.case.key].number != number,
            failures[number],
        )
        for number, each in sorted(stored.items())
    ]


def settle(
    workspace: Workspace,
    webhook_id: str,
    leased: list[Delivery],
    errors: Mapping[int, str | None],
    gone: bool,
) -> None:
    """`errors` has None for each that was accepted, and nothing for those that were not tried."""
    with workspace.database.write() as connection:
        now = workspace.now()
        webhooks.delivered(connection, webhook_id, [n for n, error in errors.items() if not error])
        untried = [each.number for each in leased if each.number not in errors]
        webhooks.change(connection, webhook_id, untried, due_at=now)
        for each in leased:
            if error := errors.get(each.number):
                pauses = RETRY_SECONDS[each.failures :]
                webhooks.change(
                    connection,
                    webhook_id,
                    [each.number],
                    due_at=now + timedelta(seconds=pauses[0]) if pauses else None,
                    failures=each.failures + 1,
                    error=error,
                    failed_at=now,
                )
        if gone:
            webhooks.set_disabled(connection, webhook_id, now)


def _described(connection: Connection, row: Row[Any]) -> Webhook:
    count, latest = webhooks.failures(connection, row.id)
    return Webhook(
        id=row.id,
        url=row.url,
        created_at=row.created_at,
        disabled=row.disabled_at is not None,
        failing=count,
        last_error=latest.error if latest else None,
        last_failed_at=latest.failed_at if latest else None,
    )


def _check_url(url: str) -> None:
    if len(url) > MAX_URL_CHARS:
        raise InputError(f"'url' has {len(url):,} characters; the limit is {MAX_URL_CHARS:,}.")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url:
        raise InputError("'url' must be an http:// or https:// address.")
    if parts.username is not None:
        raise InputError("'url' must hold no user name or password. Check the signature instead.")
