"""What every environment and every player of one has in common."""

from collections.abc import Sequence
from typing import Any, ClassVar, Final, Literal, Protocol, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ombud.errors import InputError, did_you_mean
from ombud.records import MAX_NAME_CHARS

Split = Literal["train", "test"]
SPLITS: Final = ("train", "test")
MAX_NUMBER: Final = 2**64
"""Seeds and episode indexes are smaller than this, in either direction."""
OVERSIGHT_PATH: Final = "/oversight"


class EpisodeError(InputError):
    """A reset or a step was refused. Nothing changed, so the session can go on."""


class Action(BaseModel):
    """Base of what an agent sends."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    metadata: dict[str, Any] = Field(default_factory=dict)
    """Ignored. OpenEnv clients send it."""

    @classmethod
    def read(cls, fields: object) -> Self:
        """The action that a client or a model spelled out, or an EpisodeError naming the field."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))[:MAX_NAME_CHARS] or "action"
            problem = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise EpisodeError(f"The action was not understood. {field!r}: {problem}.") from None

    @property
    def label(self) -> str:
        """One word for the action, for a log line."""
        raise NotImplementedError


class Observation(BaseModel):
    """Base of what an agent sees. Nested values are plain dicts and lists, ready for JSON."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    done: bool = False
    reward: float = 0.0
    """What the last step paid. The rewards of an episode sum to its score, from 0 to 1."""
    message: str = ""
    """What happened, and what may be done next."""
    metadata: dict[str, Any] = Field(default_factory=dict)
    """`task_id` and `episode_id`; at the end also `final_score` and its parts."""


ActionT = TypeVar("ActionT", bound=Action, contravariant=True)
ObservationT = TypeVar("ObservationT", bound=Observation, covariant=True)
SeenT = TypeVar("SeenT", bound=Observation, contravariant=True)
ChosenT = TypeVar("ChosenT", bound=Action, covariant=True)


class Environment(Protocol[ActionT, ObservationT]):
    """One session. Cheap to build with no arguments; shares nothing that changes with another."""

    name: ClassVar[str]
    version: ClassVar[str]
    """Changes whenever the same seed and actions would give another episode or score."""

    @property
    def tasks(self) -> tuple[str, ...]:
        """The task ids. The first is played when a reset names none."""

    def reset(
        self,
        task_id: str | None = None,
        seed: int | None = None,
        episode_index: int | None = None,
        split: Split | None = None,
        episode_id: str | None = None,
    ) -> ObservationT:
        """Start an episode, giving up any that is under way.

        Fresh sessions that get the same calls give the same observations. With neither a seed nor
        an index, a session walks each task in one fixed order. `episode_id` is only echoed.
        """

    def step(self, action: ActionT) -> ObservationT:
        """Act. Raises EpisodeError before a reset, after the end, or if the action does not fit."""


class Player(Protocol[SeenT, ChosenT]):
    """An agent for one session. It sees each observation that asks for an action, in order."""

    def act(self, observation: SeenT) -> ChosenT: ...


def check_reset(
    tasks: Sequence[str],
    task_id: object,
    seed: object,
    episode_index: object,
    split: object,
    episode_id: object,
) -> str:
    """The task that a reset asks for. Its arguments may have come off the wire as any JSON."""
    for name, number in (("seed", seed), ("episode_index", episode_index)):
        if number is not None and (type(number) is not int or abs(number) >= MAX_NUMBER):
            raise EpisodeError(f"'{name}' must be a whole number of at most 64 bits.")
    if split is not None and split not in SPLITS:
        raise EpisodeError("'split' must be 'train' or 'test'.")
    for name, text in (("task_id", task_id), ("episode_id", episode_id)):
        if text is not None and not (
            isinstance(text, str) and len(text) <= MAX_NAME_CHARS and text.isprintable()
        ):
            raise EpisodeError(f"'{name}' must be one line of at most {MAX_NAME_CHARS} characters.")
    task = tasks[0] if task_id is None else str(task_id)
    if task not in tasks:
        raise EpisodeError(
            f"Unknown task {task!r}. The tasks are {', '.join(tasks)}.{did_you_mean(task, tasks)}"
        )
    return task
