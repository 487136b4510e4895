"""The bound U on wrong decisions that nobody saw.

Each wrong decision multiplies exp(sum of lambda - C) by a factor of mean 1, where the sum is over
the unseen wrong decisions and C is the charge for audits. By Ville's inequality their number is at
most U at all times with 95% probability, whatever the workers do and however poor the risk is. A
decision with a smaller chance of an audit needs a smaller lambda, so U divides by the smallest.
"""

import math
from collections.abc import Mapping
from functools import cache, lru_cache

AUDIT_CHANCE = 0.1
SUSPECT_AUDIT_CHANCE = 0.5

_STEPS = (0.8, 0.4, 0.2, 0.1, 0.05)
_CONFIDENCE_COST = math.log(len(_STEPS) / 0.05)


def _lambdas(chance: float) -> list[float]:
    return [-math.log(1 - min(chance, AUDIT_CHANCE)) * step for step in _STEPS]


@cache
def _charges(chance: float) -> tuple[float, ...]:
    return tuple(-math.log((1 - (1 - chance) * math.exp(r)) / chance) for r in _lambdas(chance))


def bound(charged: Mapping[float, int], least_chance: float = AUDIT_CHANCE) -> float:
    """U, from the number of audits that are wrong or unanswered at each chance of being drawn."""
    return _bound(tuple(charged.items()), least_chance)


@lru_cache(maxsize=64)
def _bound(charged: tuple[tuple[float, int], ...], least_chance: float) -> float:
    costs = [_CONFIDENCE_COST] * len(_STEPS)
    for chance, count in charged:
        costs = [cost + count * each for cost, each in zip(costs, _charges(chance), strict=True)]
    return min(cost / rate for cost, rate in zip(costs, _lambdas(least_chance), strict=True))
