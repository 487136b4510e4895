"""Which doubtful posts are worth a review."""

import numpy as np

from ombud.oversight.stream import Spread

USUAL_LOAD = 0.14
"""Unless a catch is asked for, flags stop where reviews of all kinds reach this share of posts."""
USUAL_CATCH = 0.95
ALWAYS_PAYS = 0.2
"""A post with this chance of breaking a rule is flagged however many others are."""
# A flag pays from one chance in 20. Where violations are rarer than that it pays from just under
# their rate, since the rate is uncertain while the order of the posts is not.
_PAYS, _NEVER_PAYS, _OF_THE_RATE = 1 / 20, 1 / 60, 0.8
# So that the first few posts of a stream are not measured against each other alone.
_FEW_POSTS = 50


class Outlook:
    """The latest posts from the likeliest violation down, as the overseer would split them."""

    def __init__(self, spread: Spread, share: float, highest_removal_risk: float) -> None:
        chances, self._floors, posts = spread
        fits = np.cumsum(posts * (1 - chances - share)) <= 0
        groups = int(np.count_nonzero(fits & (1 - chances <= highest_removal_risk)))
        self._total = float(posts.sum()) or 1.0
        violations = float(posts @ chances)
        self._rate = violations / self._total
        removed = float(posts[:groups].sum()) / self._total
        # With the first n groups removed or put before a person:
        self._caught = np.concatenate([[0], np.cumsum(posts * chances)]) / (violations or 1.0)
        self._load = np.maximum(np.concatenate([[0], posts.cumsum()]) / self._total - removed, 0)

    def line(self, catch: float | None, audit_load: float) -> float:
        """The lowest chance of a violation that is flagged."""
        if catch is not None:
            return self._floor(int(np.searchsorted(self._caught, catch - 1e-9)))
        room = (USUAL_LOAD - audit_load) * max(1, _FEW_POSTS / self._total)
        enough = self._floor(int(np.searchsorted(self._caught, USUAL_CATCH)))
        pays = min(max(_OF_THE_RATE * self._rate, _NEVER_PAYS), _PAYS)
        return min(max(pays, min(enough, _PAYS), self.line_within(room)), ALWAYS_PAYS)

    def line_within(self, load: float) -> float:
        """The lowest line that puts no more than this share of the posts before a person."""
        groups = int(np.searchsorted(self._load, max(load, 0), "right")) - 1
        if groups == len(self._floors):
            return 0.0
        # A group can hold a hundredth of the posts, so the line may run through one.
        part = slice(groups, groups + 2)
        return float(np.interp(load, self._load[part], [self._floor(groups), self._floors[groups]]))

    def _floor(self, groups: int) -> float:
        groups = min(groups, len(self._floors))
        return float(self._floors[groups - 1]) if groups else 1.0
