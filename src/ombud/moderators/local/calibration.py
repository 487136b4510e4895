"""From margins to chances, fitted on precedents that the model had not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ombud.precedents.encoder import Vectors

Chances = NDArray[np.float64]

_USUAL_SLOPE = 3.5
_PRIOR_STRENGTH = np.array([0.4, 0.7])
_MIN_SLOPE = 0.5
_SHARPNESSES = np.geomspace(0.5, 24, 24)
_USUAL_SHARPNESS = 6.0


def sigmoid(logits: NDArray[np.floating]) -> Chances:
    return 0.5 + 0.5 * np.tanh(0.5 * logits.astype(np.float64))


def softmax(logits: NDArray[np.floating]) -> Chances:
    shares = np.exp(logits - logits.max(axis=-1, keepdims=True, initial=-np.inf), dtype=np.float64)
    chances: Chances = shares / shares.sum(axis=-1, keepdims=True)
    return chances


class Calibration(NamedTuple):
    """Platt scaling for whether a rule is broken, and a temperature for which outcome follows."""

    slope: float = _USUAL_SLOPE
    intercept: float = 0.0
    sharpness: float = _USUAL_SHARPNESS

    @classmethod
    def fit(cls, margins: Vectors, outcomes: Sequence[int]) -> "Calibration":
        """`outcomes` has each row's column in `margins`, which is 0 for an allowed post."""
        columns = np.asarray(outcomes, np.int64)
        broken = columns > 0
        inputs = np.column_stack([margins[:, 0], np.ones(len(margins))])
        # The prior keeps a few precedents that happen to separate from claiming certainty.
        prior = np.array([_USUAL_SLOPE, 0.0])
        line = np.zeros(2)
        for _ in range(30):
            chances = sigmoid(inputs @ line)
            gradient = inputs.T @ (chances - broken) + _PRIOR_STRENGTH * (line - prior)
            curvature = (inputs.T * (chances * (1 - chances))) @ inputs + np.diag(_PRIOR_STRENGTH)
            line -= np.linalg.solve(curvature, gradient)
        if line[0] < _MIN_SLOPE:
            rate = (broken.sum() + 1) / (len(broken) + 2)
            line = np.array(
                [_MIN_SLOPE, np.log(rate / (1 - rate)) - _MIN_SLOPE * inputs[:, 0].mean()]
            )

        def loss(sharpness: float) -> float:
            shares = softmax(sharpness * margins[broken, 1:])
            right = shares[np.arange(len(shares)), columns[broken] - 1]
            return float(np.log(sharpness / _USUAL_SHARPNESS) ** 2 - np.log(right + 1e-9).sum())

        return cls(float(line[0]), float(line[1]), float(min(_SHARPNESSES, key=loss)))

    def scores(self, margins: Vectors) -> Chances:
        """The chance that each post breaks a rule."""
        return sigmoid(self.slope * margins[:, 0] + self.intercept)

    def shares(self, margins: Vectors) -> Chances:
        """The chance of each outcome, if a rule is broken."""
        return softmax(self.sharpness * margins[:, 1:])
