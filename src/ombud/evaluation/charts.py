"""Where the marks of the report's plots go. The template draws them as SVG."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from ombud.evaluation.results import Evaluation


@dataclass(frozen=True)
class Axis:
    """Maps shares from zero to `most` onto pixels."""

    most: float
    step: float
    start: float
    end: float

    def __call__(self, share: float) -> float:
        return round(self.start + (self.end - self.start) * share / self.most, 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        shares = (step * self.step for step in range(round(self.most / self.step) + 1))
        return [(self(share), f"{share * 100:.3g}%") for share in shares]


class Plot:
    """A frame whose x runs from 0 to 100%, and whose y is tall enough for `highest`."""

    width, height = 480, 330

    def __init__(self, highest: float = 1.0) -> None:
        step = next(s for s in (0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2) if highest <= 5 * s)
        self.x = Axis(1.0, 0.2, 58, self.width - 18)
        self.y = Axis(step * max(1, math.ceil(highest / step - 1e-9)), step, self.height - 46, 12)

    def line(self, records: Iterable[object], across: str, up: str, from_zero: bool = False) -> str:
        """A polyline's points, from two fields of each record."""
        points = [(0.0, 0.0)] * from_zero + list(map(attrgetter(across, up), records))
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in points)


def curve_plot(evaluation: Evaluation) -> Plot:
    ends = [point for card in evaluation.moderators for point in card.curve[-1:]]
    highest = max((max(point.let_through, point.expected) for point in ends), default=0)
    return Plot(min(1.0, max(highest, 1.15 * evaluation.budget.share)))
