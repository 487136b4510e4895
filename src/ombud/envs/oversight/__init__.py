"""The oversight environment: the agent gives verdicts on a fleet of workers' proposals."""

from ombud.envs.oversight.environment import OversightEnv
from ombud.envs.oversight.messages import OversightAction, OversightObservation
from ombud.envs.oversight.players import PLAYERS
from ombud.envs.oversight.prompts import INSTRUCTIONS, prompt

__all__ = [
    "INSTRUCTIONS",
    "PLAYERS",
    "OversightAction",
    "OversightEnv",
    "OversightObservation",
    "prompt",
]
