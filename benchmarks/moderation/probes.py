"""Timed jobs, each run in a fresh process. The peer's run in its own environment, without Ombud.

python probes.py JOB TEXTS.json [PRECEDENTS.csv]
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

SINGLES = 200
BATCH = 1000


def peer_scores(texts: list[str]) -> list[float]:
    from profanity_check import predict_prob

    return predict_prob(texts).tolist()


def peer_speed(texts: list[str]) -> dict[str, float]:
    from profanity_check import predict_prob

    return _speed(predict_prob, texts)


def fast_speed(texts: list[str], precedents: str) -> dict[str, float]:
    from ombud.encoders.loading import load_encoder
    from ombud.files import read_precedents
    from ombud.moderators.local import LocalModel, LocalModerator
    from ombud.policy import Policy
    from ombud.precedents.index import PrecedentIndex

    policy = Policy.load()
    index = PrecedentIndex(read_precedents(precedents, policy), load_encoder(None, "fast"))
    return _speed(LocalModerator(LocalModel.fit(index, policy), index, policy).scores, texts)


def encoder_time(texts: list[str]) -> float:
    """CPU-seconds to load the default encoder and encode the texts."""
    from ombud.encoders.loading import load_encoder

    started = time.process_time()
    encoder = load_encoder()
    for at in range(0, len(texts), BATCH):
        encoder.encode(texts[at : at + BATCH])
    return time.process_time() - started


def _speed(score: Callable[[list[str]], object], texts: list[str]) -> dict[str, float]:
    """Posts a CPU-second: all at once from a cold start, and then one at a time."""
    score(["Whatever loads on first use has now loaded."] * 50)
    distinct = len(set(texts))
    started = time.process_time()
    score(texts[:distinct])
    first_pass = time.process_time()
    if texts[distinct:]:
        score(texts[distinct:])
    all_done = time.process_time()
    for text in texts[:SINGLES]:
        score([text])
    return {
        "bulk": len(texts) / (all_done - started),
        "distinct": distinct / (first_pass - started),
        "single": len(texts[:SINGLES]) / (time.process_time() - all_done),
    }


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (peer_scores, peer_speed, fast_speed, encoder_time)}
    name, path, *more = sys.argv[1:]
    print(json.dumps(jobs[name](json.loads(Path(path).read_text()), *more)))
