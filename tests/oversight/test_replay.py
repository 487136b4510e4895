"""`ombud replay`, and what a replay may know."""

from random import Random

import pytest

from ombud.evaluation.replay import MAX_OPINIONS, Replay
from ombud.files import ReplayRow
from ombud.oversight.budget import Budget
from tests.support.command import ombud, read_csv, write_csv

RATES = {"good": 0.02, "fair": 0.08, "poor": 0.3}


def log(items=400, labels=("yes", "no")):
    random = Random(0)
    rows = []
    for item in range(items):
        truth = random.randrange(2)
        for worker, rate in RATES.items():
            label = labels[truth ^ (random.random() < rate)]
            rows.append(ReplayRow(item=f"i{item}", worker=worker, label=label, truth=labels[truth]))
    return rows


def with_other_truth(row):
    return row.model_copy(update={"truth": "no" if row.truth == "yes" else "yes"})


@pytest.fixture
def file(tmp_path):
    return write_csv(tmp_path / "log.csv", [row.model_dump() for row in log(150)])


def test_the_command_writes_a_row_for_each_row_and_keeps_nothing(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = ombud("replay", file, "--out", "out.csv")
    rows = read_csv("out.csv")
    assert list(rows[0]) == ["item", "worker", "label", "risk", "status", "reviewed", "bound"]
    assert [(r["item"], r["worker"], r["label"]) for r in rows] == [
        (r.item, r.worker, r.label) for r in log(150)
    ]
    assert {(row["status"], row["reviewed"]) for row in rows} == {
        ("held", "1"),
        ("enforced", "1"),
        ("enforced", "0"),
    }
    assert (result.out, "Replayed 450 rows" in result.err) == ("", True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log.csv", "out.csv"]


def test_the_seed_fixes_the_output_and_each_flag_changes_it(file):
    flags = ["", "--seed=1", "--delay=40", "--budget=0.001", "--guarantee", "--review-all"]
    outputs = [ombud("replay", file, *flag.split()).out for flag in flags]
    assert len(set(outputs)) == len(flags)
    assert ombud("replay", file).out == outputs[0]


def test_bad_input_is_named_and_writes_nothing(file, tmp_path):
    assert "overwrite" in ombud("replay", file, "--out", file, expect=2).err
    assert "budget" in ombud("replay", file, "--budget", "nan", expect=2).err
    with file.open("a") as stream:
        stream.write("i9,good,yes,,\n")
    error = ombud("replay", file, "--out", tmp_path / "out.csv", expect=2).err
    assert "452" in error
    assert "truth" in error
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    "options", [{}, {"delay": 25}, {"budget": Budget(share=0.1, guarantee=True)}]
)
def test_the_truth_of_unreviewed_rows_changes_nothing(options):
    rows = log()
    before = list(Replay(**options).run(rows))
    changed = [r if o.reviewed else with_other_truth(r) for r, o in zip(rows, before, strict=True)]
    assert sum(not row.reviewed for row in before) > 100
    assert list(Replay(**options).run(changed)) == before


@pytest.mark.parametrize(("delay", "first_affected"), [(0, 303), (30, 333)])
def test_a_truth_arrives_after_its_item_and_the_delay(delay, first_affected):
    rows = log(120)
    changed = [*rows[:300], with_other_truth(rows[300]), *rows[301:]]
    before, after = (Replay(review_all=True, delay=delay).run(each) for each in (rows, changed))
    differs = [a.risk != b.risk for a, b in zip(before, after, strict=True)]
    assert differs.index(True) == first_affected


def test_each_reviewed_row_counts_once_and_risk_beats_the_base_rate():
    replay = Replay(review_all=True)
    assert {row.reviewed for row in replay.run(log())} == {1}
    assert {each.totals.reviewed for each in replay.ledger.fleet.changed.values()} == {400}
    assert replay.summary.log_loss < 0.15


def test_the_bound_covers_the_unseen_errors():
    replay = Replay(Budget(share=0.2))
    assert all(replay.summary.unseen_errors <= row.bound for row in replay.run(log()))
    assert replay.summary.unseen_errors > 0


def test_labels_mean_nothing_to_the_overseer():
    plain, loaded = (Replay().run(log(100, each)) for each in (("a", "b"), ("permit", "refuse")))
    assert [row[3:] for row in plain] == [row[3:] for row in loaded]


def test_a_worker_is_not_its_own_second_opinion():
    row = ReplayRow(item="i", worker="w", label="a", truth="a")
    assert {each.risk for each in Replay().run([row] * 5)} == {next(Replay().run([row])).risk}


def test_a_huge_item_weighs_a_limited_number_of_opinions():
    def first_risk(workers):
        rows = [ReplayRow(item="i", worker=str(n), label="a", truth="a") for n in range(workers)]
        return next(Replay().run(rows)).risk

    assert first_risk(MAX_OPINIONS) > first_risk(MAX_OPINIONS + 1) == first_risk(500)
