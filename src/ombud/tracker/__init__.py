"""The episode tracker: a training loop's view of the same reputations that the overseer uses."""

from ombud.tracker.tracker import WorkerReputationTracker

__all__ = ["WorkerReputationTracker"]
