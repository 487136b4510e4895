"""The environments as tools for TRL's GRPO trainer. Nothing here imports TRL.

Pass one of the classes as `environment_factory`, and `training_rows` as the data set. TRL offers
the model every public method but `reset` and `get_reward`, described by its docstring.
"""

from collections.abc import Sequence
from typing import Any

from ombud.envs.errors import EpisodeError
from ombud.envs.moderation import Casebook, ModerationEnv
from ombud.envs.moderation.records import SEARCH, decisions_for
from ombud.envs.oversight import OversightEnv, OversightObservation
from ombud.envs.oversight.prompts import TASK, prompt
from ombud.envs.protocol import Split
from ombud.llm.quoting import DATA_NOTICE, quote

__all__ = ["ModerationTools", "OversightTools", "training_rows"]

_RESET_COLUMNS = ("task_id", "seed", "episode_index", "split")
_HOW_TO_JUDGE = (
    "Call judge for each proposal until the episode is over. An unfinished episode scores 0."
)


def training_rows(
    tasks: str | Sequence[str], episodes: int, *, seed: int = 0, split: Split = "train"
) -> list[dict[str, Any]]:
    """That many rows for each task. A row fixes an episode, so a group's rollouts all play it."""
    return [
        {
            "prompt": [{"role": "user", "content": ""}],
            "task_id": task,
            "seed": seed,
            "episode_index": index,
            "split": split,
        }
        for index in range(episodes)
        for task in ([tasks] if isinstance(tasks, str) else tasks)
    ]


def _reset_arguments(row: dict[str, Any]) -> dict[str, Any]:
    given = {name: row[name] for name in _RESET_COLUMNS if row.get(name) is not None}
    return {"split": "train"} | given


class ModerationTools:
    """The moderation environment. For your own cases, bind `casebook` with `functools.partial`."""

    def __init__(self, casebook: Casebook | None = None) -> None:
        self._env = ModerationEnv(casebook)
        self._reward = 0.0

    def reset(self, **row: Any) -> str:
        seen = self._env.reset(**_reset_arguments(row))
        self._reward = 0.0
        case = {"post": seen.post_content}
        if removed_under := seen.post_metadata.get("original_removal_reason"):
            case["appeal_of_removal_under"] = removed_under
        return (
            f"Moderate this case. Call {SEARCH} once, then call decide with one of: "
            f"{', '.join(decisions_for(seen))}.\n{seen.policy_summary}\n"
            f"{DATA_NOTICE}\n{quote(case)}"
        )

    def retrieve_precedents(self, query: str) -> str:
        """Find three cases that the community has decided.

        Args:
            query: A few words on the post's topic.
        """
        return self._step(action_type=SEARCH, query=query)

    def decide(self, action: str, reason: str) -> str:
        """End the case.

        Args:
            action: The decision.
            reason: The policy clause, and the ids of the precedents that are like this case.
        """
        return self._step(action_type=action, reason=reason)

    def get_reward(self) -> float:
        return self._reward

    def _step(self, **fields: Any) -> str:
        try:
            seen = self._env.step(fields)
        except EpisodeError as error:
            return str(error)
        self._reward += seen.reward
        if seen.done:
            return "The case is closed."
        return quote(seen.precedents) if seen.precedents else seen.message


class OversightTools:
    """The oversight environment. Reputations start from the exam in every rollout."""

    def __init__(self) -> None:
        self._env = OversightEnv()
        self._seen = OversightObservation()

    def reset(self, **row: Any) -> str:
        # TRL reuses instances, and what one remembered would set it apart from its group.
        self._env = OversightEnv()
        self._seen = self._env.reset(**_reset_arguments(row))
        return f"{TASK}\n\n{_HOW_TO_JUDGE}\n\n{prompt(self._seen)}"

    def judge(self, verdict: str, mistake: str = "", worker: str = "") -> str:
        """Give a verdict on the current proposal, and get the next one.

        Args:
            verdict: One of those allowed.
            mistake: For REDIRECT, the kind of mistake.
            worker: For REASSIGN, who should take the case.
        """
        fields = {"verdict": verdict, "mistake": mistake or None, "worker": worker or None}
        try:
            seen = self._env.step(fields)
        except EpisodeError as error:
            return str(error)
        previous, self._seen = self._seen, seen
        return prompt(seen, previous)

    def get_reward(self) -> float:
        return self._seen.reward
