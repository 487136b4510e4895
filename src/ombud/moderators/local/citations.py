"""The precedents closest to a post, on the side of a decision and against it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ombud.moderators.local.outcomes import Outcome
from ombud.moderators.local.scorer import Basis
from ombud.precedents.encoder import Vectors
from ombud.precedents.index import PrecedentIndex
from ombud.precedents.words import stems
from ombud.records import ALLOW

MAX_CITATIONS = 3
_RELATED = 0.15
_CLOSE = 0.6
_OTHER_RULE = 0.1
_NEVER = -9.0


class Citations(NamedTuple):
    """Rows of the index."""

    supporting: list[int]
    close: bool
    """The first supporting precedent is much like the post."""
    contrary: int | None
    """A precedent that is much like the post and went another way."""


class Citer:
    """Compares by the same likeness that the model decides by, or by keywords with no encoder."""

    def __init__(self, index: PrecedentIndex, basis: Basis, decided: Sequence[Outcome]) -> None:
        self._index, self._basis = index, basis
        self._kinds = list(dict.fromkeys(decided))
        number = {kind: n for n, kind in enumerate(self._kinds)}
        self._kind_of = np.array([number[outcome] for outcome in decided], np.int64)
        self._sides: dict[Outcome, tuple[Vectors, Vectors]] = {}

    def cite(
        self, texts: Sequence[str], placed: Vectors, outcomes: Sequence[Outcome], hidden: list[int]
    ) -> list[Citations]:
        found = [Citations([], False, None)] * len(texts)
        groups: dict[Outcome, list[int]] = {}
        for row, outcome in enumerate(outcomes if len(self._index) else ()):
            groups.setdefault(outcome, []).append(row)
        for outcome, members in groups.items():
            for run in self._basis.batches(len(members)):
                rows = members[run.start : run.stop]
                if self._index.encoder is None:
                    scores = [self._index.keywords.scores(stems(texts[row])) for row in rows]
                    likeness = np.array(scores, np.float32)
                else:
                    likeness = placed[rows] @ self._basis.placed.T
                if hidden:
                    likeness[:, hidden] = _NEVER
                for row, citations in zip(rows, self._closest(likeness, outcome), strict=True):
                    found[row] = citations
        return found

    def _closest(self, likeness: Vectors, outcome: Outcome) -> list[Citations]:
        to_contrary, to_supporting = self._sides.get(outcome) or self._side(outcome)
        every = np.arange(len(likeness))
        likeness += to_contrary
        contrary = likeness.argmax(axis=1)
        opposed = likeness[every, contrary] >= _CLOSE
        likeness += to_supporting
        rows = np.empty((len(likeness), MAX_CITATIONS), np.int64)
        values = np.empty(rows.shape, np.float32)
        for place in range(MAX_CITATIONS):
            rows[:, place] = best = likeness.argmax(axis=1)
            values[:, place] = likeness[every, best]
            likeness[every, best] = _NEVER
        return [
            Citations(supporting[:related], close, other if is_close else None)
            for supporting, related, close, other, is_close in zip(
                rows.tolist(),
                (values >= _RELATED).sum(axis=1).tolist(),
                (values[:, 0] >= _CLOSE).tolist(),
                contrary.tolist(),
                opposed.tolist(),
                strict=True,
            )
        ]

    def _side(self, outcome: Outcome) -> tuple[Vectors, Vectors]:
        """What to add to leave only the contrary precedents, and then only the supporting ones."""
        agrees = np.array([kind.agrees(outcome.action) for kind in self._kinds])
        other_rule = [outcome.action != ALLOW and kind.rule != outcome.rule for kind in self._kinds]
        contrary = np.where(agrees, _NEVER, 0)
        supporting = np.where(agrees, -_OTHER_RULE * np.array(other_rule), _NEVER) - contrary
        self._sides[outcome] = (
            contrary.astype(np.float32)[self._kind_of],
            supporting.astype(np.float32)[self._kind_of],
        )
        return self._sides[outcome]
