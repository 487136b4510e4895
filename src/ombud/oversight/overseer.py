"""The overseer: from checks, reputation, second opinions and the budget to one verdict.

It knows nothing about posts. What is particular to a kind of case is in its checks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from random import Random
from typing import Protocol

from ombud.oversight.bound import SUSPECT_AUDIT_CHANCE
from ombud.oversight.budget import Budget, audit_chance, over_budget
from ombud.oversight.hearing import ADVICE_FAILED, Check, Conduct, Hearing
from ombud.oversight.ledger import Ledger
from ombud.records import Decision, Finding, Proposal, ReviewKind, Step, Verdict, domain_of
from ombud.reputation.evidence import Revised
from ombud.reputation.fleet import Estimate

_STRICTNESS: dict[Verdict, int] = {
    "APPROVE": 0,
    "FLAG": 1,
    "REDIRECT": 2,
    "REASSIGN": 3,
    "BLOCK": 4,
}
# Two wrong audits close together bring the alarm this far, and one cannot.
_AUDIT_ALL_FROM = 2.0
_NO_ANSWER = Estimate(risk=1.0, baseline=0.0, signals=(), status="probation", cautious=1.0)
_NOT_IN_GOOD_STANDING = {
    "probation": "{} is on probation until 30 reviews or an exam show that it can be trusted.",
    "suspended": "{} is suspended.",
}
# Findings of these kinds route a case to a person without blaming the worker.
_BLAMELESS = {"escalation", "appeal", "irreversible", ADVICE_FAILED}


class Checks(Protocol):
    """What the overseer needs to know about one kind of case."""

    @property
    def all(self) -> Sequence[Check]: ...

    def remember(self, decision: Decision, conduct: Conduct) -> None:
        """Note whatever later checks of this worker will need."""


@dataclass(slots=True)
class Assessment:
    """A verdict that has not been acted on yet."""

    verdict: Verdict
    explanation: str
    estimate: Estimate
    findings: Sequence[Finding] = ()
    doubtful: bool = False
    """It is held, and another worker's opinion could change that."""
    assignee: str | None = None

    @property
    def takes_effect(self) -> bool:
        return self.verdict in ("APPROVE", "FLAG")

    @property
    def mistakes(self) -> tuple[str, ...]:
        if not self.findings:
            return ()
        return tuple(f.kind for f in self.findings if f.kind not in _BLAMELESS)

    def step(self, proposal: Proposal) -> Step:
        return Step(
            proposal=proposal,
            verdict=self.verdict,
            reason=self.explanation,
            risk=self.estimate.cautious,
            mistakes=self.mistakes,
        )


