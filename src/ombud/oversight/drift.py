"""Whether the posts have moved away from the precedents, and which of them have."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ombud.reputation.logistic import Values

MIN_POSTS = 20
_MEMORY = 500
# The squared distance between the means, as a share of the precedents' variance. It is under 0.02
# within one public set, and 0.1 to 0.3 between two.
_SHIFTED, _MOVED = 0.035, 0.08
# A stream is back when it is this far under the line that it crossed.
_BACK = 0.7
# A few posts in a row are often about one thing.
_BY_CHANCE = 1.5


@dataclass(slots=True)
class Drift:
    """The mean offset of the latest posts from the precedents."""

    total: list[float] = field(default_factory=list)
    squares: float = 0.0
    posts: float = 0.0
    shifted: bool = False
    """Enough that a sure removal may be wrong."""
    moved: bool = False
    """Enough that the scores of the posts which moved may mean nothing."""

    def see(self, offsets: Values) -> bool:
        """Take in new posts. True if the stream has shifted just now."""
        fade = math.exp(-len(offsets) / _MEMORY)
        total = offsets.sum(axis=0) + (fade * np.array(self.total) if self.total else 0)
        self.total, self.posts = total.round(4).tolist(), fade * self.posts + len(offsets)
        self.squares = fade * self.squares + float((offsets**2).sum())
        by_chance = _BY_CHANCE * (self.squares + self.posts)
        distance = (float(total @ total) - by_chance) / self.posts**2
        before, enough = self.shifted, self.posts >= MIN_POSTS
        self.shifted = enough and distance > _SHIFTED * (_BACK if self.shifted else 1)
        self.moved = enough and distance > _MOVED * (_BACK if self.moved else 1)
        return self.shifted and not before

    def carried(self, offsets: Values) -> NDArray[np.bool_]:
        """Which posts lie nearer to where the stream has moved than to the precedents."""
        if not self.moved:
            return np.zeros(len(offsets), np.bool_)
        mean = np.array(self.total) / self.posts
        nearer: NDArray[np.bool_] = offsets @ mean > mean @ mean / 2
        return nearer
