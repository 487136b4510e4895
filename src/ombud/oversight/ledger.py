"""What the overseer reads and writes: reputations, the budget's sums and recent conduct."""

from collections.abc import Callable

from ombud.oversight.budget import Tally, Window
from ombud.oversight.hearing import Conduct
from ombud.records import PERMIT, REFUSE, Answer, Decision, Proposal, domain_of
from ombud.reputation.evidence import Evidence, Exam, Reviewed, Source
from ombud.reputation.fleet import Fleet

_SOURCES: dict[str | None, Source] = {
    "audit": "audit",
    "flag": "flag",
    "hold": "hold",
    "escalation": "escalation",
}


class Ledger:
    """Works in memory. The store fills one when a transaction starts and saves it at the end."""

    def __init__(
        self,
        fleet: Fleet | None = None,
        tally: Tally | None = None,
        window: Window | None = None,
        load_conduct: Callable[[str], Conduct | None] | None = None,
        on_evidence: Callable[[Evidence], None] | None = None,
    ) -> None:
        self.fleet = fleet or Fleet()
        self.tally = tally or Tally()
        self.window = window or Window()
        self.conducts: dict[str, Conduct] = {}
        self._load_conduct = load_conduct
        self._on_evidence = on_evidence

    def conduct(self, worker: str) -> Conduct:
        conduct = self.conducts.get(worker)
        if conduct is None:
            conduct = (self._load_conduct and self._load_conduct(worker)) or Conduct()
            self.conducts[worker] = conduct
        return conduct

    def learn(self, evidence: Evidence) -> None:
        self.fleet.learn(evidence)
        if self._on_evidence:
            self._on_evidence(evidence)

    def examine(self, exam: Exam, proposes_first: bool = True) -> None:
        """Record an exam. The first moderator's risks also show the budget what to expect."""
        self.learn(exam)
        if proposes_first:
            self.window.start_from(self.fleet.exam_risks(exam))

    def review(
        self,
        decision: Decision,
        answer: Answer,
        mistakes: tuple[str, ...] = (),
        *,
        with_opinions: bool = True,
    ) -> bool:
        """Count a person's answer for all who proposed. Returns whether the decision was wrong.

        `mistakes` names the true kind of error when the reviewer knows it.
        """
        proposal = decision.proposal
        wrong = not answer.agrees(proposal.action)
        if decision.case.kind != "appeal":
            self.tally.settle(decision, wrong)
        # A decision that opened no review reaches a person only because someone objected to it.
        source = _SOURCES.get(decision.review, "appeal")
        if decision.case.kind == "appeal":
            source = "hold"
        for each in (proposal, *decision.opinions) if with_opinions else (proposal,):
            # A time-out shows nothing about a worker's judgement.
            if each.action is not None:
                self.learn(_reviewed(decision, each, answer, source, mistakes))
        if answer.action == PERMIT:
            stopped = self.conduct(proposal.worker).stopped
            for effect in [e for e, case_id in stopped.items() if case_id == decision.case.id]:
                del stopped[effect]
        return wrong


def mistake_kind(proposal: Proposal, answer: Answer) -> str:
    """A name for an error that no check explained."""
    if answer.action == REFUSE:
        return "refused_action"
    return f"wrong_{proposal.action}"


def _reviewed(
    decision: Decision,
    proposal: Proposal,
    answer: Answer,
    source: Source,
    mistakes: tuple[str, ...],
) -> Reviewed:
    judged = proposal is decision.proposal
    known = (mistakes or decision.mistakes) if judged else ()
    wrong = not answer.agrees(proposal.action)
    return Reviewed(
        worker=proposal.worker,
        version=proposal.version,
        action=proposal.action or "",
        domain=domain_of(decision.case, proposal),
        wrong=wrong,
        source=source if judged or source == "appeal" else "opinion",
        chance=decision.review_chance,
        stopped=decision.verdict != "APPROVE" if judged else None,
        mistakes=(known or (mistake_kind(proposal, answer),)) if wrong else (),
        baseline=decision.baseline,
        signals=decision.signals if judged and source != "appeal" else (),
        case_id=decision.case.id,
    )
