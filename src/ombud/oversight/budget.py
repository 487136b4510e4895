"""The error budget: what has been spent, and whether one more risk fits."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ombud.oversight.bound import AUDIT_CHANCE, bound
from ombud.records import Decision, Probability, Record

DEFAULT_BUDGET = 0.05
MAX_RISK = 0.4
WINDOW = 1000
# How many decisions' worth of budget may be spent ahead.
OVERDRAFT = 20
# The guarantee audits more as a risk nears its limit: (share of the limit, chance). A wrong audit
# costs less of the bound when it was likelier to be drawn, which saves more holds than it adds.
_CLOSE_CALLS = ((0.8, 0.5), (0.4, 0.2))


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
    balance: float = 0.0
    """The budget that recent decisions earned, less the risks that took effect."""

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

    def spend(self, risk: float, share: float, again: bool) -> None:
        """Each new decision earns the share. At most a window's worth can be saved up."""
        self.balance += -risk if again else share - risk
        if not -share * OVERDRAFT <= self.balance <= share * WINDOW:
            self.balance = share * (WINDOW if self.balance > 0 else -OVERDRAFT)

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

    _cut: int
    _below: float
    """The sum of the `_cut` lowest risks."""

    def __init__(self, risks: Iterable[float] = (), from_exam: int = 0) -> None:
        self.risks = deque(risks)
        self.from_exam = from_exam
        self._sort()

    def fits(self, risk: float, share: float) -> bool:
        """Whether this risk and all lower ones sum to at most the budget of the window."""
        room = share * (len(self._sorted) + 1) - risk
        if self._total <= room:
            return True
        count, cut = bisect_right(self._sorted, risk), self._cut
        # The sum up to the cut settles most questions, so the cut ends up near the threshold.
        if count > cut and self._below <= room:
            self._below += sum(self._sorted[cut:count])
            self._cut = count
        elif count < cut and self._below > room:
            self._below -= sum(self._sorted[count:cut])
            self._cut = count
        return self._below <= room

    def add(self, risk: float, held: bool) -> None:
        # A held risk sorts just above its ties. A worker whose proposals all have one risk then
        # gets as many through as the budget pays for, and not all or none.
        value = math.nextafter(risk, 2) if held else risk
        self.risks.append(value)
        place = bisect_right(self._sorted, value)
        self._sorted.insert(place, value)
        self._total += value
        if place < self._cut:
            self._cut, self._below = self._cut + 1, self._below + value
        if len(self.risks) > WINDOW:
            place = bisect_left(self._sorted, self.risks.popleft())
            oldest = self._sorted.pop(place)
            self._total -= oldest
            if place < self._cut:
                self._cut, self._below = self._cut - 1, self._below - oldest
            self.from_exam -= self.from_exam > 0

    def start_from(self, exam_risks: Sequence[float]) -> None:
        real = list(self.risks)[self.from_exam :]
        # Evenly from the whole exam, since a file of precedents is often sorted by label.
        count = min(len(exam_risks), WINDOW - len(real))
        picked = (exam_risks[i * len(exam_risks) // count] for i in range(count))
        stand_ins = [math.nextafter(risk, 2) for risk in picked]
        self.risks = deque(stand_ins + real)
        self.from_exam = len(stand_ins)
        self._sort()

    def _sort(self) -> None:
        self._sorted = sorted(self.risks)
        self._total = math.fsum(self._sorted)
        self._cut, self._below = 0, 0.0


def over_budget(risk: float, budget: Budget, tally: Tally, window: Window) -> str | None:
    """Why this risk does not fit the budget, or None when it does."""
    if risk > MAX_RISK:
        return f"the chance of a mistake is {risk:.0%}, too high to decide without a person."
    if not budget.guarantee:
        # The window alone is not enough: a risk that drifts is often the lowest in it for long.
        affordable = risk <= budget.share or risk - tally.balance <= budget.share * OVERDRAFT
        if affordable and window.fits(risk, budget.share):
            return None
    else:
        limit = _guaranteed_limit(budget.share, tally)
        if not limit:
            return "audits have not yet shown that there is room in the error budget."
        if risk <= limit:
            return None
    return (
        f"a {risk:.0%} chance of a mistake does not fit the {budget.share * 100:g}% error budget."
    )


def audit_chance(risk: float, budget: Budget, tally: Tally) -> float:
    """The chance of auditing a trusted worker's proposal that fits the budget."""
    if budget.guarantee:
        limit = _guaranteed_limit(budget.share, tally)
        for nearness, chance in _CLOSE_CALLS:
            if risk > nearness * limit:
                return chance
    return AUDIT_CHANCE


def _guaranteed_limit(share: float, tally: Tally) -> float:
    """The highest risk that the guarantee lets through now."""
    slack = share * (tally.decisions + 1) - bound(tally.charged)
    # The guarantee rests on this line alone: there is room even if this decision is wrong.
    if slack < 1:
        return 0.0
    # The root keeps one wrong audit from swinging the limit; the line spends a large surplus.
    return share * (math.sqrt(slack / 3) if slack < 100 / 3 else slack / 10)
