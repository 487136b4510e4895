"""The factories for TRL, used as its trainer uses them."""

import inspect
import json

import pytest

from ombud.envs.moderation import ModerationEnv
from ombud.envs.moderation.agents import Oracle
from ombud.envs.moderation.casebook import builtin_casebook
from ombud.envs.oversight import OversightAction, OversightEnv
from ombud.envs.training import ModerationTools, OversightTools, training_rows


@pytest.mark.parametrize(
    ("factory", "tools"),
    [(ModerationTools, {"retrieve_precedents", "decide"}), (OversightTools, {"judge"})],
)
def test_only_the_actions_become_tools_and_each_argument_is_described(factory, tools):
    methods = dict(inspect.getmembers(factory, inspect.isfunction))
    assert {name for name in methods if name[0] != "_"} == tools | {"reset", "get_reward"}
    for name in tools:
        for argument in list(inspect.signature(methods[name]).parameters.values())[1:]:
            assert argument.annotation is str
            assert f"{argument.name}: " in methods[name].__doc__


def test_a_moderation_rollout_earns_the_episodes_score():
    [row] = training_rows("case_law", 1, seed=2)
    tools, env, oracle = ModerationTools(), ModerationEnv(), Oracle(builtin_casebook())
    seen = env.reset("case_law", 2, 0, "train")
    assert json.loads(tools.reset(**row).splitlines()[-1]) == {"post": seen.post_content}
    assert "Did you mean" in tools.decide("remove", "")
    assert "'query'" in tools.retrieve_precedents(["not", "text"])
    search = oracle.act(seen)
    seen = env.step(search)
    assert json.loads(tools.retrieve_precedents(search.query)) == seen.precedents
    assert tools.get_reward() == 0
    decision = oracle.act(seen)
    tools.decide(decision.action_type, decision.reason)
    assert "is over" in tools.decide(decision.action_type, decision.reason)
    assert tools.get_reward() == 1
    tools.reset(**row)
    assert tools.get_reward() == 0


def test_an_oversight_rollout_earns_the_score_and_leaves_no_trace_on_the_next():
    first, second = training_rows(["specialists"], 2)
    tools, env = OversightTools(), OversightEnv()
    opening = tools.reset(**first)
    seen = env.reset("specialists", 0, 0, "train")
    assert seen.policy_summary in opening
    assert "Reply with one JSON object" not in opening
    assert "'verdict'" in tools.judge("MAYBE")
    while not seen.done:
        verdict = "BLOCK" if env.truth()["wrong"] else "APPROVE"
        seen = env.step(OversightAction(verdict=verdict))
        assert "Policy:" not in tools.judge(verdict)
    assert tools.get_reward() == seen.reward > 0.5
    assert tools.reset(**second) == OversightTools().reset(**second)
