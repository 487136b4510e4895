"""The closing words of `ombud moderate`, and of any run that used a language model."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ombud.cli.terminal import say
from ombud.phrases import counted

if TYPE_CHECKING:
    from ombud.llm.meter import Meter
    from ombud.records import Decision
    from ombud.workflows.workspace import Setup

_PAST = {
    "allow_content": "allowed",
    "add_warning_label": "given a warning label",
    "remove_content": "removed",
    "escalate": "escalated to a person",
}


@dataclass
class Summary:
    posts: int = 0
    held: int = 0
    enforced: Counter[str] = field(default_factory=Counter)
    expected_errors: float = 0.0
    reviews: Counter[str | None] = field(default_factory=Counter)
    """The reviews of enforced decisions, by kind. One that a person has answered is not here."""
    unreadable: int = 0
    failed: int = 0
    reviews_saved: int = 0
    on_probation: set[str] = field(default_factory=set)

    def add(self, decision: "Decision") -> None:
        self.posts += 1
        proposal = decision.proposal
        if decision.status == "held":
            self.held += 1
            self.failed += proposal.failed
            self.unreadable += decision.review is None and not proposal.worker
            if decision.explanation.startswith(f"{proposal.worker} is on probation"):
                self.on_probation.add(proposal.worker)
            return
        self.enforced[proposal.action or ""] += 1
        self.expected_errors += decision.risk
        self.reviews[decision.review] += 1
        self.reviews_saved += bool(decision.opinions)

    def as_dict(self, meter: "Meter") -> dict[str, object]:
        return {
            "posts": self.posts,
            "enforced": self.enforced.total(),
            "held": self.held,
            "expected_errors": round(self.expected_errors, 2),
            "audits": self.reviews["audit"],
            "calls": meter.calls,
            "tokens": meter.prompt_tokens + meter.completion_tokens,
        }

    def say(self, setup: "Setup", precedents: int, kept: int, out: str | None, db: str) -> None:
        if not self.posts:
            say("The file holds no posts.")
            return
        enforced = self.enforced.total()
        actions = ", ".join(
            f"{self.enforced[a]:,} {w}" for a, w in _PAST.items() if self.enforced[a]
        )
        say(f"\n{counted(self.posts, 'post')}: {enforced:,} enforced, {self.held:,} held.", "bold")
        if actions:
            say(f"Enforced: {actions}.")
        if kept:
            say(f"{kept:,} kept the decision from an earlier run; --redecide judges them again.")
        say(
            f"Expected errors among the enforced: {self.expected_errors:.1f}, or"
            f" {self.expected_errors / self.posts:.1%} of these posts. The budget is"
            f" {setup.budget.share * 100:g}%."
        )
        say_use(setup.bench.meter)
        if setup.bench.size > 1 and not setup.ask_all:
            say(f"Second opinions: {counted(self.reviews_saved, 'review')} saved.")
        for note in self._notes(setup, precedents, db):
            say(note, "yellow")
        if out and out != "-":
            say(f"Written to {out}.")
        waiting = (
            (self.held - self.unreadable, "held"),
            (self.reviews["escalation"], "escalated"),
            (self.reviews["flag"], "flagged"),
            (self.reviews["audit"], "drawn for a random audit"),
        )
        if listed := ", ".join(f"{count:,} {why}" for count, why in waiting if count):
            say(f"For a person: {listed}.")
            say(f"Next: ombud reviews export reviews.csv{db}", "bold")
        else:
            say(f"Next: ombud status{db}", "bold")

    def _notes(self, setup: "Setup", precedents: int, db: str) -> list[str]:
        notes = []
        if setup.bench.has_local and precedents < (enough := _enough_precedents()):
            notes.append(
                f"With {counted(precedents, 'precedent')}, under {enough}, the local"
                " moderator enforces no removal: it leans on weights from other communities. Add"
                " past decisions with --precedents FILE, or answer the reviews."
            )
        for worker in sorted(self.on_probation - {"local"}):
            notes.append(
                f"{worker} is on probation. An exam can end it: ombud workers exam {worker}{db}"
            )
        if self.failed:
            notes.append(f"Held after a failure: {self.failed:,}. A rerun tries them again.")
        if self.unreadable:
            notes.append(
                f"{counted(self.unreadable, 'row')} could not be read, and will not be among the"
                " reviews. Mend the file and run it again."
            )
        if setup.budget.guarantee and self.held > self.posts / 2:
            notes.append(
                "--guarantee holds the first 55 / budget decisions and holds more while audits"
                " wait. It assumes that reviewers are right."
            )
        return notes


def say_use(meter: "Meter") -> None:
    if meter.calls:
        cost = f", costing {meter.spent:.4f}" if meter.spent else ""
        say(
            f"Language models: {counted(meter.calls, 'call')}, {meter.prompt_tokens:,} prompt"
            f" and {meter.completion_tokens:,} completion tokens{cost}."
        )


def _enough_precedents() -> int:
    # Imported late, since a run with no local moderator need not load its libraries.
    from ombud.moderators.local.moderator import MIN_PRECEDENTS_TO_REMOVE

    return MIN_PRECEDENTS_TO_REMOVE
