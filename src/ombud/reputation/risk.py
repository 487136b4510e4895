"""Risk: a worker's record, its confidence and other workers' opinions, joined by a regression."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_EDGE = 1e-4
# Keeps the weights able to follow a worker that changes.
_DRIFT = 1e-5
# Doubt is believed from the start. Assurance has to be earned, or saying 0.99 would buy a pass.
_DOUBT = 0.7


class Peer(NamedTuple):
    """Another worker's opinion of the same case."""

    agrees: bool
    risk: float
    proven: bool


@dataclass(slots=True)
class Weights:
    """An online logistic regression that keeps a variance for each weight."""

    means: list[float]
    variances: list[float]


def own_weights() -> Weights:
    """How far one worker's confidence is believed: bias, doubt, assurance."""
    return Weights([0.0, 0.0, 0.0], [0.02, 0.05, 0.05])


def shared_weights() -> Weights:
    """The weights of the remaining signals, in the order of `signals`."""
    return Weights(
        [0.8, 0.3, 0.0, 0.0, -0.4, 0.9, 0.0, 0.4],
        [0.05, 0.3, 0.5, 0.05, 0.1, 0.1, 0.1, 0.1],
    )


_OWN = 3


def logit(chance: float) -> float:
    chance = min(max(chance, _EDGE), 1 - _EDGE)
    return math.log(chance / (1 - chance))


def sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-max(odds, -30.0)))


def signals(
    record_risk: float,
    domain_gap: float,
    confidence: float | None,
    calibrated: bool,
    peers: Iterable[Peer] = (),
    reassigned: bool = False,
) -> tuple[float, ...]:
    """The log-odds to start from, then the regression's inputs."""
    record = start = logit(record_risk)
    bias = doubt = assurance = 0.0
    if confidence is not None:
        gap = logit(1 - confidence) - record
        bias, doubt, assurance = 1.0, max(gap, 0.0), min(gap, 0.0)
        start += gap if calibrated else _DOUBT * doubt
    # Sums of the peers' weights: proven for, proven against, unproven for, unproven against.
    sums = [0.0, 0.0, 0.0, 0.0]
    heard = 0.0
    for peer in peers:
        heard = 1.0
        sums[2 * (not peer.proven) + (not peer.agrees)] += max(0.0, -logit(peer.risk))
    # A calibrated confidence already knows how hard the domain is.
    domain = 0.0 if calibrated else domain_gap
    return (start, bias, doubt, assurance, domain, float(reassigned), heard, heard * start, *sums)


def predict(values: Sequence[float], own: Weights, shared: Weights) -> float:
    odds = values[0]
    for weight, value in zip(own.means + shared.means, values[1:], strict=True):
        odds += weight * value
    return sigmoid(min(max(odds, -9.0), 9.0))


def learn(values: Sequence[float], wrong: bool, own: Weights, shared: Weights) -> None:
    """One step of a diagonal Kalman filter, which needs no learning rate."""
    risk = predict(values, own, shared)
    slope = risk * (1 - risk)
    inputs = values[1:]
    spread = sum(v * x * x for v, x in zip(own.variances + shared.variances, inputs, strict=True))
    gain = 1 / (1 + slope * spread)
    for weights, part in ((own, inputs[:_OWN]), (shared, inputs[_OWN:])):
        for i, value in enumerate(part):
            if value:
                pull = weights.variances[i] * value
                weights.means[i] += pull * gain * (wrong - risk)
                weights.variances[i] += _DRIFT - pull * pull * slope * gain
