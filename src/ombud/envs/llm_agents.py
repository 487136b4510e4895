"""A language model as the agent of either environment."""

from typing import Any, Final

from pydantic import ConfigDict

from ombud.envs.moderation import ModerationAction, ModerationObservation
from ombud.envs.moderation.agents import decide, search
from ombud.envs.moderation.records import MAX_REASON_CHARS, post_and_statement
from ombud.envs.oversight import INSTRUCTIONS, OversightAction, OversightObservation, prompt
from ombud.envs.oversight.records import MAX_REASON_CHARS as MAX_VERDICT_REASON_CHARS
from ombud.llm.client import ChatClient, Message, Reply
from ombud.llm.failures import UnreadableReplyError
from ombud.llm.replies import ask, read_answer, strict_schema
from ombud.moderators.conversation import SEARCH, Conversation

# The rest is left for the clause and the precedents' ids.
_REASON_CHARS: Final = MAX_REASON_CHARS - 1_000


class LlmModerationAgent:
    """The product's LLM agent, with the environment doing its searches."""

    def __init__(self, client: ChatClient, one_call: bool = False) -> None:
        self._client = client
        self._one_call = one_call
        self._conversation: Conversation | None = None

    def act(self, observation: ModerationObservation) -> ModerationAction:
        if observation.step_count and self._conversation:
            self._conversation.show_precedents(observation.precedents)
        else:
            post, statement = post_and_statement(observation)
            details = observation.post_metadata
            self._conversation = Conversation(
                self._client,
                observation.policy_summary,
                post,
                details,
                appeal={"statement": statement} if details.get("is_appeal") else None,
                may_search=not self._one_call,
            )
            if self._one_call:
                return search(post)
        move = self._conversation.next_move()
        if move.action == SEARCH:
            return search(move.query)
        reason = move.reason[:_REASON_CHARS]
        return decide(observation, move.action, move.rule, move.precedents, reason)


class _Verdict(OversightAction):
    model_config = ConfigDict(extra="ignore")


class LlmOversightAgent:
    """Asks afresh at each step, since the observation carries all that is known."""

    def __init__(self, client: ChatClient) -> None:
        self._client = client

    def act(self, observation: OversightObservation) -> OversightAction:
        others = [name for name in observation.workers if name != observation.proposal["worker"]]
        quoted = [observation.case, observation.proposal, observation.earlier]

        def read(reply: Reply) -> OversightAction:
            answer = read_answer(reply, _Verdict, ("verdict",), quoted)
            if answer.verdict not in observation.allowed:
                allowed = ", ".join(observation.allowed)
                raise UnreadableReplyError(f"'verdict' must be one of {allowed}")
            if answer.verdict == "REASSIGN" and answer.worker and answer.worker not in others:
                raise UnreadableReplyError(f"'worker' must be one of {', '.join(others)}")
            reason = answer.reason and answer.reason[:MAX_VERDICT_REASON_CHARS]
            return answer.model_copy(update={"reason": reason})

        text: dict[str, Any] = {"type": ["string", "null"]}
        schema = strict_schema(
            reason={"type": "string"},
            verdict={"type": "string", "enum": observation.allowed},
            mistake=text,
            worker=text,
        )
        messages: list[Message] = [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": prompt(observation)},
        ]
        return ask(self._client, messages, read, schema)
