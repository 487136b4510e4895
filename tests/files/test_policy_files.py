import pytest

from ombud import Policy
from tests.support.command import ombud


@pytest.mark.parametrize("name", ["1", "1.10", "007", "no", "2024-13-01", "1e3", "0x_"])
def test_a_name_that_looks_like_something_else_stays_as_typed(save, name):
    rule = f"{{id: {name}, title: {name}, text: Ads, action: escalate, categories: [{name}]}}"
    agents = "{max_escalation: 2, actions: [{id: a, destructive: yes}, {id: b, destructive: off}]}"
    policy = Policy.load(save(f"rules: [{rule}]\nagents: {agents}", "policy.yaml"))
    assert (policy.rule(name).categories, policy.agents.max_escalation) == ((name,), 2)
    assert [action.destructive for action in policy.agents.actions] == [True, False]


@pytest.mark.parametrize("name", ["posts.csv", "precedents.csv"])
def test_the_example_is_written_whole_or_not_at_all(save, name):
    mine = save("text\nMy own post\n", name)
    assert "exists already" in ombud("example", mine.parent, expect=2).err
    assert "Cannot make the folder" in ombud("example", mine, expect=2).err
    assert list(mine.parent.iterdir()) == [mine]
