"""Defaults and limits of serving and playing, apart so that `--help` imports nothing slow."""

from typing import Final

SESSIONS: Final = 256
IDLE_SECONDS: Final = 900.0
MAX_MESSAGE_BYTES: Final = 16 * 2**20
MAX_EPISODES: Final = 100_000
MAX_PARALLEL: Final = 256
