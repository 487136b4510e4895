"""Reinforcement-learning environments for moderators and overseers."""

from ombud.envs.errors import EpisodeError

__all__ = ["EpisodeError"]
