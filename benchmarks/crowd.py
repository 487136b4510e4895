"""Log loss of the overseer's risk on crowd-labelling logs, beside the lifetime trust score.

    python benchmarks/crowd.py FOLDER

FOLDER holds CSV files with the columns item, worker, label and truth. Every row is reviewed, and
both scores are taken before the row's item is revealed.
"""

import argparse
import sys
from itertools import groupby
from pathlib import Path

from ombud.evaluation.replay import Replay, log_loss
from ombud.files import read_replay

MOST = 0.6


def measure(path: Path) -> tuple[int, float, float]:
    """The rows, the overseer's log loss and the lifetime score's."""
    replay = Replay(review_all=True)
    lifetime = 0.0
    for _, together in groupby(read_replay(path), lambda row: row.item):
        rows = list(together)
        for row in rows:
            trust = replay.ledger.fleet[row.worker].totals.trust
            lifetime += log_loss(1 - trust, row.label != row.truth)
        list(replay.item(rows))
    summary = replay.summary
    return summary.rows, summary.log_loss, lifetime / summary.rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("*.csv"))
    if not paths:
        parser.error("the folder has no CSV files")
    print(f"{'set':12}{'rows':>8}{'overseer':>10}{'lifetime':>10}{'ratio':>7}")
    met = True
    for path in paths:
        rows, ours, lifetime = measure(path)
        met &= ours <= MOST * lifetime
        print(f"{path.stem:12}{rows:8,}{ours:10.4f}{lifetime:10.4f}{ours / lifetime:7.2f}")
    print(f"At most {MOST} of the lifetime score's on every set: {'yes' if met else 'NO'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
