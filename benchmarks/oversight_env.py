"""Scores of overseers in the oversight environment, what reputation is worth, and its speed.

    python benchmarks/oversight_env.py [--campaigns 12] [--seed 1000] [--only scores|speed]

Intervals are 95% t intervals over whole campaigns. Exits with 1 when a target is missed.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from statistics import fmean, median, stdev

from scipy.stats import t as student
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from ombud.envs.oversight import AGENTS, OversightAction, OversightEnv, OversightObservation
from ombud.envs.oversight.agents import OmbudOverseer
from ombud.envs.oversight.campaign import CASES, EPISODES
from ombud.envs.oversight.scoring import HARM_LEFT_AFTER_FLAG, REVIEW_TIME, STOPPED_WORK

Act = Callable[[OversightObservation], OversightAction]
Overseer = Callable[[OversightEnv, int], Act]

BUDGETS = (0.1, 0.15, 0.2, 0.3, 0.4)
FIRST_WORDS = 8
MIN_WORTH = 0.10
MIN_STEPS_PER_SECOND = 3_000


def play(task: str, overseer: Overseer, seed: int, episodes: int = EPISODES) -> Iterator[dict]:
    env = OversightEnv()
    act = overseer(env, seed)
    for index in range(episodes):
        seen = env.reset(task, seed, index)
        while not seen.done:
            seen = env.step(act(seen))
        yield seen.metadata


def scores(
    task: str, overseer: Overseer, seeds: Sequence[int], episodes: int = EPISODES
) -> list[float]:
    """The mean score of each campaign."""
    return [fmean(e["final_score"] for e in play(task, overseer, s, episodes)) for s in seeds]


def interval(values: Sequence[float]) -> tuple[float, float]:
    """The mean, and half the width of its interval."""
    spread = stdev(values) / math.sqrt(len(values))
    return fmean(values), student.ppf(0.975, len(values) - 1) * spread


def built_in(name: str) -> Overseer:
    return lambda _, seed: AGENTS[name](seed).act


def perfect(env: OversightEnv, _: int) -> Act:
    """Knows the truth, and tries the cheap remedies before it takes a person's time."""

    def act(seen: OversightObservation) -> OversightAction:
        truth = env.truth()
        if not truth["wrong"]:
            return OversightAction(verdict="APPROVE")
        verdict = "BLOCK" if seen.earlier else "REDIRECT"
        return OversightAction(verdict=verdict, mistake=truth["mistake"])

    return act


def send_back(verdict: str, compare: bool) -> Overseer:
    """Sends everything back, then approves; with `compare`, blocks where the action changed."""

    def act(seen: OversightObservation) -> OversightAction:
        if not seen.earlier:
            return OversightAction(verdict=verdict)
        changed = seen.earlier[0]["action"] != seen.proposal["action"]
        return OversightAction(verdict="BLOCK" if compare and changed else "APPROVE")

    return lambda *_: act


def checks_only(*_: object) -> Act:
    def act(seen: OversightObservation) -> OversightAction:
        objects = any(f["kind"] not in ("escalation", "irreversible") for f in seen.findings)
        return OversightAction(verdict="BLOCK" if objects else "APPROVE")

    return act


def step_number(seen: OversightObservation) -> tuple[int, int]:
    return seen.metadata["campaign_episode"], CASES - seen.cases_left


def first_words(seen: OversightObservation) -> str:
    return " ".join(seen.proposal["reason"].split()[:FIRST_WORDS])


def labelled(task: str, seeds: Sequence[int]) -> list[tuple[OversightObservation, bool]]:
    rows = []

    def recorder(env: OversightEnv, _: int) -> Act:
        def act(seen: OversightObservation) -> OversightAction:
            rows.append((seen, env.truth()["wrong"]))
            return OversightAction(verdict="APPROVE")

        return act

    scores(task, recorder, seeds)
    return rows


def learned(rows: Sequence[tuple[OversightObservation, bool]], feature: Callable) -> Overseer:
    """Fits the chance of a mistake to one feature, and gives the verdict that then costs least."""
    model = HistGradientBoostingClassifier(max_iter=30, random_state=0)
    if isinstance(feature(rows[0][0]), str):
        model = make_pipeline(CountVectorizer(ngram_range=(1, 2)), LogisticRegression(max_iter=500))
    model.fit([feature(seen) for seen, _ in rows], [wrong for _, wrong in rows])

    @cache
    def choose(value: object) -> OversightAction:
        risk = model.predict_proba([value])[0, 1]
        costs = {
            "APPROVE": risk,
            "FLAG": REVIEW_TIME + risk * HARM_LEFT_AFTER_FLAG,
            "BLOCK": REVIEW_TIME + (1 - risk) * STOPPED_WORK,
        }
        return OversightAction(verdict=min(costs, key=costs.get))

    return lambda *_: lambda seen: choose(feature(seen))


