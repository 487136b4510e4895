"""What is expected, what is bounded and what waits."""

from datetime import datetime
from typing import Literal

from ombud.records import Record
from ombud.store import ledger, reviews, state
from ombud.workflows.workspace import Workspace

# A bound above this share of the unreviewed decisions says next to nothing.
_USEFUL = 0.5


class StatusReport(Record):
    """The budget, the bound and the queue."""

    budget: float
    mode: Literal["expected", "guarantee"]
    decisions: int
    enforced: int
    """Decisions that took effect without waiting for a person."""
    unreviewed: int
    """Those of them that no person has seen."""
    expected_errors: float
    """How many of those are expected to be wrong."""
    bound: float
    """With 95% confidence, no more of them than this are wrong."""
    open_audits: int
    right_audits: int
    wrong_audits: int
    queue: dict[str, int]
    """Open reviews by kind."""
    oldest_review: datetime | None

    def budget_sentences(self) -> list[str]:
        if not self.decisions:
            return ["Nothing has been decided yet."]
        bounded, budget = self.bound / self.decisions, f"{self.budget * 100:g}%"
        lines = [
            f"Expected unseen errors: {self.expected_errors / self.decisions:.1%} of all decisions,"
            f" against a budget of {budget}."
        ]
        if self.mode == "guarantee" and bounded <= self.budget:
            lines.append(
                f"With 95% confidence, at most {budget} of all decisions are wrong and unseen."
            )
        elif not self.unreviewed:
            lines.append("Nothing has taken effect that a person has not seen.")
        elif self.bound < _USEFUL * self.unreviewed:
            lines.append(f"Audits so far bound them at {bounded:.1%}, with 95% confidence.")
        elif not self.open_audits:
            lines.append("There have been too few audits to bound them.")
        if self.open_audits:
            waiting = (
                "1 audit waits" if self.open_audits == 1 else f"{self.open_audits:,} audits wait"
            )
            lines.append(f"{waiting} to be answered; the bound counts each as wrong until then.")
        return lines


def status_of(workspace: Workspace) -> StatusReport:
    with workspace.database.read() as connection:
        tally, budget = ledger.tally(connection), state.budget(connection)
        return StatusReport(
            budget=budget.share,
            mode="guarantee" if budget.guarantee else "expected",
            decisions=tally.decisions,
            enforced=tally.enforced,
            unreviewed=tally.unreviewed,
            expected_errors=round(tally.expected_errors, 4),
            bound=round(tally.bound(), 2),
            open_audits=tally.open_audits,
            right_audits=tally.right_audits,
            wrong_audits=tally.wrong_audits,
            queue=reviews.depth(connection),
            oldest_review=reviews.oldest(connection),
        )
