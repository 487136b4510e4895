"""Kill `moderate` and the server at random moments, and verify that nothing is lost or repeated.

python -m benchmarks.kills [--kills 50] [--db URL_OF_AN_EMPTY_DATABASE]
"""

import argparse
import random
import signal
import tempfile

from tests.support import forum, kills
from tests.support.command import ombud


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--db", help="by default, a new SQLite file")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        db = args.db or f"{folder}/ombud.db"
        forum.trusting(db).close()
        landed = attempt = 0
        while landed < args.kills:
            attempt += 1
            name, rng = f"run{attempt}", random.Random(attempt)
            if landed % 2:
                posts, answers = kills.kill_server(db, name, rng)
                outcome = f"server killed after {posts} posts and {answers} answers"
            else:
                stored, code = kills.kill_moderate(db, folder, name, rng)
                if code != -signal.SIGKILL:
                    continue  # It finished first.
                outcome = f"moderate killed with {stored} of {kills.POSTS} posts stored"
            landed += 1
            print(f"{landed}: {outcome}; nothing lost or repeated", flush=True)
        print(ombud("check", "--db", db).err.strip())


if __name__ == "__main__":
    main()
