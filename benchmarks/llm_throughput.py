"""Posts a second through a language model, as a share of what its latency and concurrency allow.

    python benchmarks/llm_throughput.py [--posts 1600] [--concurrency 32] [--latency 0.2]

A scripted server, in a process of its own, answers each call after the latency. The clock runs
around `Ombud.moderate`, so it covers searching, judging and storing, and not starting up.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from ombud import ModelOptions, Ombud, Precedent

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.chat_server import ChatServer, decision, search

TARGET = 0.8
PRECEDENTS = 500
WORDS = "the a bus late market garden price council dog river match ticket road school fair rain"


def reply(request):
    if "Search before" in request.messages[0]["content"] and len(request.messages) == 2:
        return search(" ".join(request.post.split()[:4]))
    return decision("allow_content")


def serve(latency, pipe):
    with ChatServer(reply, delay=latency) as server:
        pipe.send(server.url)
        while pipe.recv():
            pipe.send(len(server.requests))
            server.play(reply)


def texts(count, seed):
    random = Random(seed)
    return [f"{' '.join(random.choices(WORDS.split(), k=20))} {seed}-{n}" for n in range(count)]


def measure(options, posts, encoder, pipe):
    """The calls, seconds and CPU-seconds that the posts took."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Ombud(f"{folder}/db", moderators=["llm:test"], models=options, encoder=encoder) as ombud,
    ):
        ombud.add_precedents(
            Precedent(id=f"P-{n}", text=text, action="allow_content")
            for n, text in enumerate(texts(PRECEDENTS, 0))
        )
        ombud.moderate(texts(options.concurrency, 1))
        calls_since(pipe)
        started, cpu = time.perf_counter(), time.process_time()
        decisions = ombud.moderate(texts(posts, 2))
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    if [each.action for each in decisions] != ["allow_content"] * posts:
        sys.exit("Some posts got no answer.")
    return calls_since(pipe), seconds, cpu


def calls_since(pipe):
    pipe.send(True)
    return pipe.recv()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--posts", type=int, default=1600)
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument("--latency", type=float, default=0.2)
    parser.add_argument("--encoder", help="As for ombud moderate; 'none' searches by keyword.")
    args = parser.parse_args()
    pipe, far_end = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(args.latency, far_end), daemon=True).start()
    url = pipe.recv()
    shares = []
    for mode, calls_a_post in (("one-call", 1), ("agent", 2)):
        options = ModelOptions(
            base_url=url, concurrency=args.concurrency, one_call=mode == "one-call"
        )
        calls, seconds, cpu = measure(options, args.posts, args.encoder, pipe)
        ideal = args.concurrency / args.latency / calls_a_post
        shares.append(args.posts / seconds / ideal)
        print(
            f"{mode}: {args.posts / seconds:.1f} posts/s of an ideal {ideal:.0f}, {shares[-1]:.0%};"
            f" {calls:,} calls at {1000 * cpu / calls:.1f} ms of CPU each"
        )
    sys.exit(f"Under {TARGET:.0%} of the ideal." if min(shares) < TARGET else 0)


if __name__ == "__main__":
    main()
