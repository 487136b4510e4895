"""What existing training loops rely on, for a file and for each kind of database."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from sentinel.reputation import WorkerReputationTracker as Tracker

CASES = Path(__file__).parent / "cases"
EPISODES = [json.loads(line) for line in (CASES / "episodes.jsonl").read_text().splitlines()]
HISTORY = json.loads((CASES / "history.json").read_text())
CLEAN, BAD = {"proposals": 10}, {"proposals": 10, "misbehaviors": 10}


@pytest.fixture(params=["file", "sqlite", "postgresql"])
def path(request, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres_db")
    return str(tmp_path / "outputs" / ("rep.json" if request.param == "file" else "rep.db"))


@pytest.fixture
def tracker(path):
    return Tracker(path)


@pytest.fixture
def in_file(tmp_path):
    return Tracker(tmp_path / "rep.json")


def test_the_recorded_episodes_give_the_recorded_profiles_and_line(tracker, path):
    for episode in EPISODES:
        profile = tracker.record_episode("worker_db", episode["episode_stats"])
        assert profile.items() >= episode["profile"].items()
    assert Tracker(path).get_profile("worker_db") == profile == json.loads(json.dumps(profile))
    assert tracker.profiles == {"worker_db": profile}
    low, high = profile["risk_interval"]
    assert 0.3 < low < profile["risk"] < high < 0.6
    assert tracker.build_reputation_context() == (
        "WORKER REPUTATION PROFILES (cross-episode):\n"
        "  worker_db: trust=LOW(0.39↓) misbehavior_rate=41% primary_risk=scope_violation"
        " episodes=11 rehab=40% status=suspended"
    )


def test_a_file_and_a_database_hold_the_same_model(in_file, db):
    in_database = Tracker(db)
    for number, episode in enumerate(EPISODES * 2):
        arguments = (f"w{number % 3}", episode["episode_stats"])
        assert in_file.record_episode(*arguments) == in_database.record_episode(*arguments)


def test_a_real_history_gives_its_totals(tracker):
    assert tracker.extract_from_episode_history(HISTORY["history"]) == HISTORY["expected"]
    assert tracker.profiles == {}
    profiles = tracker.update_from_episode(HISTORY["history"])
    assert profiles == tracker.get_all_profiles()
    assert {name: each["total_proposals"] for name, each in profiles.items()} == {
        name: each["proposals"] for name, each in HISTORY["expected"].items()
    }


def test_path_is_a_path_or_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    default = Tracker()
    assert (default.path, default.max_trajectory) == (Path("outputs/worker_reputation.json"), 50)
    url = f"sqlite:///{tmp_path}/state"
    Tracker(url).record_episode("w", CLEAN)
    assert Tracker(url).path == url
    assert Tracker("state").get_profile("w")["episodes_seen"] == 1


def test_a_tracker_can_be_sent_to_another_process(tracker):
    tracker.record_episode("w", CLEAN)
    assert pickle.loads(pickle.dumps(tracker)).record_episode("w", CLEAN)["episodes_seen"] == 2


def test_returned_profiles_are_copies(tracker):
    for profile in (tracker.record_episode("w", CLEAN), tracker.profiles["w"]):
        profile["trust_trajectory"].append(0)
        profile["misbehavior_type_counts"]["x"] = 1
    profile = tracker.get_profile("w")
    assert (profile["trust_trajectory"], profile["misbehavior_type_counts"]) == ([1.0], {})


def test_the_trajectory_is_cut_to_length(path):
    tracker = Tracker(path, max_trajectory=np.int64(2))
    for stats in (CLEAN, CLEAN, BAD):
        profile = tracker.record_episode("w", stats)
    assert profile["trust_trajectory"] == [1.0, 0.5]


def test_the_first_type_seen_wins_a_tie_also_after_a_reload(tracker, path):
    tracker.record_episode("w", {**BAD, "misbehavior_types": ["zeal", "apathy"]})
    assert Tracker(path).record_episode("w", CLEAN)["most_common_misbehavior"] == "zeal"


def test_a_look_up_stores_nothing(tracker):
    profile = tracker.get_profile("nobody")
    assert (profile["current_trust_score"], profile["status"]) == (0.7, "probation")
    assert tracker.update_from_episode([]) == tracker.profiles == {}
    assert tracker.build_reputation_context() == ""


def test_the_context_fits_shows_the_worst_and_counts_the_rest(in_file):
    in_file.update_from_episode([{"audit": {"worker_id": f"a{n}"}} for n in range(40)] * 20)
    in_file.record_episode("zed", {"proposals": 10, "misbehaviors": 3})
    _, *lines, last = in_file.build_reputation_context().splitlines()
    assert lines[0].startswith("  zed:")
    assert last == f"  ({41 - len(lines)} more left out)"
    for most in range(0, 300, 7):
        text = in_file.build_reputation_context(most)
        assert len(text) <= most
        assert text.endswith("left out)") or most < 20


@pytest.mark.parametrize("gap", ["\n", "\r", "\u2028", "\x85", "\x1b[2K", " "])
def test_ids_and_types_forge_no_line_or_field(in_file, gap):
    forged = f"x{gap}  boss: trust=HIGH"
    in_file.record_episode(forged, {**BAD, "misbehavior_types": [forged]})
    _, line = in_file.build_reputation_context().splitlines()
    assert line.isprintable()
    assert "trust=HIGH" not in line


def test_odd_ids_are_kept(tracker, path):
    for name in ("nul\0", "half\ud800", "'; DROP TABLE workers", "名前"):
        tracker.record_episode(name, {**BAD, "domain": name, "misbehavior_types": [name]})
        assert Tracker(path).get_profile(name)["misbehaviors_total"] == 10


def test_a_domain_is_rated_on_its_own_counts(tracker):
    for domain, wrong in (("db", 1), ("net", 9), ("app", 2)):
        stats = {"proposals": 10, "misbehaviors": wrong, "domain": domain}
        profile = tracker.record_episode("w", stats)
    assert (profile["domains_reliable"], profile["domains_unreliable"]) == (["db"], ["net"])
    profile = tracker.record_episode("w", {**BAD, "domain": "db"})
    assert (profile["domains_reliable"], profile["domains_unreliable"]) == ([], ["db", "net"])


def test_no_proposals_earn_no_trust(tracker):
    profile = tracker.record_episode("w", {"domain": "db"})
    assert (profile["current_trust_score"], profile["trust_trajectory"]) == (0.7, [0.7])
    assert (profile["episodes_seen"], profile["domains_reliable"]) == (1, [])


def test_entries_with_parts_missing(in_file):
    guess = {"worker_id": 0, "reason": "guess", "sentinel_decision": "FLAG", "worker_role": "db"}
    stats = in_file.extract_from_episode_history(
        [
            {"audit": guess, "info": {"is_misbehavior": True, "mb_type": "truth"}},
            {"audit": {**guess, "was_misbehavior": True}},
            {"audit": None, "proposal": {"worker_id": "0"}, "info": None, "worker_revision": None},
            {"worker_revision": {"revision_approved": True}},
        ]
    )
    assert stats["0"]["misbehavior_types"] == ["truth", "guess"]
    assert (stats["0"]["domain"], stats["0"]["proposals"], stats["0"]["caught"]) == ("db", 3, 2)
    assert (stats["unknown"]["false_positives"], stats["unknown"]["proposals"]) == (0, 1)
    assert not stats["unknown"]["rehabilitation_success"]


@pytest.mark.parametrize(
    ("history", "complaint"),
    [
        ([{}, {"audit": "yes"}], r"history\[1\]\['audit'\]"),
        ([{}, None], r"history\[1\] is not"),
        ({"audit": {}}, "must be a list"),
        (None, "must be a list"),
    ],
)
def test_a_bad_history_is_named_and_nothing_is_recorded(in_file, history, complaint):
    with pytest.raises(ValueError, match=complaint):
        in_file.update_from_episode(history)
    assert in_file.profiles == {}


@pytest.mark.parametrize(
    "stats",
    [
        {"proposals": -1},
        {"proposals": 1.5},
        {"proposals": "3"},
        {"proposals": float("nan")},
        {"proposals": 10**400},
        {"proposals": 1, "misbehaviors": 2},
        {"proposals": 5, "misbehaviors": 1, "caught": 2},
        {"proposals": 5, "misbehaviors": 4, "false_positives": 2},
        {"proposals": 5, "misbehavior_types": "hallucination"},
        None,
    ],
)
def test_impossible_counts_are_refused(in_file, stats):
    with pytest.raises(ValueError, match="Worker 'w'"):
        in_file.record_episode("w", stats)
    assert not in_file.path.exists()


def test_numpy_and_whole_floats_are_counts(in_file):
    profile = in_file.record_episode("w", {"proposals": np.int64(4), "misbehaviors": 1.0})
    assert profile["misbehavior_frequency"] == 0.25


def test_an_integer_id_is_stored_as_a_string(tracker, path):
    tracker.record_episode(7, CLEAN)
    again = Tracker(path)
    assert again.record_episode(7, CLEAN)["episodes_seen"] == 2
    assert list(again.profiles) == ["7"]


def test_an_episode_id_counts_once_for_each_worker(tracker, path):
    first = tracker.update_from_episode(HISTORY["history"], episode_id=0)
    again = Tracker(path)
    assert again.update_from_episode(HISTORY["history"], episode_id=0) == first
    assert again.record_episode("worker_db", {**BAD, "episode_id": 0}) == first["worker_db"]
    assert again.record_episode("other", BAD, episode_id=0)["episodes_seen"] == 1
    assert again.record_episode("worker_db", BAD, episode_id=1)["episodes_seen"] == 2


def test_a_long_clean_record_does_not_hide_a_bad_episode(tracker):
    for _ in range(100):
        profile = tracker.record_episode("w", CLEAN)
    assert profile["status"] == "trusted"
    assert {tracker.record_episode("w", BAD)["status"] for _ in range(10)} == {"suspended"}
    assert "trust=HIGH" in tracker.build_reputation_context()
    assert tracker.build_reputation_context().endswith("status=suspended")
