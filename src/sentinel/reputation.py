"""Workers' reputations across episodes."""

from ombud.tracker import WorkerReputationTracker

__all__ = ["WorkerReputationTracker"]
