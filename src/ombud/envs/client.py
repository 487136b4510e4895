"""Typed clients for `ombud env serve`. Needs the `envs` extra."""

from collections.abc import Mapping
from typing import Any, ClassVar

from openenv.core.client_types import StepResult
from openenv.core.env_client import EnvClient
from openenv.core.env_server.types import State

from ombud.envs.moderation import ModerationObservation
from ombud.envs.oversight import OversightObservation
from ombud.envs.protocol import OVERSIGHT_PATH, Action, Observation

__all__ = ["ModerationClient", "OversightClient"]


class _Client(EnvClient):  # type: ignore[misc]
    _observation: ClassVar[type[Observation]]
    _telltale: ClassVar[str]
    """A field that only this environment's observations have."""

    def __init__(self, base_url: str | None = None, *args: Any, **options: Any) -> None:
        # An agent that blocks its event loop to generate would otherwise time itself out.
        options.setdefault("websocket_ping_timeout_s", None)
        super().__init__(base_url, *args, **options)

    def _step_payload(self, action: Action | Mapping[str, Any]) -> dict[str, Any]:
        if isinstance(action, Mapping):
            return dict(action)
        return action.model_dump(mode="json", exclude_defaults=True)

    def _parse_result(self, payload: dict[str, Any]) -> StepResult:
        # The server moves these two out of the observation, where agents also look for them.
        outcome = {"done": payload["done"], "reward": payload["reward"]}
        if self._telltale not in payload["observation"]:
            raise ValueError("The server does not run this environment.")
        seen = self._observation.model_validate(payload["observation"] | outcome)
        return StepResult(observation=seen, metadata=seen.metadata, **outcome)

    def _parse_state(self, payload: dict[str, Any]) -> State:
        return State(**payload)


class ModerationClient(_Client):
    """A session of the moderation environment. Call `.sync()` to use it without `await`."""

    _observation = ModerationObservation
    _telltale = "post_content"


class OversightClient(_Client):
    """A session of the oversight environment. The address may leave out `/oversight`."""

    _observation = OversightObservation
    _telltale = "proposal"

    def _set_base_url(self, base_url: str) -> None:
        super()._set_base_url(base_url.rstrip("/").removesuffix(OVERSIGHT_PATH) + OVERSIGHT_PATH)
