"""All workers' reputations, and the fold that turns evidence into them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ombud.records import Proposal
from ombud.reputation import risk
from ombud.reputation.counts import Counts, pooled, shrunk
from ombud.reputation.evidence import (
    Episode,
    Evidence,
    Exam,
    Imported,
    Reviewed,
    Revised,
    Standing,
)
from ombud.reputation.worker import (
    PASS_MARK,
    PROBATION_REVIEWS,
    RECENT_MISTAKES,
    Reputation,
    VersionRecord,
    WorkerStatus,
)

_ALL = ""
_REVIEWS_PER_POINT = 5
_NO_COUNTS = Counts()


@dataclass(slots=True)
class Pool:
    """What is learned across workers."""

    by_action: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Errors and reviews. The empty name stands for all actions together."""
    weights: risk.Weights = field(default_factory=risk.shared_weights)

    def rate(self, action: str = _ALL) -> float:
        return pooled(*self.by_action.get(action, (0, 0)))

    def add(self, action: str, wrong: int, reviews: int) -> None:
        for name in {action, _ALL}:
            errors, seen = self.by_action.get(name, (0, 0))
            self.by_action[name] = (errors + wrong, seen + reviews)


class Estimate(NamedTuple):
    """The chance that a proposal is wrong, and what it came from."""

    risk: float
    baseline: float
    signals: tuple[float, ...]
    status: WorkerStatus


