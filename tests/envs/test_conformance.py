"""What every environment promises, checked on every task of each."""

import json
import subprocess
import sys

import pytest

from ombud.envs.contract import EpisodeError
from ombud.envs.games import moderation_game, oversight_game

GAMES = {"moderation": moderation_game(), "oversight": oversight_game()}
each_game = pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
each_task = pytest.mark.parametrize(
    ("game", "task"),
    [pytest.param(g, task, id=f"{n}-{task}") for n, g in GAMES.items() for task in g.make().tasks],
)


def play(game, env, task, **options):
    player = game.players["random"](0)
    seen = [env.reset(task, **options)]
    while not seen[-1].done:
        seen.append(env.step(player.act(seen[-1])))
    return seen


@each_task
def test_an_episode_is_plain_json_and_pays_its_score_at_the_end(game, task):
    *before, last = play(game, game.make(), task, seed=3, split="test", episode_id="mine")
    for seen in (*before, last):
        assert json.loads(json.dumps(vars(seen), allow_nan=False)) == vars(seen)
        assert (seen.metadata["task_id"], seen.metadata["episode_id"]) == (task, "mine")
        assert seen.message
    assert all(seen.reward == 0 and "final_score" not in seen.metadata for seen in before)
    assert 0 <= last.reward == last.metadata["final_score"] <= 1


@each_task
def test_a_seed_fixes_the_episode(game, task):
    first, again, other = (play(game, game.make(), task, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


@each_task
def test_sessions_walk_a_task_in_one_order(game, task):
    one, other = game.make(), game.make()
    walk = [one.reset(task) for _ in range(3)]
    assert walk == [other.reset(task) for _ in range(3)]
    assert walk[0] != walk[1] != walk[2]


@each_game
def test_changing_an_observation_changes_nothing_else(game):
    def wreck(value):
        if isinstance(value, dict | list):
            for item in list(value.values() if isinstance(value, dict) else value):
                wreck(item)
            value.clear()

    expected = [seen.model_dump() for seen in play(game, game.make(), None, seed=5)]
    env, player, got = game.make(), game.players["random"](0), []
    seen = env.reset(seed=5)
    while True:
        got.append(seen.model_dump())
        if seen.done:
            break
        action = player.act(seen)
        for value in vars(seen).values():
            wreck(value)
        seen = env.step(action)
    assert got == expected


@each_game
@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"task_id": "nope"}, "Unknown task 'nope'. The tasks are"),
        ({"task_id": ["easy"]}, "'task_id' must be"),
        ({"seed": "7"}, "'seed' must be a whole number"),
        ({"episode_index": 10**30}, "'episode_index' must be a whole number"),
        ({"split": "dev"}, "'split' must be"),
        ({"episode_id": "\ud800"}, "'episode_id' must be"),
    ],
)
def test_a_refused_reset_leaves_the_episode_under_way(game, options, complaint):
    env, undisturbed = game.make(), game.make()
    action = game.players["random"](0).act(env.reset(seed=1))
    undisturbed.reset(seed=1)
    with pytest.raises(EpisodeError, match=complaint):
        env.reset(**options)
    assert env.step(action) == undisturbed.step(action)


@each_game
def test_steps_outside_an_episode_are_refused(game):
    env = game.make()
    action = game.players["random"](0).act(game.make().reset())
    with pytest.raises(EpisodeError, match="Call reset first"):
        env.step(action)
    play(game, env, None)
    with pytest.raises(EpisodeError, match="episode is over"):
        env.step(action)
    assert not env.reset().done


def test_the_cores_are_the_same_in_any_process_and_import_no_server_or_model():
    script = """
import hashlib, sys
from ombud.envs.games import moderation_game, oversight_game
played = hashlib.sha256()
for game, agent in ((moderation_game(), "nearest"), (oversight_game(), "random")):
    env, player = game.make(), game.players[agent](0)
    for task in env.tasks:
        seen = env.reset(task, 9)
        while not seen.done:
            seen = env.step(player.act(seen))
            played.update(seen.model_dump_json().encode())
assert not {"openenv", "onnxruntime", "huggingface_hub", "openai"} & set(sys.modules)
print(played.hexdigest())
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env={"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
