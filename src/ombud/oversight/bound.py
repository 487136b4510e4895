"""The bound U on wrong decisions that nobody saw.

Each wrong decision multiplies exp(lambda W - C) by a factor of mean 1, where W counts the unseen
wrong decisions and C is the charge for audits. By Ville's inequality W <= U at all times with 95%
probability, whatever the workers do and however poor the risk score is.
"""

import math
from collections.abc import Mapping
from functools import cache, lru_cache

AUDIT_CHANCE = 0.1
SUSPECT_AUDIT_CHANCE = 0.5

_LAMBDAS = tuple(-math.log(1 - AUDIT_CHANCE) * step for step in (0.8, 0.4, 0.2, 0.1, 0.05))
_CONFIDENCE_COST = math.log(len(_LAMBDAS) / 0.05)


@cache
def _charges(chance: float) -> tuple[float, ...]:
    return tuple(-math.log((1 - (1 - chance) * math.exp(rate)) / chance) for rate in _LAMBDAS)


def bound(charged: Mapping[float, int]) -> float:
    """U, from the number of audits that are wrong or still open at each chance of being drawn."""
    return _bound(tuple(charged.items()))


@lru_cache(maxsize=64)
def _bound(charged: tuple[tuple[float, int], ...]) -> float:
    costs = [_CONFIDENCE_COST] * len(_LAMBDAS)
    for chance, count in charged:
        costs = [cost + count * each for cost, each in zip(costs, _charges(chance), strict=True)]
    return min(cost / rate for cost, rate in zip(costs, _LAMBDAS, strict=True))