class Fleet:
    """Reputations by worker. `load` fetches one on first use, so cost does not grow with them."""

    def __init__(
        self, pool: Pool | None = None, load: Callable[[str], Reputation | None] | None = None
    ) -> None:
        self.pool = pool or Pool()
        self.changed: dict[str, Reputation] = {}
        """The workers that this fleet has had evidence about."""
        self._load = load
        self._known: dict[str, Reputation] = {}

    def __getitem__(self, worker: str) -> Reputation:
        known = self._known.get(worker)
        if known is None:
            known = self._known[worker] = (self._load and self._load(worker)) or Reputation()
        return known

    def estimate(
        self,
        proposal: Proposal,
        domain: str,
        opinions: Sequence[Proposal] = (),
        reassigned: bool = False,
    ) -> Estimate:
        reputation = self[proposal.worker]
        record = reputation.record(proposal.version)
        baseline = self._action_risk(record, proposal.action or _ALL)
        values = risk.signals(
            baseline,
            self._domain_gap(record, domain),
            proposal.confidence,
            proposal.calibrated,
            [self._peer(other, proposal) for other in opinions if other.action],
            reassigned,
        )
        chance = risk.predict(values, record.weights, self.pool.weights)
        return Estimate(chance, baseline, values, reputation.status(proposal.version))

    def domain_risk(self, worker: str, version: str | None, domain: str) -> float:
        record = self[worker].record(version)
        overall = record.overall.risk(self.pool.rate())
        return record.by_domain.get(domain, _NO_COUNTS).risk(overall)

    def learn(self, evidence: Evidence) -> None:
        reputation = self.changed[evidence.worker] = self[evidence.worker]
        match evidence:
            case Reviewed():
                self._review(reputation, evidence)
            case Exam():
                self._exam(reputation, evidence)
            case Revised():
                reputation.totals.rehabilitation_attempts += 1
                reputation.totals.rehabilitation_successes += evidence.success
                reputation.totals.add_mistakes(evidence.mistakes)
            case Episode():
                self._episode(reputation, evidence)
            case Imported():
                raise NotImplementedError
            case Standing():
                reputation.suspended_by_admin = evidence.suspended
                if not evidence.suspended:
                    reputation.suspension = None

    def _action_risk(self, record: VersionRecord, action: str) -> float:
        counts = record.by_action.get(action, _NO_COUNTS)
        # Before its own reviews, an action is as risky as it is for everyone, shifted by how this
        # worker compares with everyone on its other actions.
        everyone = self.pool.rate()
        seen = max(0.0, record.overall.seen - counts.seen)
        wrong = min(max(0.0, record.overall.wrong - counts.wrong), seen)
        shift = risk.logit(shrunk(wrong, seen, everyone)) - risk.logit(everyone)
        usual = shrunk(*self.pool.by_action.get(action, (0, 0)), everyone)
        return counts.risk(risk.sigmoid(risk.logit(usual) + shift))

    def _domain_gap(self, record: VersionRecord, domain: str) -> float:
        counts = record.by_domain.get(domain)
        if counts is None:
            return 0.0
        overall = record.overall.risk(self.pool.rate())
        return risk.logit(counts.risk(overall)) - risk.logit(overall)

    def _peer(self, other: Proposal, proposal: Proposal) -> risk.Peer:
        reputation = self[other.worker]
        if other.calibrated and other.confidence is not None:
            chance = 1 - other.confidence
        else:
            chance = self._action_risk(reputation.record(other.version), other.action or _ALL)
        proven = reputation.status(other.version) in ("trusted", "suspect")
        return risk.Peer(other.action == proposal.action, chance, proven)

    def _review(self, reputation: Reputation, review: Reviewed) -> None:
        record = _enter(reputation, review.version)
        if review.signals:
            risk.learn(review.signals, review.wrong, record.weights, self.pool.weights)
        # Authors choose what to appeal, so an appeal says nothing about the overall rate.
        weight = 0.0 if review.source == "appeal" else 1 / review.chance
        record.overall.add(review.wrong, weight=weight)
        _counts(record.by_action, review.action).add(review.wrong, weight=weight)
        _counts(record.by_domain, review.domain).add(review.wrong, weight=weight)
        self.pool.add(review.action, review.wrong, 1)
        reputation.serve(record, review.wrong, 1)
        # Holds, escalations and appeals are chosen for being hard, so they raise no alarm.
        if review.source in ("audit", "flag", "second"):
            reputation.watch(record, review.wrong, 1, review.baseline)
        totals = reputation.totals
        totals.reviewed += 1
        totals.wrong += review.wrong
        totals.caught += review.wrong and bool(review.stopped)
        totals.false_alarms += not review.wrong and bool(review.stopped)
        if review.wrong:
            totals.add_mistakes(review.mistakes)
            reputation.recent_mistakes.append((review.case_id, ", ".join(review.mistakes)))
            del reputation.recent_mistakes[:-RECENT_MISTAKES]
        if totals.reviewed % _REVIEWS_PER_POINT == 0:
            reputation.mark(record)

    def _exam(self, reputation: Reputation, exam: Exam) -> None:
        record = _enter(reputation, exam.version)
        wrong, answers = sum(answer.wrong for answer in exam.answers), len(exam.answers)
        first = record.exam is None
        record.exam = (wrong, answers)
        record.overall.set_exam(wrong, answers)
        _set_exam(record.by_action, [(a.action, a.wrong) for a in exam.answers if a.action])
        _set_exam(record.by_domain, [(a.domain, a.wrong) for a in exam.answers if a.action])
        passed = answers >= PROBATION_REVIEWS and wrong <= PASS_MARK * answers
        # Reviews that ended a probation outlast a poor exam; an earlier exam does not.
        record.passed = passed or (record.passed and record.meets_pass_mark())
        if first and not exam.calibrated:
            scratch = risk.shared_weights()
            for values, was_wrong in self._exam_signals(record, exam):
                risk.learn(values, was_wrong, record.weights, scratch)
        if first:
            reputation.mark(record)

    def exam_risks(self, exam: Exam) -> list[float]:
        """The risks that an exam's answers would be given now."""
        record = self[exam.worker].record(exam.version)
        return [
            risk.predict(values, record.weights, self.pool.weights)
            for values, _ in self._exam_signals(record, exam)
        ]

    def _exam_signals(
        self, record: VersionRecord, exam: Exam
    ) -> Iterable[tuple[tuple[float, ...], bool]]:
        for answer in exam.answers:
            if answer.action:
                baseline = self._action_risk(record, answer.action)
                gap = self._domain_gap(record, answer.domain)
                yield risk.signals(baseline, gap, answer.confidence, exam.calibrated), answer.wrong

    def _episode(self, reputation: Reputation, episode: Episode) -> None:
        record = _enter(reputation, reputation.version)
        totals = reputation.totals
        totals.episodes += 1
        totals.reviewed += episode.proposals
        totals.wrong += episode.wrong
        totals.caught += episode.caught
        totals.false_alarms += episode.false_alarms
        totals.add_mistakes(episode.mistakes)
        if episode.rehabilitation_attempted:
            totals.rehabilitation_attempts += 1
            totals.rehabilitation_successes += episode.rehabilitation_success
        if episode.proposals:
            baseline = record.overall.risk(self.pool.rate())
            record.overall.add(episode.wrong, episode.proposals)
            if episode.domain:
                _counts(record.by_domain, episode.domain).add(episode.wrong, episode.proposals)
            self.pool.add(_ALL, episode.wrong, episode.proposals)
            reputation.serve(record, episode.wrong, episode.proposals)
            reputation.watch(record, episode.wrong, episode.proposals, baseline)
            reputation.mark(record)


def _enter(reputation: Reputation, version: str) -> VersionRecord:
    reputation.version = version
    record = reputation.versions.get(version)
    if record is None:
        record = reputation.versions[version] = VersionRecord()
    return record


def _counts(table: dict[str, Counts], name: str) -> Counts:
    counts = table.get(name)
    if counts is None:
        counts = table[name] = Counts()
    return counts


def _set_exam(table: dict[str, Counts], results: list[tuple[str, bool]]) -> None:
    answers = Counter(name for name, _ in results)
    wrong = Counter(name for name, was_wrong in results if was_wrong)
    for name in [*table, *answers]:
        _counts(table, name).set_exam(wrong[name], answers[name])
