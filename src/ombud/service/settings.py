"""What can be set about a server, and the limits that cannot."""

from dataclasses import dataclass

from ombud.workflows.claims import SECOND_CHANCE

MAX_BODY_BYTES = 4 * 2**20
MAX_BATCH = 1000
MAX_PAGE = 200
MAX_WAIT_SECONDS = 60
DEFAULT_RATE = 2000
SIGN_INS_A_MINUTE = 30


@dataclass(frozen=True)
class Settings:
    second_chance: float = SECOND_CHANCE
    """The chance that a person's answer gets a second, blind review."""
    rate: float = DEFAULT_RATE
    """Requests a second for each key, or for each address without one, in each server process."""
