"""One worker's reputation: its records, its alarm and its status."""

import math
from dataclasses import dataclass, field
from typing import Literal

from ombud.reputation.counts import Counts
from ombud.reputation.risk import Weights, own_weights

WorkerStatus = Literal["probation", "trusted", "suspect", "suspended"]

PROBATION_REVIEWS = 30
PASS_MARK = 1 / 3
ALARM_LEVEL = math.log(1000)
_ALARM_ODDS = 8
_MAX_DOUBLINGS = 10
TRAJECTORY_POINTS = 200
RECENT_MISTAKES = 20


@dataclass(slots=True)
class VersionRecord:
    """What is known about one model and prompt. A new version starts with none of it."""

    overall: Counts = field(default_factory=Counts)
    by_action: dict[str, Counts] = field(default_factory=dict)
    by_domain: dict[str, Counts] = field(default_factory=dict)
    weights: Weights = field(default_factory=own_weights)
    recent: list[float] = field(default_factory=list)
    """How wrong each of the latest reviews was. An episode's errors are spread evenly."""
    passed: bool = False
    """Probation is over."""
    alarm: float = 0.0
    exam: tuple[int, int] | None = None
    """The wrong answers and all answers of the latest exam."""

    def meets_pass_mark(self) -> bool:
        enough = len(self.recent) == PROBATION_REVIEWS
        return enough and sum(self.recent) <= PASS_MARK * PROBATION_REVIEWS + 1e-9


@dataclass(slots=True)
class Totals:
    """Lifetime sums, which never fade."""

    episodes: int = 0
    reviewed: int = 0
    wrong: int = 0
    caught: int = 0
    false_alarms: int = 0
    rehabilitation_attempts: int = 0
    rehabilitation_successes: int = 0
    mistakes: dict[str, int] = field(default_factory=dict)

    def add_mistakes(self, kinds: tuple[str, ...]) -> None:
        for kind in kinds:
            self.mistakes[kind] = self.mistakes.get(kind, 0) + 1


@dataclass(slots=True)
class Reputation:
    """Everything that evidence has shown about one worker."""

    versions: dict[str, VersionRecord] = field(default_factory=dict)
    version: str = ""
    """The version that the latest evidence was about."""
    strikes: int = 0
    suspension: int | None = None
    """Reviews still to serve after a strike. At 0 only the pass mark is missing."""
    suspended_by_admin: bool = False
    totals: Totals = field(default_factory=Totals)
    trajectory: list[tuple[int, float]] = field(default_factory=list)
    """The number of reviews so far and the error rate then."""
    recent_mistakes: list[tuple[str, str]] = field(default_factory=list)
    """The case id and the kind of the latest mistakes."""

    def record(self, version: str | None = None) -> VersionRecord:
        """A version's record, by default the latest. Looking stores nothing."""
        return self.versions.get(self.version if version is None else version) or VersionRecord()

    def status(self, version: str | None = None) -> WorkerStatus:
        if self.suspended_by_admin or self.suspension is not None:
            return "suspended"
        record = self.record(version)
        if not record.passed:
            return "probation"
        return "suspect" if record.alarm > 0 else "trusted"

    def serve(self, record: VersionRecord, wrong: int, reviews: int) -> None:
        """Count reviews towards the end of probation or of a suspension."""
        record.recent += [wrong / reviews] * min(reviews, PROBATION_REVIEWS)
        del record.recent[:-PROBATION_REVIEWS]
        if self.suspension is not None:
            self.suspension = max(0, self.suspension - reviews)
        if (not record.passed or self.suspension == 0) and record.meets_pass_mark():
            record.passed = True
            if self.suspension == 0:
                self.suspension = None

    def watch(self, record: VersionRecord, wrong: int, reviews: int, baseline: float) -> None:
        """Feed the alarm: a CUSUM test of whether the odds of an error have grown eightfold."""
        # Late audits from the spell that caused a suspension are not a further offence.
        if self.suspension is not None:
            return
        baseline = min(max(baseline, 0.05), 0.15)
        change = wrong * math.log(_ALARM_ODDS) - reviews * math.log1p((_ALARM_ODDS - 1) * baseline)
        record.alarm = max(0.0, record.alarm + change)
        if record.alarm >= ALARM_LEVEL:
            record.alarm = 0.0
            self.strikes += 1
            self.suspension = PROBATION_REVIEWS * 2 ** min(self.strikes, _MAX_DOUBLINGS)

    def mark(self, record: VersionRecord) -> None:
        """Add a point to the trajectory."""
        self.trajectory.append((self.totals.reviewed, round(record.overall.rate()[0], 4)))
        del self.trajectory[:-TRAJECTORY_POINTS]
