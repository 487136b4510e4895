"""The cases that come with Ombud, and that they cannot be answered without reading."""

import json
from collections import defaultdict
from importlib.resources import files

import pytest
from threadpoolctl import threadpool_limits

from benchmarks import environments as measure
from examples import train_linear
from ombud.envs.moderation.casebook import CLASSIC_TASKS, builtin_casebook

BOOK = builtin_casebook()


def rows(name):
    text = (files("ombud.envs") / "data" / f"{name}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


def test_there_are_enough_distinct_posts_and_all_say_who_labelled_them():
    posts = [case.text for task in BOOK.values() for case in task.cases[None]]
    precedents = {p.text for task in BOOK.values() for p in task.community.index}
    assert len(set(posts)) == len(posts) >= 600
    assert len(precedents) >= 200
    assert not precedents & set(posts)
    everything = rows("cases") + rows("precedents") + rows("case_law")
    assert {row["labelled_by"] for row in everything} == {"model"}


def test_a_family_stays_in_one_split():
    splits = defaultdict(set)
    for row in rows("cases") + rows("case_law"):
        splits[row["family"]].add(row.get("split"))
    assert [family for family, found in splits.items() if len(found) > 1] == []


@pytest.mark.parametrize("task", CLASSIC_TASKS)
def test_labels_agree_with_the_policy_and_their_precedents(task):
    community = BOOK[task].community
    for case in BOOK[task].cases[None]:
        usual = community.policy.rule(case.rule).action
        on_appeal = "uphold_removal" if usual == "remove_content" else "overturn_removal"
        assert case.action == (on_appeal if case.removed_under else usual), case.text
        relevant = [community.index.get(name) for name in case.relevant]
        assert {(p.rule, p.action) for p in relevant} == {(case.rule, usual)}, case.text


def test_no_single_action_wins_the_three_episodes_of_a_default_run():
    assert len({BOOK[task].cases[None][0].action for task in CLASSIC_TASKS}) > 1


@pytest.mark.parametrize("appeals", [False, True])
def test_the_first_observation_without_the_post_does_not_give_the_answer(appeals):
    with threadpool_limits(1):
        model, commonest = measure.blind_model("hard", appeals, episodes=2_500)
    assert model <= commonest + 0.05


def test_an_appeals_argument_does_not_give_the_answer():
    with threadpool_limits(1):
        assert max(measure.statement_models(repeats=3)) <= 0.55


@pytest.mark.parametrize("task", ["medium", "hard"])
def test_no_constant_policy_scores_well(task):
    assert 0.15 < measure.best_constant(task) <= 0.35


def test_knowing_the_kind_of_post_is_not_enough_in_case_law():
    assert measure.kind_without_search(1_500) <= 0.6


def test_the_small_learner_improves_on_posts_that_it_has_not_seen():
    (_, before), (_, after) = train_linear.train(3_000, checks=1, test_episodes=96)
    assert all(after[task] > before[task] + 0.2 for task in CLASSIC_TASKS)
