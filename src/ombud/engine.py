"""The one path: case, precedents, proposal, verdict, decision.

It has two halves. `propose` is slow and holds no lock. `judge` is quick, and runs inside the
transaction that reads the ledger and writes the decisions. A case that needs a revision, a second
opinion or advice goes round both again. Nothing here touches a database.
"""

import os
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random
from typing import Literal, Protocol

from ombud.errors import WorkerUnavailableError
from ombud.moderators.protocol import Moderator
from ombud.oversight.action_checks import ActionChecks
from ombud.oversight.adviser import Question
from ombud.oversight.budget import Budget
from ombud.oversight.hearing import Hearing
from ombud.oversight.ledger import Ledger
from ombud.oversight.overseer import Assessment, Checks, Overseer
from ombud.oversight.post_checks import PostChecks
from ombud.policy import Policy
from ombud.precedents.copies import wording_mark
from ombud.precedents.index import PrecedentIndex
from ombud.records import POST_ACTIONS, Brief, Case, Decision, Finding, Proposal
from ombud.reputation.profile import context_of
from ombud.text.forms import plain

_NO_PROPOSAL = Proposal()
_OF_POSTS = frozenset((*POST_ACTIONS, None))
_NOBODY = Proposal(cause="no other moderator is available to hear it.")


class Adviser(Protocol):
    """A second opinion on verdicts, which can only make them stricter."""

    def advise(self, questions: Sequence[Question]) -> list[Finding | None]: ...


@dataclass(slots=True)
class Docket(Hearing):
    """A hearing, with what the slow half owes it."""

    proposal: Proposal = _NO_PROPOSAL
    needs: Literal["proposal", "revision", "opinions", "advice"] | None = None
    question: Question | None = None
    consulted: bool = False
    advised: bool = False
    decision: Decision | None = None
    hidden: frozenset[str] = frozenset()
    reading: str = ""

    def brief(self) -> Brief:
        if self.needs != "revision":
            return Brief(case=self.case, hidden=self.hidden, reading=self.reading)
        feedback = self.steps[-1].reason
        return Brief(
            case=self.case,
            hidden=self.hidden,
            earlier=self.overruled or self.proposal,
            feedback=feedback,
        )


class _SecretRandom(Random):
    """The system's random source, read a page at a time. Workers must not predict audits."""

    def __init__(self) -> None:
        self._draws: Iterator[int] = iter(())

    def random(self) -> float:
        while (draw := next(self._draws, None)) is None:
            self._draws = iter(array("Q", os.urandom(4096)))
        return (draw >> 11) / 2**53


def utc_now() -> datetime:
    return datetime.now(UTC)


