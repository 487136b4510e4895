"""Judging held posts again on a server, once what they were held for may have ended."""

from bisect import bisect_right

from ombud.moderators.local.needs import (
    MIN_ALLOWED_TO_REMOVE,
    MIN_ON_EACH_SIDE,
    MIN_PRECEDENTS_TO_REMOVE,
)
from ombud.oversight.stream import stream_name
from ombud.records import digest
from ombud.store import decisions, ledger, reviews, state
from ombud.workflows.bench import LOCAL
from ombud.workflows.deciding import Run
from ombud.workflows.workspace import Workspace

_AT_ONCE = 200
_JUDGED_FOR = "holds_judged_for"
# Asking again may cost money, so precedents count only in steps: at each threshold of the local
# moderator, and then as they double.
_STEPS = (
    MIN_ON_EACH_SIDE,
    MIN_ALLOWED_TO_REMOVE,
    *(MIN_PRECEDENTS_TO_REMOVE << n for n in range(14)),
)


class HoldWatcher:
    """Call `look` every few seconds. It seldom finds anything to do."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._seen = ""

    def look(self) -> None:
        circumstances, database = self._circumstances(), self._workspace.database
        if circumstances == self._seen:
            return
        with database.read() as connection:
            done = state.get(connection, _JUDGED_FOR) == circumstances
            waiting = [] if done else reviews.open_ids(connection, "hold")
        for start in range(0, len(waiting), _AT_ONCE):
            with database.read() as connection:
                rows = reviews.by_id(connection, waiting[start : start + _AT_ONCE])
                held = [review.case for review in reviews.as_records(connection, rows)]
                posts = [case for case in held if case.kind == "post"]
                edited = decisions.superseded(connection, posts)
            Run(self._workspace).release([post for post in posts if post not in edited])
        with database.write() as connection:
            state.put(connection, **{_JUDGED_FOR: circumstances})
        self._seen = circumstances

    def _circumstances(self) -> str:
        engine = self._workspace.engine()
        parts: list[object] = [engine.policy.version, engine.budget]
        with self._workspace.database.read() as connection:
            book = ledger.read(connection)
            for moderator in engine.moderators:
                standing = book.fleet[moderator.name].status(moderator.version)
                parts += [moderator.name, moderator.version, standing in ("trusted", "suspect")]
                if moderator.name == LOCAL:
                    answers = book.stream(stream_name(LOCAL, moderator.version)).answers
                    allowed, total = engine.precedents.allowed, len(engine.precedents)
                    counts = (allowed, total - allowed, total, sum(each.far for each in answers))
                    parts += [bisect_right(_STEPS, count) for count in counts]
        return digest(*map(repr, parts))
