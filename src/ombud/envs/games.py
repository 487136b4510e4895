"""What the runner needs to know about each environment: its sessions, tasks and agents."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from ombud.envs import oversight
from ombud.envs.contract import Environment, Observation, Player
from ombud.envs.moderation import Casebook, ModerationEnv
from ombud.envs.moderation.casebook import CLASSIC_TASKS, builtin_casebook
from ombud.envs.moderation.own_cases import CUSTOM
from ombud.envs.moderation.players import PLAYERS
from ombud.envs.oversight.campaign import EPISODES
from ombud.errors import MissingExtraError, OmbudError

MakePlayer = Callable[[int], Player[Any, Any]]


class Session(Protocol):
    """An environment in this process, or one behind a server."""

    def reset(self, *args: Any, **options: Any) -> Observation: ...

    def step(self, action: Any) -> Observation: ...


class EnvironmentDownError(OmbudError):
    """The server cannot be reached, or dropped the session."""


@dataclass(frozen=True)
class Game:
    make: Callable[[], Environment[Any, Observation]]
    client: str
    """The name of its class in `ombud.envs.client`, which is slow to import."""
    default_tasks: tuple[str, ...]
    players: Mapping[str, MakePlayer]
    together: int = 1
    """How many episodes in a row depend on each other, and so share a session and a player."""

    def sessions(self, url: str | None) -> Callable[[], AbstractContextManager[Session]]:
        if url is None:
            return lambda: nullcontext(self.make())
        try:
            from ombud.envs import client
        except ModuleNotFoundError as error:
            raise MissingExtraError("Playing over the network", "envs") from error
        return partial(_connected, getattr(client, self.client), url)


def moderation_game(casebook: Casebook | None = None) -> Game:
    tasks = CLASSIC_TASKS if casebook is None else tuple(casebook)
    casebook = casebook or builtin_casebook()
    return Game(
        partial(ModerationEnv, casebook),
        "ModerationClient",
        (CUSTOM,) if tasks == (CUSTOM, *CLASSIC_TASKS) else tasks,
        {name: partial(make, casebook) for name, make in PLAYERS.items()},
    )


def oversight_game() -> Game:
    env = oversight.OversightEnv
    return Game(env, "OversightClient", env().tasks, oversight.PLAYERS, EPISODES)


class _Remote:
    """Connects at its first reset, so that a dead server fails an episode like anything else."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def reset(self, **options: Any) -> Observation:
        return _answer(lambda: self._client.reset(**options))

    def step(self, action: Any) -> Observation:
        return _answer(lambda: self._client.step(action))


@contextmanager
def _connected(client_class: Any, url: str) -> Iterator[Session]:
    client = client_class(base_url=url).sync()
    try:
        yield _Remote(client)
    finally:
        client.close()


def _answer(call: Callable[[], Any]) -> Observation:
    from websockets.exceptions import WebSocketException

    try:
        seen: Observation = call().observation
    except RuntimeError as error:
        raise OmbudError(str(error)) from None
    except (OSError, WebSocketException) as error:
        raise EnvironmentDownError(str(error) or "The environment did not answer.") from None
    except (ValueError, KeyError):
        raise EnvironmentDownError("The server does not run this environment.") from None
    return seen
