"""Taking cases along the engine's path with everything in memory, so that nothing is stored."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from random import Random

import numpy as np

from ombud.engine import Docket, Engine
from ombud.errors import InputError
from ombud.moderators.protocol import Moderator
from ombud.oversight.ledger import Ledger
from ombud.policy import Policy
from ombud.precedents.encoder import Encoder, Vectors
from ombud.precedents.index import PrecedentIndex
from ombud.records import Case, Decision, ExamAnswer
from ombud.reputation.evidence import Exam
from ombud.workflows.bench import LOCAL
from ombud.workflows.deciding import BATCH_POSTS
from ombud.workflows.exams import EXAM_SIZE, choose_questions, sit
from ombud.workflows.workspace import Fitted, Setup, fit_local

Progress = Callable[[str, int, int], None]
"""Told what is being done, and how many of how many steps are finished."""
UNANSWERED_AUDITS = "Nobody answers audits here, so the guarantee holds more than it would in use."


class RememberingEncoder:
    """Encodes a text once, whether it comes as a post or as a precedent."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._known: dict[str, Vectors] = {}
        self.name, self.width, self.gist = encoder.name, encoder.width, encoder.gist

    @property
    def scripts(self) -> frozenset[str]:
        return self._encoder.scripts

    def encode(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._encoder.encode(new), strict=True))
        return np.array([self._known[text] for text in texts], np.float32).reshape(-1, self.width)


class Trial:
    """The bench, given one set of precedents. The local moderator is fitted to them afresh."""

    def __init__(self, setup: Setup, policy: Policy, index: PrecedentIndex) -> None:
        self._setup, self._policy, self.index = setup, policy, index
        self.local: Fitted | None = None
        self.moderators = setup.bench.moderators(policy, index, self._local)

    def engine(self, moderators: Sequence[Moderator], seed: int) -> Engine:
        return self._setup.engine(self._policy, self.index, moderators, random=Random(seed))

    def _local(self) -> Moderator:
        self.local = fit_local(self.index, self._policy)
        return self.local.moderator


class Examiner:
    """Gives the entrance exam, without which a newcomer's every proposal would be held."""

    def __init__(self) -> None:
        self._answers: dict[tuple[str, str], ExamAnswer] = {}

    def examine(self, trial: Trial, moderator: Moderator, ledger: Ledger, first: bool) -> None:
        if trial.local and moderator.name == LOCAL:
            exam = trial.local.exam
        else:
            answers = self._sit(moderator, trial.index)
            exam = Exam(worker=moderator.name, version=moderator.version, answers=answers)
        if exam.answers:
            ledger.examine(exam, proposes_first=first)

    def _sit(self, moderator: Moderator, index: PrecedentIndex) -> tuple[ExamAnswer, ...]:
        try:
            questions = choose_questions(index, EXAM_SIZE)
        except InputError:
            return ()
        # Folds share most of their questions, and an answer may have cost money.
        new = [each for each in questions if (moderator.name, each.id) not in self._answers]
        for question, answer in zip(new, sit(moderator, index, new), strict=True):
            self._answers[moderator.name, question.id] = answer
        return tuple(self._answers[moderator.name, each.id] for each in questions)


def decide(cases: Sequence[Case], engines: Sequence[Engine], ledger: Ledger) -> Iterator[Decision]:
    """Decide each case with its own engine, in order, since the budget depends on the order."""
    if not cases:
        return
    size = min(BATCH_POSTS, 4 * getattr(engines[0].moderators[0], "batch_size", BATCH_POSTS))
    for start in range(0, len(cases), size):
        dockets = [Docket(case, needs="proposal") for case in cases[start : start + size]]
        batch = list(zip(engines[start : start + size], dockets, strict=True))
        for engine in dict.fromkeys(engine for engine, _ in batch):
            engine.propose([docket for own, docket in batch if own is engine])
        for engine, run in groupby(batch, lambda pair: pair[0]):
            yield from engine.decide([docket for _, docket in run], ledger)


def on_probation(moderator: Moderator, ledger: Ledger) -> bool:
    return ledger.fleet[moderator.name].status(moderator.version) == "probation"
