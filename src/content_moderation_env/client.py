"""The moderation environment's client, under the name that existing agents import."""

from ombud.envs.client import ModerationClient as ContentModerationEnv

__all__ = ["ContentModerationEnv"]
