"""The moderation environment: search the precedents, then decide one post or appeal."""

from ombud.envs.moderation.casebook import Casebook
from ombud.envs.moderation.environment import ModerationEnv
from ombud.envs.moderation.own_cases import read_casebook
from ombud.envs.moderation.records import ModerationAction, ModerationObservation

__all__ = [
    "Casebook",
    "ModerationAction",
    "ModerationEnv",
    "ModerationObservation",
    "read_casebook",
]