class Engine:
    """Decides cases with one policy, one set of precedents and one bench of moderators.

    The first moderator proposes. The others are asked about what would otherwise be held, or about
    everything with `ask_all`, and may take a case over.
    """

    def __init__(
        self,
        policy: Policy,
        precedents: PrecedentIndex | None = None,
        moderators: Sequence[Moderator] = (),
        budget: Budget | None = None,
        *,
        adviser: Adviser | None = None,
        ask_all: bool = False,
        confirm_appeals: bool = True,
        checked: bool = True,
        clock: Callable[[], datetime] = utc_now,
        random: Random | None = None,
    ) -> None:
        self.policy = policy
        self.precedents = index = PrecedentIndex(()) if precedents is None else precedents
        self.moderators = moderators
        self.budget = budget or Budget()
        self._adviser = adviser
        self._ask_all = ask_all
        self._clock = clock
        self._random = random or _SecretRandom()
        posts = PostChecks(policy, index.ids.__contains__, confirm_appeals)
        self._checks: dict[str, Checks] = {}
        if checked:
            self._checks = {"post": posts, "appeal": posts, "action": ActionChecks(policy.agents)}

    def decide(self, dockets: Sequence[Docket], ledger: Ledger) -> list[Decision]:
        """Go round both halves until every case is decided, for a ledger held in memory."""
        waiting = dockets
        while waiting:
            self.propose(waiting)
            waiting = self.judge(waiting, ledger)
        return [docket.decision for docket in dockets if docket.decision]

    def propose(self, dockets: Sequence[Docket]) -> None:
        """The slow half. When a worker is unavailable, what it did finish stays on its docket."""
        needs: defaultdict[str | None, list[Docket]] = defaultdict(list)
        for docket in dockets:
            needs[docket.needs].append(docket)
        if fresh := needs["proposal"]:
            self._first_proposals(fresh)
        for moderator in self.moderators:
            own = [d for d in needs["revision"] if d.proposal.worker == moderator.name]
            _ask(moderator, own, _take)
        self._opinions([docket for docket in dockets if docket.needs == "opinions"])
        if self._adviser and (asking := needs["advice"]):
            advice = self._adviser.advise([d.question for d in asking if d.question])
            for docket, finding in zip(asking, advice, strict=True):
                docket.advice, docket.advised, docket.needs = finding, True, None

    def survey(self, dockets: Sequence[Docket], ledger: Ledger) -> Overseer:
        """An overseer that has looked over these posts, and will judge them as one batch."""
        overseer = Overseer(ledger, self.budget, self.policy.version, self._random)
        posts = (d for d in dockets if d.case.kind == "post" and d.proposal.action in _OF_POSTS)
        ready = [docket for docket in posts if not (docket.needs or docket.decision)]
        if ready:
            overseer.survey(ready, self._checks.get("post"), self._clock())
        return overseer

    def judge(
        self, dockets: Sequence[Docket], ledger: Ledger, overseer: Overseer | None = None
    ) -> list[Docket]:
        """The quick half. Sets each docket's decision, and returns those that must go round."""
        overseer = overseer or self.survey(dockets, ledger)
        now = self._clock()
        waiting = []
        for docket in dockets:
            checks = self._checks.get(docket.case.kind)
            while docket.needs is None and docket.decision is None:
                assessment = overseer.assess(docket, checks)
                if self._is_final(docket, assessment, ledger):
                    docket.decision = overseer.decide(docket, assessment, now, checks)
            if docket.decision is None:
                waiting.append(docket)
        return waiting

    def _is_final(self, docket: Docket, assessment: Assessment, ledger: Ledger) -> bool:
        """Either accept the assessment, or set the docket up for its next step."""
        proposal = docket.proposal
        if assessment.takes_effect:
            if self._adviser is None or docket.advised:
                return True
            docket.needs = "advice"
            docket.question = Question(
                case=docket.case,
                proposal=proposal,
                findings=tuple(assessment.findings),
                context=context_of([(proposal.worker, ledger.fleet[proposal.worker])]),
            )
            return False
        bench = [moderator.name for moderator in self._bench(docket.case)]
        if assessment.verdict == "REDIRECT" and proposal.worker in bench:
            docket.steps += (assessment.step(proposal),)
            docket.needs = "revision"
            return False
        if assessment.verdict == "REASSIGN" and assessment.assignee in bench:
            docket.steps += (assessment.step(proposal),)
            taken = next(o for o in docket.opinions if o.worker == assessment.assignee)
            docket.opinions = [proposal, *(o for o in docket.opinions if o is not taken)]
            _take(docket, taken)
            return False
        if assessment.doubtful and not docket.consulted and len(bench) > 1:
            docket.needs = "opinions"
            return False
        # What is left is held: for a person, or for an outside agent to send its own revision.
        return True

    def _bench(self, case: Case) -> Sequence[Moderator]:
        if case.kind == "action":
            return ()
        if case.appeal:
            return [each for each in self.moderators if each.name != case.appeal.worker]
        return self.moderators

    def _first_proposals(self, dockets: list[Docket]) -> None:
        by_moderator: defaultdict[str, list[Docket]] = defaultdict(list)
        for docket in dockets:
            docket.reading = plain(docket.case.text)
            found = self.precedents.copies_of(docket.reading)
            if docket.case.kind == "appeal":
                # The removal under appeal may have become a precedent, and cannot uphold itself.
                docket.hidden = frozenset(p.id for p in found if p.text == docket.case.text)
            else:
                docket.near_copies, docket.wording = found, wording_mark(docket.reading)
            if bench := self._bench(docket.case):
                by_moderator[bench[0].name].append(docket)
            else:
                _take(docket, _NOBODY)
        for moderator in self.moderators:
            own = by_moderator[moderator.name]
            _ask(moderator, own, _take)
        if self._ask_all:
            for docket in dockets:
                docket.needs = "opinions"

    def _opinions(self, dockets: list[Docket]) -> None:
        try:
            for moderator in self.moderators:
                own = [d for d in dockets if moderator.name in self._unheard(d)]
                _ask(moderator, own, _add_opinion)
        finally:
            for docket in dockets:
                if not self._unheard(docket):
                    docket.consulted, docket.needs = True, None

    def _unheard(self, docket: Docket) -> set[str]:
        heard = {proposal.worker for proposal in (docket.proposal, *docket.opinions)}
        return {moderator.name for moderator in self._bench(docket.case)} - heard


def _take(docket: Docket, proposal: Proposal) -> None:
    docket.proposal, docket.needs, docket.advice, docket.advised = proposal, None, None, False
    docket.overruled = None


def _add_opinion(docket: Docket, proposal: Proposal) -> None:
    docket.opinions = [*docket.opinions, proposal]


def _ask(
    moderator: Moderator,
    dockets: Sequence[Docket],
    keep: Callable[[Docket, Proposal], None],
) -> None:
    if not dockets:
        return
    briefs = [docket.brief() for docket in dockets]
    name, version = moderator.name, moderator.version

    def keep_all(proposals: Iterable[tuple[int, Proposal]]) -> None:
        for position, proposal in proposals:
            if proposal.worker != name or proposal.version != version:
                proposal = proposal.model_copy(update={"worker": name, "version": version})
            keep(dockets[position], proposal)

    try:
        keep_all(zip(range(len(briefs)), moderator.propose(briefs), strict=True))
    except WorkerUnavailableError as error:
        keep_all(error.finished.items())
        raise
