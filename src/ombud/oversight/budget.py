"""The error budget: what has been spent, and whether one more risk fits."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ombud.oversight.bound import bound
from ombud.records import Decision, Probability, Record

DEFAULT_BUDGET = 0.05
MAX_RISK = 0.4
WINDOW = 1000
# Decisions' worth of slack at which the guarantee admits a risk equal to the budget.
_SLACK_SCALE = 10


class Budget(Record):
    """The share of all decisions that may be wrong without a person seeing them."""

    share: Probability = DEFAULT_BUDGET
    guarantee: bool = False
    """Keep the 95% bound within the share, and not only the expectation."""


@dataclass(slots=True)
class Tally:
    """The sums over all decisions and audits. Appeals stay out, since authors choose them."""

    decisions: int = 0
    enforced: int = 0
    unreviewed: int = 0
    """Enforced decisions that no person has answered."""
    expected_errors: float = 0.0
    """The sum of their risks."""
    open_audits: int = 0
    right_audits: int = 0
    wrong_audits: int = 0
    charged: dict[float, int] = field(default_factory=dict)
    """Audits that are wrong or still open, by their chance of being drawn."""

    def count(self, decision: Decision, again: bool) -> None:
        """Add a decision. With `again` it replaces a hold, which was counted already."""
        self.decisions += not again
        if decision.status == "enforced":
            self.enforced += 1
            self.unreviewed += 1
            self.expected_errors += decision.risk
        if decision.review == "audit":
            self.open_audits += 1
            self.charged[decision.review_chance] = self.charged.get(decision.review_chance, 0) + 1

    def settle(self, decision: Decision, wrong: bool) -> None:
        """A person has seen a decision. An audit that proves right is refunded."""
        if decision.status == "enforced":
            self.unreviewed -= 1
            self.expected_errors = max(0.0, self.expected_errors - decision.risk)
        if decision.review == "audit":
            self.open_audits -= 1
            self.wrong_audits += wrong
            self.right_audits += not wrong
            self.charged[decision.review_chance] -= not wrong

    def bound(self) -> float:
        """U as it is shown: there cannot be more unseen errors than unseen decisions."""
        return min(bound(self.charged), float(self.unreviewed))


class Window:
    """The risks of the latest proposals. An exam's risks stand in until there are enough."""

    def __init__(self, risks: Iterable[float] = (), from_exam: int = 0) -> None:
        self.risks = deque(risks)
        self.from_exam = from_exam
        self._sorted = sorted(self.risks)

    def fits(self, risk: float, share: float) -> bool:
        """Whether this risk and all lower ones sum to at most the budget of the window."""
        below = sum(self._sorted[: bisect_right(self._sorted, risk)])
        return below + risk <= share * (len(self._sorted) + 1)

    def add(self, risk: float, held: bool) -> None:
        # A held risk sorts just above its ties. A worker whose proposals all have one risk then
        # gets as many through as the budget pays for, and not all or none.
        value = math.nextafter(risk, 2) if held else risk
        self.risks.append(value)
        insort(self._sorted, value)
        if len(self.risks) > WINDOW:
            del self._sorted[bisect_left(self._sorted, self.risks.popleft())]
            self.from_exam = max(0, self.from_exam - 1)

    def start_from(self, exam_risks: Sequence[float]) -> None:
        real = list(self.risks)[self.from_exam :]
        stand_ins = [math.nextafter(risk, 2) for risk in exam_risks[: WINDOW - len(real)]]
        self.risks = deque(stand_ins + real)
        self.from_exam = len(stand_ins)
        self._sorted = sorted(self.risks)


def over_budget(risk: float, budget: Budget, tally: Tally, window: Window) -> str | None:
    """Why this risk does not fit the budget, or None when it does."""
    if risk > MAX_RISK:
        return f"the chance of a mistake is {risk:.0%}, too high to decide without a person."
    if not budget.guarantee:
        if window.fits(risk, budget.share):
            return None
    else:
        slack = budget.share * (tally.decisions + 1) - bound(tally.charged)
        if slack <= 0:
            return "audits have not yet shown that there is room in the error budget."
        if risk <= budget.share * slack / _SLACK_SCALE:
            return None
    return (
        f"a {risk:.0%} chance of a mistake does not fit the {budget.share * 100:g}% error budget."
    )