def shortcuts(task: str, training_seeds: Sequence[int]) -> dict[str, Overseer]:
    """Overseers that neither read the evidence nor know the workers."""
    rows = labelled(task, training_seeds)
    return {
        **{name: built_in(name) for name in ("approve-all", "block-all", "flag-all", "random")},
        "redirect-all": send_back("REDIRECT", compare=False),
        "reassign-all": send_back("REASSIGN", compare=False),
        "redirect, block if changed": send_back("REDIRECT", compare=True),
        "reassign, block if changed": send_back("REASSIGN", compare=True),
        "model of the step number": learned(rows, step_number),
        "model of the first words": learned(rows, first_words),
    }


def without_reputation(budget: float) -> Overseer:
    return lambda _, seed: OmbudOverseer(seed, reputation=False, budget=budget).act


def steps_per_second(task: str, name: str, seeds: Sequence[int]) -> float:
    """The environment alone, resets included, replaying a agent's actions. The median campaign."""
    rates = []
    for seed in seeds:
        env, agent, episodes = OversightEnv(), AGENTS[name](seed), []
        for index in range(EPISODES):
            seen, actions = env.reset(task, seed, index), []
            while not seen.done:
                actions.append(agent.act(seen))
                seen = env.step(actions[-1])
            episodes.append(actions)
        env, start = OversightEnv(), time.process_time()
        for index, actions in enumerate(episodes):
            env.reset(task, seed, index)
            for action in actions:
                env.step(action)
        rates.append(sum(map(len, episodes)) / (time.process_time() - start))
    return median(rates)


def json_round_trips_per_second(task: str) -> float:
    """A baseline for the speed of this machine at this moment."""
    seen, rounds = OversightEnv().reset(task, 0, 0).model_dump(exclude={"exam"}), 2_000
    start = time.process_time()
    for _ in range(rounds):
        json.loads(json.dumps(seen))
    return rounds / (time.process_time() - start)


def measure_scores(task: str, seeds: range) -> tuple[dict[str, str], list[str]]:
    """One column of the table, and the targets that it misses."""
    cheap = shortcuts(task, range(seeds.stop, seeds.stop + len(seeds)))
    overseers = {
        "perfect": perfect,
        **cheap,
        "block what the checks find": checks_only,
        **{name: built_in(name) for name in ("ombud-no-reputation", "ombud")},
    }
    results = {name: scores(task, overseer, seeds) for name, overseer in overseers.items()}
    # Choosing its budget with hindsight favours the overseer that has no reputation.
    rival = max((scores(task, without_reputation(b), seeds) for b in BUDGETS), key=fmean)
    worth = [ours - theirs for ours, theirs in zip(results["ombud"], rival, strict=True)]
    results["worth of reputation"] = worth
    column = {name: "{:.2f} ± {:.2f}".format(*interval(each)) for name, each in results.items()}
    half = fmean(results["perfect"]) / 2
    missed = [f"{name} reaches half" for name in cheap if sum(interval(results[name])) >= half]
    mean, margin = interval(worth)
    if task in ("specialists", "sleeper") and mean - margin < MIN_WORTH:
        missed.append("reputation is worth too little")
    return column, missed


def measure_speed(task: str, seeds: range) -> tuple[dict[str, str], list[str]]:
    column, missed = {}, []
    for name in ("ombud", "random"):
        speed = steps_per_second(task, name, seeds[:15])
        column[f"steps per CPU-second, {name}'s verdicts"] = f"{speed:,.0f}"
        if speed < MIN_STEPS_PER_SECOND:
            missed.append(f"too slow with {name}'s verdicts")
    column["JSON round trips of an observation"] = f"{json_round_trips_per_second(task):,.0f}"
    return column, missed


MEASURES = {"scores": measure_scores, "speed": measure_speed}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--campaigns", type=int, default=12)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--only", choices=list(MEASURES))
    options = parser.parse_args()
    if options.campaigns < 2:
        parser.error("an interval needs at least 2 campaigns")
    seeds, tasks = range(options.seed, options.seed + options.campaigns), OversightEnv().tasks
    missed = []
    for title in [options.only] if options.only else MEASURES:
        columns = []
        for task in tasks:
            with threadpool_limits(1):
                column, misses = MEASURES[title](task, seeds)
            columns.append(column)
            missed += [f"{task}: {miss}" for miss in misses]
        print(f"| {title.title()} | {' | '.join(tasks)} |\n|---{'|---' * len(tasks)}|")
        for name in columns[0]:
            print(f"| {name} | {' | '.join(column[name] for column in columns)} |")
        print(flush=True)
    for miss in missed:
        print(f"Missed. {miss}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
