"""The moderator that learns from a community's precedents, on the community's own machine."""

from ombud.moderators.local.model import LocalModel
from ombud.moderators.local.moderator import LocalModerator

__all__ = ["LocalModel", "LocalModerator"]
