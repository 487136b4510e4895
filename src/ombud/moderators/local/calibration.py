"""From margins to chances, fitted on precedents that the model had not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ombud.encoders.encoder import Vectors
from ombud.reputation.logistic import Line, fit_line, sigmoid

Chances = NDArray[np.float64]

_USUAL_SLOPE = 3.5
_PRIOR_SPREAD = (1.6, 1.2)
_MIN_SLOPE = 0.5
_CREST, _BEYOND_THE_CREST, _LOWEST_BEND = 0.75, 0.4, 3.0
_SHARPNESSES = np.geomspace(0.5, 24, 24)
_USUAL_SHARPNESS = 6.0


def softmax(logits: NDArray[np.floating]) -> Chances:
    shares = np.exp(logits - logits.max(axis=-1, keepdims=True, initial=-np.inf), dtype=np.float64)
    chances: Chances = shares / shares.sum(axis=-1, keepdims=True)
    return chances


class Calibration(NamedTuple):
    """Platt scaling for whether a rule is broken, and a temperature for which outcome follows."""

    slope: float = _USUAL_SLOPE
    intercept: float = 0.0
    sharpness: float = _USUAL_SHARPNESS
    base_odds: float = 0.0
    """The log-odds of a violation among the precedents that the line was fitted on."""
    crest: float = 1e9
    """Few violations had a higher margin, so the line is believed less from here on."""

    @classmethod
    def fit(
        cls, margins: Vectors, outcomes: Sequence[int], fair: NDArray[np.bool_]
    ) -> "Calibration":
        """`outcomes` has each row's column in `margins`, which is 0 for an allowed post.

        The line is fitted on the `fair` rows alone.
        """
        columns = np.asarray(outcomes, np.int64)
        broken = columns > 0
        base_odds = float(np.log(broken[fair].sum() / (~broken[fair]).sum()))
        # The prior keeps a few precedents that happen to separate from claiming certainty.
        prior = Line(_USUAL_SLOPE, base_odds)
        line = fit_line(margins[fair, 0], broken[fair], prior, _PRIOR_SPREAD, None, _MIN_SLOPE)
        crest = float(np.quantile(margins[fair & broken, 0], _CREST))

        def loss(sharpness: float) -> float:
            shares = softmax(sharpness * margins[broken, 1:])
            right = shares[np.arange(len(shares)), columns[broken] - 1]
            return float(np.log(sharpness / _USUAL_SHARPNESS) ** 2 - np.log(right + 1e-9).sum())

        return cls(*line, float(min(_SHARPNESSES, key=loss)), base_odds, crest)

    def scores(self, margins: Vectors) -> Chances:
        """The chance that each post breaks a rule, among posts like the precedents."""
        return sigmoid(Line(self.slope, self.intercept).at(margins[:, 0]))

    def odds(self, margins: Vectors) -> Chances:
        """The log of how much likelier each margin is for a violation than for another post."""
        odds = Line(self.slope, self.intercept - self.base_odds).at(margins[:, 0])
        bend = max(self.slope * self.crest + self.intercept - self.base_odds, _LOWEST_BEND)
        return odds - (1 - _BEYOND_THE_CREST) * np.maximum(odds - bend, 0)

    def shares(self, margins: Vectors) -> Chances:
        """The chance of each outcome, if a rule is broken."""
        return softmax(self.sharpness * margins[:, 1:])
