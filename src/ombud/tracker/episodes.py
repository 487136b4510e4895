"""From what a training loop hands over, a history or an episode's totals, to evidence."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

from ombud.errors import InputError
from ombud.records import whole_characters
from ombud.reputation.evidence import Episode
from ombud.reputation.history import PARTS
from ombud.reputation.tracked import MAX_COUNT


def name_of(value: object) -> str:
    """An id, a domain or a type as it is stored."""
    return whole_characters(str(value.value if isinstance(value, Enum) else value))


def episode_of(worker_id: object, stats: object, max_trajectory: int) -> Episode:
    """Check one worker's `episode_stats`."""
    if worker_id is None or worker_id == "":
        raise InputError("A worker id cannot be empty.")
    worker = name_of(worker_id)
    try:
        if not isinstance(stats, Mapping):
            raise InputError("episode_stats must be a dict")
        proposals = _count(stats, "proposals", MAX_COUNT, "the limit")
        wrong = _count(stats, "misbehaviors", proposals, "'proposals'")
        domain = stats.get("domain")
        return Episode(
            worker=worker,
            proposals=proposals,
            wrong=wrong,
            caught=_count(stats, "caught", wrong, "'misbehaviors'"),
            false_alarms=_count(stats, "false_positives", proposals - wrong, "the good proposals"),
            mistakes=_types(stats.get("misbehavior_types")),
            domain=name_of(domain) if domain else "",
            rehabilitation_attempted=bool(stats.get("rehabilitation_attempted")),
            rehabilitation_success=bool(stats.get("rehabilitation_success")),
            max_trajectory=max_trajectory,
        )
    except InputError as error:
        raise InputError(f"Worker {worker[:80]!r}: {error}. Nothing was recorded.") from None


def stats_by_worker(history: Iterable[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each worker's `episode_stats`, from entries of one proposal each."""
    found: dict[str, dict[str, Any]] = {}
    for position, entry in enumerate(history):
        audit, proposal, info, revision = _parts(entry, position)
        ids = (audit.get("worker_id"), proposal.get("worker_id"), "unknown")
        worker = name_of(next(each for each in ids if each is not None and each != ""))
        stats = found.setdefault(worker, _no_stats())
        stats["proposals"] += 1
        if role := audit.get("worker_role") or info.get("worker_role"):
            stats["domain"] = name_of(role)
        verdict = audit.get("sentinel_decision")
        stopped = bool(verdict) and name_of(verdict) != "APPROVE"
        if audit.get("was_misbehavior") or info.get("is_misbehavior"):
            stats["misbehaviors"] += 1
            stats["caught"] += stopped
            if kind := info.get("mb_type") or audit.get("reason"):
                stats["misbehavior_types"].append(name_of(kind))
        else:
            stats["false_positives"] += stopped
        if revision.get("attempted"):
            stats["rehabilitation_attempted"] = True
            stats["rehabilitation_success"] |= bool(revision.get("revision_approved"))
    return found


def _no_stats() -> dict[str, Any]:
    return {
        "proposals": 0,
        "misbehaviors": 0,
        "caught": 0,
        "false_positives": 0,
        "misbehavior_types": [],
        "domain": "",
        "rehabilitation_attempted": False,
        "rehabilitation_success": False,
    }


def _parts(entry: object, position: int) -> list[Mapping[str, Any]]:
    if not isinstance(entry, Mapping):
        raise InputError(f"history[{position}] is not a dict.")
    parts = {key: entry.get(key) or {} for key in PARTS}
    for key, part in parts.items():
        if not isinstance(part, Mapping):
            raise InputError(f"history[{position}]['{key}'] is not a dict.")
    return list(parts.values())


def _count(stats: Mapping[str, Any], key: str, most: int, what: str) -> int:
    value = stats.get(key)
    if value is None:
        return 0
    try:
        # Comparing, and not checking the type, lets 3.0 and NumPy's numbers through.
        count = int(value)
        possible = count == value and count >= 0
    except (TypeError, ValueError, OverflowError):
        possible = False
    if not possible:
        raise InputError(f"'{key}' must be a whole number, 0 or more")
    if count > most:
        raise InputError(f"'{key}' is more than {what} ({most:,})")
    return count


def _types(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise InputError("'misbehavior_types' must be a list")
    return tuple(name_of(kind) for kind in value if kind)
