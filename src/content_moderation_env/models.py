"""The moderation environment's records, under the names that existing agents import."""

from ombud.envs.moderation import ModerationAction as ContentModerationAction
from ombud.envs.moderation import ModerationObservation as ContentModerationObservation

__all__ = ["ContentModerationAction", "ContentModerationObservation"]
