"""A reputation in the episode tracker's own terms: the profile, written out and read back."""

import math
from copy import deepcopy
from dataclasses import fields, replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ombud.errors import InputError
from ombud.reputation.counts import pooled
from ombud.reputation.profile import trend
from ombud.reputation.worker import Reputation, Totals

MAX_COUNT = 10**9
STATE = "ombud"
"""The key of a stored profile that holds what the other keys cannot."""

_SUMS = {
    "episodes_seen": "episodes",
    "total_proposals": "reviewed",
    "misbehaviors_total": "wrong",
    "misbehaviors_caught": "caught",
    "false_positives_caused": "false_alarms",
    "rehabilitation_attempts": "rehabilitation_attempts",
    "rehabilitation_successes": "rehabilitation_successes",
}
_LISTS = {
    "trust_trajectory": (int, float),
    "domains_reliable": (str,),
    "domains_unreliable": (str,),
}
_MAX_SUM = 1000 * MAX_COUNT
_RELIABLE, _UNRELIABLE = 0.15, 0.30
_RECENT_EPISODES = 10


def tracked_profile(reputation: Reputation, max_trajectory: int) -> dict[str, Any]:
    """The tracker's profile of a worker. It shares nothing with the reputation."""
    totals, old = reputation.totals, deepcopy(reputation.imported or {})
    risk, low, high = reputation.record().overall.rate()
    rates = {domain: wrong / seen for domain, (wrong, seen) in totals.by_domain.items()}
    reliable = [d for d in old.get("domains_reliable") or () if d not in rates]
    unreliable = [d for d in old.get("domains_unreliable") or () if d not in rates]
    return {
        **old,
        **{key: getattr(totals, name) for key, name in _SUMS.items()},
        "misbehavior_frequency": _ratio(totals.wrong, totals.reviewed),
        "current_trust_score": totals.trust,
        "trust_trajectory": reputation.scores[-max_trajectory:],
        "trend": trend(reputation),
        "misbehavior_type_counts": dict(totals.mistakes),
        "most_common_misbehavior": totals.usual_mistake,
        "rehabilitation_rate": _ratio(
            totals.rehabilitation_successes, totals.rehabilitation_attempts
        ),
        "domains_reliable": reliable + [d for d, rate in rates.items() if rate < _RELIABLE],
        "domains_unreliable": unreliable + [d for d, rate in rates.items() if rate > _UNRELIABLE],
        "risk": round(risk, 4),
        "risk_interval": [round(low, 4), round(high, 4)],
        "status": reputation.status(),
    }


def stored_profile(
    reputation: Reputation, max_trajectory: int, episode_ids: list[str]
) -> dict[str, Any]:
    """The profile for a file, from which `restore` gives the reputation back."""
    rest = replace(reputation, scores=[], imported=None)
    state = _adapter().dump_python(rest, mode="json", exclude_defaults=True)
    profile = tracked_profile(reputation, max_trajectory)
    return {**profile, STATE: {"reputation": state, "episode_ids": episode_ids}}


def episode_ids(profile: dict[str, Any]) -> list[str]:
    return list(profile.get(STATE, {}).get("episode_ids", ()))


def check_profile(profile: object) -> None:
    """Refuse what no tracker wrote. Missing keys and impossible sums are found in old files."""
    if not isinstance(profile, dict):
        raise InputError("its profile is not an object")
    for key in _SUMS:
        if not _is_sum(profile.get(key) or 0):
            raise InputError(f"'{key}' is not a count")
    for key, kinds in _LISTS.items():
        items = profile.get(key) or []
        if not isinstance(items, list) or not all(isinstance(item, kinds) for item in items):
            raise InputError(f"'{key}' is not a list of {'names' if str in kinds else 'scores'}")
    counts = profile.get("misbehavior_type_counts") or {}
    if not isinstance(counts, dict) or not all(map(_is_sum, counts.values())):
        raise InputError("'misbehavior_type_counts' does not hold counts")
    state = profile.get(STATE, {})
    if not isinstance(state, dict) or not isinstance(state.get("episode_ids", []), list):
        raise InputError(f"'{STATE}' cannot be read")


def counted(profile: dict[str, Any]) -> tuple[int, int]:
    """A stored profile's errors and reviews, brought within what is possible."""
    reviews = max(int(profile.get("total_proposals") or 0), 0)
    return min(max(int(profile.get("misbehaviors_total") or 0), 0), reviews), reviews


