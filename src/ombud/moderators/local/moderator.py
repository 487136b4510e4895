"""The worker that proposes from a fitted model and its precedents."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ombud.errors import OmbudError
from ombud.moderators.local.appeals import hear
from ombud.moderators.local.calibration import Calibration, Chances
from ombud.moderators.local.citations import MAX_CITATIONS, Citations, Citer
from ombud.moderators.local.coverage import Coverage
from ombud.moderators.local.features import Passages
from ombud.moderators.local.model import FORMAT, NO_FOLD, LocalModel
from ombud.moderators.local.outcomes import Choice, Chooser, Outcome, for_categories
from ombud.moderators.local.reasons import Ground, explain
from ombud.moderators.local.scorer import Basis, Reading, Scorer, one_thread
from ombud.moderators.local.starter import load_starter
from ombud.policy import GENERAL, Policy
from ombud.precedents.copies import wording
from ombud.precedents.index import PrecedentIndex
from ombud.precedents.words import telling
from ombud.records import ALLOW, REMOVE, Brief, Proposal, digest
from ombud.text import Memo, plain

MIN_PRECEDENTS_TO_REMOVE = 100
_BATCH_POSTS = 1024
_BATCH_CHARS = 400_000
_COPY_CONFIDENCE = 0.97
_TELLING_WORD = 0.6
_MAX_WORDS_NAMED = 2


class _Verdict(NamedTuple):
    choice: Choice
    score: float
    ground: Ground | None = None
    """Set when something other than the likeness of precedents decided."""
    copies: Sequence[int] = ()


class LocalModerator:
    """Proposes an action, a rule, a reason and precedents for posts and appeals."""

    name = "local"

    def __init__(self, model: LocalModel, index: PrecedentIndex, policy: Policy) -> None:
        current = model.caught_up(index, policy)
        if current is None:
            raise OmbudError("The local model was fitted to other precedents or rules. Refit it.")
        self._model, self._index, self._policy = current, index, policy
        self.version = digest(str(FORMAT), index.encoder.name if index.encoder else "")[:12]
        self._starter = load_starter(model.starter_path, index.encoder)
        self._chooser = Chooser(current.outcomes)
        self._starter_chooser = Chooser(for_categories(self._starter.categories, policy))
        self._coverage = Coverage(index)
        self._scorers: dict[int, tuple[Scorer, Memo[str, float]]] = {}

    def __reduce__(self) -> tuple[type, tuple[LocalModel, PrecedentIndex, Policy]]:
        return LocalModerator, (self._model, self._index, self._policy)

    def propose(self, briefs: Sequence[Brief]) -> list[Proposal]:
        groups: dict[frozenset[str], list[int]] = {}
        for position, brief in enumerate(briefs):
            groups.setdefault(brief.hidden, []).append(position)
        proposals: dict[int, Proposal] = {}
        with one_thread():
            for hidden, positions in groups.items():
                for run in _batches([briefs[position].case.text for position in positions]):
                    batch = [briefs[position] for position in positions[run]]
                    proposals.update(zip(positions[run], self._propose(batch, hidden), strict=True))
        return [proposals[position] for position in range(len(briefs))]

    def scores(self, texts: Sequence[str]) -> Chances:
        """The chance that each text breaks a rule: the `score` of its proposal."""
        scores = np.empty(len(texts))
        scorer = self._scorer(NO_FOLD)[0]
        with one_thread() if len(texts) > 1 or self._model.kernel.curved else nullcontext():
            for run in _batches(texts):
                readings = [plain(text) for text in texts[run]]
                read = scorer.read(Passages.read(self._index.encoder, readings), outcomes=False)
                scores[run] = self._model.calibration.scores(read.margins)
                for row, reading in enumerate(readings, run.start):
                    if copies := self._copies(reading, []):
                        scores[row] = self._follow(copies, scores[row]).score
        return scores

    def rule_scores(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """For each text, the chance that it breaks each rule that can be assessed.

        Those are the rules that precedents fall under. When precedents name no rule, the
        starter's categories stand in.
        """
        found = []
        unnamed = all(outcome.rule == GENERAL for outcome in self._model.outcomes)
        outcomes = (self._starter_chooser if unnamed else self._chooser).outcomes
        with one_thread():
            for run in _batches(texts):
                passages, read = self._read(texts[run], NO_FOLD)
                shares = self._model.calibration.shares(read.margins)
                if unnamed:
                    shares = Calibration().shares(self._starter_margins(passages, read))
                for verdict, row in zip(self._decide(passages, read, []), shares, strict=True):
                    scores = {str(outcome.rule): 0.0 for outcome in outcomes}
                    for outcome, share in zip(outcomes, row.tolist(), strict=True):
                        scores[str(outcome.rule)] += verdict.score * share
                    found.append({rule: min(score, 1.0) for rule, score in scores.items()})
        return found

    def _propose(self, briefs: list[Brief], hidden_ids: frozenset[str]) -> list[Proposal]:
        hidden = self._index.rows(hidden_ids)
        fold = self._fold_without(hidden)
        if fold is None:
            return self._without(hidden_ids).propose(briefs)
        passages, read = self._read([brief.case.text for brief in briefs], fold)
        verdicts = self._decide(passages, read, hidden, fold)
        deciding = [passages.texts[row] for row in read.deciding.tolist()]
        outcomes = [verdict.choice.outcome for verdict in verdicts]
        cited = self._citer.cite(deciding, read.placed[read.deciding], outcomes, hidden)
        proposals = []
        for row, brief in enumerate(briefs):
            proposal = self._write(
                passages.texts[row], deciding[row], verdicts[row], cited[row], fold, len(hidden)
            )
            if brief.case.kind == "appeal":
                removal = self._removal_chance(verdicts[row], read, row)
                proposal = hear(brief, proposal, removal, self._index, self._policy)
            elif brief.case.kind != "post":
                proposal = Proposal(cause="the local moderator decides only posts and appeals.")
            proposals.append(proposal)
        return proposals

    def _read(self, texts: Sequence[str], fold: int) -> tuple[Passages, Reading]:
        passages = Passages.read(self._index.encoder, [plain(text) for text in texts])
        return passages, self._scorer(fold)[0].read(passages)

    def _decide(
        self, passages: Passages, read: Reading, hidden: list[int], fold: int = NO_FOLD
    ) -> list[_Verdict]:
        calibration = self._model.calibration
        scores = calibration.scores(read.margins)
        choices = self._chooser.choose(scores, calibration.shares(read.margins))
        verdicts = list(map(_Verdict, choices, scores.tolist()))
        if len(self._index) < MIN_PRECEDENTS_TO_REMOVE or not self._model.calibrated:
            margins = self._starter_margins(passages, read)
            borrowed = self._starter_chooser.choose(scores, Calibration().shares(margins))
            total, part = read.margins[:, 0], self._scorer(fold)[0].lean * margins[:, 0]
            for row in (part * np.sign(total) > 0.6 * np.abs(total)).nonzero()[0].tolist():
                verdicts[row] = _Verdict(borrowed[row], verdicts[row].score, "starter")
        for row, verdict in enumerate(verdicts):
            if copies := self._copies(passages.texts[row], hidden):
                verdicts[row] = self._follow(copies, verdict.score)
        return verdicts

    def _starter_margins(self, passages: Passages, read: Reading) -> np.ndarray:
        texts = [passages.texts[row] for row in read.deciding]
        return self._basis.starter_margins(passages.vectors[read.deciding], texts)

    def _copies(self, reading: str, hidden: list[int]) -> list[int]:
        """The closest kind of near-copies that may be followed, latest first."""
        words = wording(reading)
        for rows in self._index.copies.near(words):
            latest = [row for row in rows[: -21 - len(hidden) : -1] if row not in hidden]
            # The word that a post adds to an allowed one may be the insult.
            if latest and (
                self._decided[latest[0]].action != ALLOW or rows is self._index.copies.same(words)
            ):
                return latest
        return []

    def _follow(self, copies: list[int], score: float) -> _Verdict:
        """Take the latest copy's decision, with less confidence if the copies disagree."""
        outcome = self._decided[copies[0]]
        agreeing = [row for row in copies if self._index[row].agrees(outcome.action)] or copies[:1]
        allowed = outcome.action == ALLOW
        own = max(_COPY_CONFIDENCE, 1 - score if allowed else score)
        # The latest counts twice, since a community may change its mind.
        confidence = own * (len(agreeing) + 1) / (len(copies) + 1)
        same_side = sum((self._decided[row].action == ALLOW) == allowed for row in copies)
        side = max(0.5, own * (same_side + 1) / (len(copies) + 1))
        return _Verdict(
            Choice(outcome, confidence), 1 - side if allowed else side, "copy", agreeing
        )

    def _write(
        self,
        reading: str,
        deciding: str,
        verdict: _Verdict,
        cited: Citations,
        fold: int,
        hidden: int,
    ) -> Proposal:
        index, (outcome, confidence) = self._index, verdict.choice
        supporting, rule = cited.supporting, outcome.rule
        ground = verdict.ground or (
            "close" if cited.close else "related" if supporting else "overall"
        )
        passage, words = None, []
        if verdict.copies:
            supporting = list(dict.fromkeys([*verdict.copies, *supporting]))[:MAX_CITATIONS]
        elif outcome.action != ALLOW:
            passage = None if deciding is reading else deciding
            weights = self._scorer(fold)[1]
            named = [word for word in telling(deciding) if weights[word] >= _TELLING_WORD]
            words = sorted(named, key=weights.__getitem__, reverse=True)[:_MAX_WORDS_NAMED]
        elif ground == "close":
            rule = self._decided[supporting[0]].rule
        reason = explain(
            ground,
            outcome.action,
            self._policy.rule(rule),
            passage=passage,
            words=words,
            contrary=None if cited.contrary is None else index[cited.contrary],
        )
        cause = None
        if unread := self._coverage.unread(reading):
            cause = f"neither the encoder nor the precedents cover the {unread} script."
            reason = f"This post is written in the {unread} script, which could not be read."
            supporting, confidence = [], min(confidence, 0.5)
        elif outcome.action == REMOVE and len(index) - hidden < MIN_PRECEDENTS_TO_REMOVE:
            cause = (
                f"no removal is enforced with fewer than {MIN_PRECEDENTS_TO_REMOVE} precedents, "
                f"and this community has {len(index) - hidden}."
            )
        return Proposal(
            action=outcome.action,
            rule=rule,
            reason=reason,
            precedents=tuple([index[row].id for row in supporting]),
            confidence=confidence,
            score=verdict.score,
            worker=self.name,
            version=self.version,
            calibrated=self._model.calibrated and not unread,
            cause=cause,
        )

    def _removal_chance(self, verdict: _Verdict, read: Reading, row: int) -> float:
        outcome, confidence = verdict.choice
        if outcome.action == REMOVE:
            return confidence
        if verdict.ground is not None:
            return min(1 - confidence, verdict.score)
        shares = self._model.calibration.shares(read.margins[row : row + 1])[0]
        return min(verdict.score * self._chooser.removal_share(shares), 0.499)

    def _fold_without(self, hidden: list[int]) -> int | None:
        """The weights that never saw these precedents, if there are any."""
        if not hidden:
            return NO_FOLD
        folds = set(self._model.folds[hidden].tolist()) - {NO_FOLD}
        # No fold's weights have seen the precedents that came after the last full fit.
        return None if len(folds) > 1 else min(folds, default=0)

    def _without(self, hidden: frozenset[str]) -> "LocalModerator":
        index = self._index.updated(p for p in self._index if p.id not in hidden)
        model = LocalModel.fit(index, self._policy, starter=self._model.starter_path)
        return LocalModerator(model, index, self._policy)

    def _scorer(self, fold: int) -> tuple[Scorer, Memo[str, float]]:
        if fold not in self._scorers:
            with one_thread():
                scorer = Scorer(self._basis, self._model.weights[fold])
            self._scorers[fold] = scorer, Memo(scorer.word_weight)
        return self._scorers[fold]

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self._index, self._model.kernel, self._starter)

    @cached_property
    def _decided(self) -> list[Outcome]:
        return [Outcome.of(precedent, self._policy) for precedent in self._index]

    @cached_property
    def _citer(self) -> Citer:
        return Citer(self._index, self._basis, self._decided)


def _batches(texts: Sequence[str]) -> list[slice]:
    """Runs of texts small enough that memory does not grow with the number of posts."""
    runs, start, characters = [], 0, 0
    for row, text in enumerate(texts, 1):
        characters += len(text)
        if characters >= _BATCH_CHARS or row - start == _BATCH_POSTS or row == len(texts):
            runs.append(slice(start, row))
            start, characters = row, 0
    return runs
