"""Playing many episodes, with the log lines that graders parse."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Final

from ombud.envs.contract import Player, Split
from ombud.envs.games import EnvironmentDownError, Game, MakePlayer, Session
from ombud.errors import OmbudError, WorkerUnavailableError
from ombud.llm.failures import one_line
from ombud.records import digest

TRANSCRIPT_COLUMNS: Final = (
    *("env", "env_version", "agent", "task_id", "seed", "episode_index", "split"),
    *("score", "error", "steps", "last_observation"),
)

Log = Callable[[str], None]


@dataclass
class Outcome:
    """How one episode went. One that failed scores 0."""

    task: str
    index: int
    rewards: list[float] = field(default_factory=list)
    parts: dict[str, float] = field(default_factory=dict)
    """The numbers that the environment reported at the end."""
    error: str | None = None
    transcript: dict[str, Any] = field(default_factory=dict)
    """Under `TRANSCRIPT_COLUMNS`, if the run keeps transcripts."""

    @property
    def score(self) -> float:
        return 0.0 if self.error else math.fsum(self.rewards)


@dataclass
class Run:
    """One agent on some tasks. The outcomes are the same however many are played at once."""

    game: Game
    agent: str
    make_player: MakePlayer
    tasks: Sequence[str]
    episodes: int = 1
    seed: int | None = None
    split: Split | None = None
    url: str | None = None
    parallel: int = 1
    transcripts: bool = False

    def __post_init__(self) -> None:
        self._env = self.game.make()
        self._open = self.game.sessions(self.url)
        self._hopeless: set[str] = set()
        self._stop = Event()

    def play(self, log: Log = lambda line: None) -> Generator[Outcome, None, None]:
        """Each episode in order. A task is given up when the model or the server is down."""
        size = self.game.together
        batches = [
            (task, range(first, min(first + size, self.episodes)))
            for task in self.tasks
            for first in range(0, self.episodes, size)
        ]
        if self.parallel == 1:
            for batch in batches:
                yield from self._batch(*batch, log)
            return
        with ThreadPoolExecutor(self.parallel) as pool:
            try:
                for lines, outcomes in pool.map(self._held_back, batches):
                    for line in lines:
                        log(line)
                    yield from outcomes
            finally:
                self._stop.set()

    def _held_back(self, batch: tuple[str, range]) -> tuple[list[str], list[Outcome]]:
        lines: list[str] = []
        return lines, list(self._batch(*batch, lines.append))

    def _batch(self, task: str, indexes: range, log: Log) -> Iterator[Outcome]:
        if self._given_up(task):
            return
        player = self.make_player(int(digest(task, str(self.seed), str(indexes.start))[:15], 16))
        with self._open() as session:
            for index in indexes:
                if self._given_up(task):
                    return
                outcome = Outcome(task, index)
                log(f"[START] task={task} env={self._env.name} model={self.agent}")
                try:
                    self._episode(session, player, outcome, log)
                finally:
                    log(_end_line(outcome))
                yield outcome

    def _given_up(self, task: str) -> bool:
        return task in self._hopeless or self._stop.is_set()

    def _episode(
        self, session: Session, player: Player[Any, Any], outcome: Outcome, log: Log
    ) -> None:
        options = {
            "task_id": outcome.task,
            "seed": self.seed,
            "episode_index": outcome.index,
            "split": self.split,
        }
        steps: list[dict[str, Any]] = []
        seen = action = None
        try:
            seen = session.reset(**options)
            while not seen.done and not self._stop.is_set():
                action = player.act(seen)
                before, seen = seen, session.step(action)
                outcome.rewards.append(seen.reward)
                log(_step_line(outcome, action.label, seen.done))
                if self.transcripts:
                    sent = action.model_dump(exclude_defaults=True)
                    steps.append(
                        {"observation": before.model_dump(), "action": sent, "reward": seen.reward}
                    )
                action = None
            outcome.parts = {k: v for k, v in seen.metadata.items() if type(v) is float}
        except OmbudError as error:
            if seen is None or isinstance(error, WorkerUnavailableError | EnvironmentDownError):
                self._hopeless.add(outcome.task)
            outcome.error = one_line(str(error))
            outcome.rewards.append(0.0)
            log(_step_line(outcome, action.label if action else "null", done=True))
        if self.transcripts:
            outcome.transcript = options | {
                "env": self._env.name,
                "env_version": self._env.version,
                "agent": self.agent,
                "score": outcome.score,
                "error": outcome.error,
                "steps": steps,
                "last_observation": seen and seen.model_dump(),
            }


def _step_line(outcome: Outcome, action: str, done: bool) -> str:
    return (
        f"[STEP] step={len(outcome.rewards)} action={action} reward={outcome.rewards[-1]:.2f} "
        f"done={str(done).lower()} error={outcome.error or 'null'}"
    )


def _end_line(outcome: Outcome) -> str:
    rewards = ",".join(f"{reward:.2f}" for reward in outcome.rewards)
    return (
        f"[END] success={str(outcome.score > 0).lower()} steps={len(outcome.rewards)} "
        f"score={outcome.score:.2f} rewards={rewards}"
    )