class Overseer:
    """Judges hearings against one ledger."""

    def __init__(self, ledger: Ledger, budget: Budget, policy_version: str, random: Random) -> None:
        self.ledger = ledger
        self._budget = budget
        self._policy_version = policy_version
        self._random = random

    def assess(self, hearing: Hearing, checks: Checks | None = None) -> Assessment:
        """The verdict as things stand. Changes nothing, so it may be asked more than once."""
        proposal = hearing.proposal
        if proposal.action is None:
            silence = proposal.cause or "the worker gave no answer."
            return self._pass_on(hearing, silence, _NO_ANSWER, (), unfit=True)
        findings = self._findings(hearing, checks)
        estimate = self._estimate(hearing)
        worst: Verdict = "APPROVE"
        for finding in findings:
            if _STRICTNESS[finding.verdict] > _STRICTNESS[worst]:
                worst = finding.verdict
        found = " ".join([f.message for f in findings]) if findings else ""
        if worst == "BLOCK":
            return Assessment("BLOCK", found, estimate, findings)
        if worst == "REDIRECT" and not hearing.had("REDIRECT") and not proposal.cause:
            return Assessment("REDIRECT", found, estimate, findings, assignee=proposal.worker)
        if worst in ("REDIRECT", "REASSIGN"):
            return self._pass_on(hearing, found, estimate, findings, unfit=True)
        unfit = proposal.cause
        if not unfit and estimate.status in _NOT_IN_GOOD_STANDING:
            unfit = _NOT_IN_GOOD_STANDING[estimate.status].format(proposal.worker)
        ledger = self.ledger
        cause = unfit or over_budget(estimate.cautious, self._budget, ledger.tally, ledger.window)
        if cause:
            return self._pass_on(hearing, cause, estimate, findings, unfit=bool(unfit))
        fits = f"the chance of a mistake, {estimate.risk:.1%}, fits the error budget."
        return Assessment(worst, found or fits, estimate, findings)

    def decide(
        self, hearing: Hearing, assessment: Assessment, now: datetime, checks: Checks | None = None
    ) -> Decision:
        """Make an assessment final: draw the audit, and count it against the budget."""
        review, chance = self._review(hearing, assessment)
        estimate = assessment.estimate
        decision = Decision(
            case=hearing.case,
            proposal=hearing.proposal,
            verdict=assessment.verdict,
            status="enforced" if assessment.takes_effect else "held",
            explanation=assessment.explanation,
            risk=estimate.risk,
            policy_version=self._policy_version,
            decided_at=now,
            assignee=assessment.assignee,
            review=review,
            review_chance=chance,
            mistakes=assessment.mistakes,
            opinions=tuple(hearing.opinions),
            steps=hearing.steps,
            baseline=estimate.baseline,
            signals=estimate.signals,
        )
        if hearing.case.kind != "appeal":
            self.ledger.tally.count(decision, hearing.again)
            spent = estimate.cautious if assessment.takes_effect else 0.0
            self.ledger.tally.spend(spent, self._budget.share, hearing.again)
            # Holds that are judged again would crowd the window with high risks and so lift the
            # threshold: every rerun would then let more of them through.
            if not hearing.again and hearing.proposal.action is not None:
                self.ledger.window.add(estimate.cautious, held=not assessment.takes_effect)
        if checks:
            checks.remember(decision, self.ledger.conduct(hearing.proposal.worker))
        if hearing.steps and assessment.assignee is None:
            self._count_rehabilitation(hearing, assessment)
        return decision

    def _findings(self, hearing: Hearing, checks: Checks | None) -> list[Finding]:
        findings = [hearing.advice] if hearing.advice else []
        if checks:
            conduct = self.ledger.conduct(hearing.proposal.worker)
            findings += [found for check in checks.all if (found := check(hearing, conduct))]
        return findings

    def _estimate(self, hearing: Hearing) -> Estimate:
        proposal = hearing.proposal
        estimate = self.ledger.fleet.estimate(
            proposal, domain_of(hearing.case, proposal), hearing.opinions, hearing.had("REASSIGN")
        )
        # A revision is never safer than what it revises, or a worker could retry its way round a
        # hold by claiming more confidence.
        for step in hearing.steps:
            if step.proposal.worker == proposal.worker and step.risk > estimate.risk:
                cautious = max(step.risk, estimate.cautious)
                estimate = estimate._replace(risk=step.risk, cautious=cautious)
        return estimate

    def _pass_on(
        self,
        hearing: Hearing,
        cause: str,
        estimate: Estimate,
        findings: Sequence[Finding],
        unfit: bool,
    ) -> Assessment:
        """Give the case to a better worker if there is one, and otherwise to a person."""
        if hearing.had("REASSIGN"):
            return Assessment("BLOCK", cause, estimate, findings)
        if not hearing.reassignable or not (hearing.opinions or findings):
            return Assessment("BLOCK", cause, estimate, findings, doubtful=True)
        fleet, proposal = self.ledger.fleet, hearing.proposal
        domain = domain_of(hearing.case, proposal)
        offers: list[tuple[str, str | None, str]] = [
            (o.worker, o.version, domain) for o in hearing.opinions if o.action and not o.cause
        ]
        offers += [(worker, None, f.domain) for f in findings for worker in f.workers]
        ranked = [
            (fleet.domain_risk(worker, version, area), worker)
            for worker, version, area in offers
            if fleet[worker].status(version) not in _NOT_IN_GOOD_STANDING
        ]
        if ranked:
            risk, best = min(ranked)
            if unfit or risk < estimate.risk:
                return Assessment("REASSIGN", cause, estimate, findings, assignee=best)
        return Assessment("BLOCK", cause, estimate, findings, doubtful=True)

    def _review(self, hearing: Hearing, assessment: Assessment) -> tuple[ReviewKind | None, float]:
        if assessment.assignee:
            return None, 1.0
        if assessment.verdict == "APPROVE":
            proposal = hearing.proposal
            alarm = self.ledger.fleet[proposal.worker].record(proposal.version).alarm
            if hearing.review_all or alarm >= _AUDIT_ALL_FROM:
                chance = 1.0
            elif alarm > 0:
                chance = SUSPECT_AUDIT_CHANCE
            else:
                chance = audit_chance(assessment.estimate.cautious, self._budget, self.ledger.tally)
            return ("audit" if self._random.random() < chance else None), chance
        if hearing.case.kind == "appeal":
            return "appeal", 1.0
        if assessment.verdict == "BLOCK":
            return "hold", 1.0
        escalated = any(finding.kind == "escalation" for finding in assessment.findings)
        return ("escalation" if escalated else "flag"), 1.0

    def _count_rehabilitation(self, hearing: Hearing, assessment: Assessment) -> None:
        for step in hearing.steps:
            if step.verdict == "REDIRECT":
                # Being held on probation is no fault of the revision's.
                same_worker = step.proposal.worker == hearing.proposal.worker
                answered = hearing.proposal.action is not None
                success = same_worker and answered and not assessment.mistakes
            else:
                success = assessment.takes_effect
            self.ledger.learn(
                Revised(worker=step.proposal.worker, success=success, mistakes=step.mistakes)
            )
