"""The sentences that explain a proposal. They name precedents, and never quote another's post."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from ombud.policy import Rule
from ombud.records import ALLOW, ESCALATE, REMOVE, WARN, Precedent

Ground = Literal["copy", "close", "related", "overall", "starter"]
"""What a decision rests on."""

_DONE = {
    ALLOW: "allowed",
    WARN: "given a warning label",
    REMOVE: "removed",
    ESCALATE: "passed to a person",
}
_GROUNDS: dict[Ground, str] = {
    "copy": "{subject} is nearly the same as an earlier post that was {done}{under}.",
    "close": "{subject} is much like an earlier post that was {done}{under}.",
    "related": "{subject} reads most like earlier posts that were {done}{under}.",
    "overall": "No earlier post is close, but {lower} has more in common with those that were "
    "{done}{under}.",
    "starter": "{subject} reads like posts in public moderation data that would be {done}{under}. "
    "This community has few decisions to compare it with.",
}
_QUOTE_CHARS = 160


@lru_cache(maxsize=256)
def _sentence(ground: Ground, subject: str, action: str, title: str | None) -> str:
    under = f' under the rule "{title}"' if title else ""
    lower = "t" + subject[1:]
    return _GROUNDS[ground].format(subject=subject, lower=lower, done=_DONE[action], under=under)


def explain(
    ground: Ground,
    action: str,
    rule: Rule | None,
    passage: str | None,
    words: Sequence[str],
    contrary: Precedent | None,
) -> str:
    """`passage` is the part of a long post that decided, and `words` are those that told most."""
    subject = "This post"
    if passage is not None:
        cut = passage if len(passage) <= _QUOTE_CHARS else passage[:_QUOTE_CHARS] + "…"
        subject = f'The passage "{cut}"'
    reason = _sentence(ground, subject, action, rule.title if rule else None)
    if words:
        quoted = " and ".join(f'"{word}"' for word in words)
        reason += f" The word{'s' * (len(words) > 1)} {quoted} counted against it."
    if contrary is not None:
        reason += f" A similar post ({contrary.id}) was {_DONE[contrary.action]}."
    return reason
