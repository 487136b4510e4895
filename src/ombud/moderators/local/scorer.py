"""Fitted weights laid out for scoring."""

from dataclasses import dataclass
from itertools import chain
from math import log

import numpy as np
from numpy.typing import NDArray

from ombud.encoders.encoder import Vectors
from ombud.encoders.vectors import slices
from ombud.moderators.local.basis import POSTS_AT_ONCE, Basis
from ombud.moderators.local.features import Bags, Passages, word_codes
from ombud.moderators.local.kernel import LINEAR_WEIGHT, STARTER_FREEDOM
from ombud.text.forms import Memo
from ombud.text.words import telling

WINDOW_DISCOUNT = 0.25
"""Taken from the worst window for each e-fold of windows, as one of many looks bad by chance."""
MAX_DISCOUNT = 0.45
CLEARLY_BAD = 0.6
"""The discount fades out towards this margin, so that no padding can bury such a passage."""
_FADE = 0.4
_TELLING = 0.6
_WORDS_NAMED = 2


@dataclass(frozen=True)
class Reading:
    """What a scorer made of some posts."""

    margins: Vectors
    """A row a post. Column 0 is above zero for a broken rule; the others are for the outcomes."""
    deciding: NDArray[np.int64]
    """The passage that decided each post: the post itself, or its worst window."""


class Scorer:
    """One set of precedent weights, with all that is linear folded into one weight a code."""

    def __init__(self, basis: Basis, weights: Vectors) -> None:
        self._basis, self._weights = basis, weights
        kernel, starter, bags = basis.kernel, basis.starter, basis.bags
        lean = STARTER_FREEDOM * basis.opinions @ weights
        lean[0] += kernel.starter_weight
        self.lean = float(lean[0])
        """The weight that the starter's score ended with."""
        self._bias = weights.sum(axis=0) + lean * starter.bias[0]
        self._raw = np.outer(starter.dense[:, 0], lean)
        self._folded = None if kernel.curved else LINEAR_WEIGHT * basis.placed.T @ weights
        self._words = np.outer(basis.starter_words[:, 0], lean)
        slots, sizes = basis.slots[bags.codes], bags.sizes
        for column, weight in zip(self._words.T, weights.T, strict=True):
            shares = (kernel.word_weight * weight * bags.values).repeat(sizes)
            column += np.bincount(slots, shares, len(column))
        self._breach_words = self._words[:, :1].copy()
        self._bad_words = Memo(self._bad_words_in).__getitem__

    def margins(self, vectors: Vectors, bags: Bags, *, outcomes: bool = True) -> Vectors:
        """Column 0 alone, or the outcomes' columns too."""
        basis, columns = self._basis, slice(None if outcomes else 1)
        margins = basis.weigh(bags, self._words if outcomes else self._breach_words)
        margins += vectors @ self._raw[:, columns] + self._bias[columns]
        placed = basis.kernel.place(vectors)
        if self._folded is not None:
            return margins + placed @ self._folded[:, columns]
        for rows in slices(len(placed), POSTS_AT_ONCE):
            for block in basis.blocks:
                pull = basis.kernel.pull(placed[rows] @ basis.placed[block].T)
                margins[rows] += pull @ self._weights[block, columns]
        return margins

    def read(self, passages: Passages, *, outcomes: bool = True) -> Reading:
        """Score posts. A long one is as bad as the whole of it, or as its worst window."""
        margins = self.margins(passages.vectors, passages.bags, outcomes=outcomes)
        deciding = np.arange(passages.posts)
        breach = margins[:, 0]
        for row, parts in passages.long:
            worst = parts.start + breach[parts].argmax()
            doubt = min(max((CLEARLY_BAD - breach[worst]) / _FADE, 0), 1)
            by_chance = min(WINDOW_DISCOUNT * log(parts.stop - parts.start), MAX_DISCOUNT)
            breach[worst] -= doubt * by_chance
            if breach[worst] > breach[row]:
                deciding[row] = worst
        return Reading(margins[deciding], deciding)

    def worst_words(self, reading: str) -> list[str]:
        """The few words of a text that count clearly against it, worst first."""
        weights = dict(chain.from_iterable(filter(None, map(self._bad_words, reading.split()))))
        return sorted(weights, key=weights.__getitem__, reverse=True)[:_WORDS_NAMED]

    def _bad_words_in(self, chunk: str) -> tuple[tuple[str, float], ...]:
        """The words that by their spelling alone say that a rule is broken, and how strongly."""
        weight, slot = self._breach_words.item, self._basis.slots.item
        weighed = ((w, sum(map(weight, map(slot, word_codes(w))))) for w in telling(chunk))
        return tuple(pair for pair in weighed if pair[1] >= _TELLING)