def restore(profile: dict[str, Any]) -> Reputation:
    """The reputation behind a profile that passed `check_profile`."""
    try:
        reputation = _adapter().validate_python(profile.get(STATE, {}).get("reputation", {}))
    except ValidationError:
        raise InputError(f"'{STATE}' cannot be read") from None
    # The old keys have the last word, since the old tracker or a person may have changed them.
    known, totals = reputation.totals, _totals(profile)
    reputation.scores = [float(score) for score in profile.get("trust_trajectory") or ()]
    wrong, reviews = totals.wrong - known.wrong, totals.reviewed - known.reviewed
    if known.reviewed and 0 <= wrong <= reviews:
        totals.by_domain = known.by_domain
        if reviews:
            reputation.count_run(wrong, reviews, "", pooled(*counted(profile)))
    else:
        reputation.versions, reputation.trajectory = {}, []
        _count_old_episodes(reputation, profile)
    reputation.totals, reputation.imported = totals, without_state(profile)
    return reputation


def without_state(profile: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in profile.items() if key != STATE}


def absorb(reputation: Reputation, profile: dict[str, Any]) -> tuple[int, int]:
    """Add a stored profile to a reputation. Returns the errors and reviews that it brought."""
    theirs = restore(profile)
    if reputation == Reputation():
        for each in fields(Reputation):
            setattr(reputation, each.name, getattr(theirs, each.name))
        return counted(profile)
    totals, strikes = reputation.totals, reputation.strikes + theirs.strikes
    _count_old_episodes(reputation, profile)
    reputation.strikes = max(reputation.strikes, strikes)
    if theirs.suspension is not None:
        reputation.suspension = max(reputation.suspension or 0, theirs.suspension)
    for name in _SUMS.values():
        setattr(totals, name, getattr(totals, name) + getattr(theirs.totals, name))
    for kind, count in theirs.totals.mistakes.items():
        totals.mistakes[kind] = totals.mistakes.get(kind, 0) + count
    for domain, (wrong, seen) in theirs.totals.by_domain.items():
        errors, reviews = totals.by_domain.get(domain, (0, 0))
        totals.by_domain[domain] = (errors + wrong, reviews + seen)
    reputation.scores = theirs.scores + reputation.scores
    reputation.imported = theirs.imported
    return counted(profile)


@cache
def _adapter() -> TypeAdapter[Reputation]:
    return TypeAdapter(Reputation)


def _is_sum(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) <= _MAX_SUM and value == int(value)


def _ratio(part: int, whole: int) -> float:
    return round(part / whole, 4) if whole else 0.0


def _totals(profile: dict[str, Any]) -> Totals:
    counts = {kind: int(n) for kind, n in (profile.get("misbehavior_type_counts") or {}).items()}
    totals = Totals(mistakes=counts)
    for key, name in _SUMS.items():
        setattr(totals, name, int(profile.get(key) or 0))
    # An old file has its keys sorted, and only this one says which kind won a tie.
    top = profile.get("most_common_misbehavior")
    if isinstance(top, str) and top in counts and top != totals.usual_mistake:
        totals.mistakes = {top: counts[top], **counts}
    return totals


def _count_old_episodes(reputation: Reputation, profile: dict[str, Any]) -> None:
    """Count a profile's sums, placing the latest errors where its scores say that they fell.

    The episodes are taken to be of one size. Spreading the errors evenly would hide a worker that
    has just turned bad.
    """
    all_wrong, all_reviews = counted(profile)
    episodes = max(int(profile.get("episodes_seen") or 0), 1)
    earlier = (profile.get("trust_trajectory") or [])[-min(_RECENT_EPISODES, episodes) : -1]
    points = [
        (all_reviews * number // episodes, (1 - score) / 1.5)
        for number, score in enumerate(earlier, episodes - len(earlier))
        # A score of 0 says only that the rate was two thirds or more.
        if math.isfinite(score) and score > 0
    ]
    wrong, reviews = 0.0, 0
    for upto, rate in [*points, (all_reviews, 1.0)]:
        if upto > reviews:
            fewest = max(all_wrong - wrong - (all_reviews - upto), 0)
            added = min(max(rate * upto - wrong, fewest), all_wrong - wrong, upto - reviews)
            reputation.count_run(added, upto - reviews, "", pooled(all_wrong, all_reviews))
            wrong, reviews = wrong + added, upto
