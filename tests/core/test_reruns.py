"""Which stored decisions a rerun keeps, and that nothing is counted twice."""

import pytest

from ombud import InputError, Ombud, Policy, Precedent
from tests.support import forum


class Counting:
    name = "counting"
    version = "1"

    def __init__(self):
        self.asked = []
        self.broken = False

    def propose(self, case):
        self.asked.append(case.id)
        if self.broken:
            raise TimeoutError("no answer")
        return forum.careful(case)


@pytest.fixture
def worker():
    return Counting()


@pytest.fixture
def ombud(db, worker):
    with forum.trusting(db, [worker]) as ombud:
        worker.asked.clear()
        yield ombud


POSTS = [*forum.posts(3), *forum.posts(1, "hmm")]


def test_a_rerun_asks_nobody_and_returns_the_same(ombud, worker):
    first = ombud.moderate(POSTS)
    assert [each.status for each in first] == ["enforced"] * 3 + ["held"]
    assert {each.policy_version for each in first} == {Policy.load().version}
    assert ombud.moderate(POSTS) == first
    assert len(worker.asked) == ombud.status().decisions == 4


def test_a_post_that_is_listed_twice_is_decided_once(ombud):
    first, second = ombud.moderate(POSTS[:1] * 2)
    assert first == second
    assert ombud.status().decisions == 1


def test_an_edited_post_is_judged_again(ombud):
    ombud.moderate([{"id": "1", "text": "chat"}])
    ombud.moderate([{"id": "1", "text": "buy now"}])
    assert [each.action for each in ombud.history("1")] == ["allow_content", "remove_content"]
    ombud.moderate([{"id": "1", "text": "chat"}])
    assert ombud.history("1")[-1].action == "allow_content"
    assert ombud.status().decisions == 2


def test_new_precedents_reopen_holds_alone_and_keep_their_review(ombud, worker):
    ombud.moderate(POSTS)
    (hold,) = [review for review in ombud.reviews() if review.kind == "hold"]
    ombud.add_precedents([Precedent(id="new", text="something else", action="allow_content")])
    worker.asked.clear()
    ombud.moderate(POSTS)
    assert worker.asked == ["hmm-0"]
    assert [review.id for review in ombud.reviews() if review.kind == "hold"] == [hold.id]
    assert ombud.status().decisions == 4


def test_a_failure_is_held_with_its_cause_and_tried_again(ombud, worker):
    worker.broken = True
    (held,) = ombud.moderate(POSTS[:1])
    assert (held.status, held.action) == ("held", None)
    assert "no answer" in held.reason
    worker.broken = False
    assert ombud.moderate(POSTS[:1])[0].status == "enforced"
    assert "hold" not in ombud.status().queue
    assert ombud.status().decisions == 1


def test_passing_the_exam_frees_what_probation_held(db):
    with Ombud(db, moderators=[forum.CAREFUL]) as ombud:
        ombud.add_precedents(forum.precedents())
        assert "probation" in ombud.moderate(POSTS[:1])[0].reason
        ombud.exam()
        assert ombud.moderate(POSTS[:1])[0].status == "enforced"


def test_redeciding_spares_people_and_escapes_no_audit(ombud, worker):
    posts = forum.posts(200)
    ombud.moderate(posts)
    ombud.correct("chat-0", "remove_content")
    audits = {review.id for review in ombud.reviews() if review.kind == "audit"}
    again = ombud.moderate(posts, redecide=True)
    assert (again[0].action, again[0].reviewer) == ("remove_content", "reviewer")
    assert worker.asked.count("chat-1") == 2
    assert audits
    assert audits <= {review.id for review in ombud.reviews()}
    for review in ombud.reviews():
        ombud.answer(review.id, "allow_content")
    assert ombud.status().open_audits == 0


def test_a_label_never_reaches_a_moderator(db):
    seen = []
    with Ombud(
        db, moderators=[lambda case: seen.append(case.metadata) or "allow_content"]
    ) as ombud:
        ombud.moderate([{"text": "hello", "label": 1, "category": "spam", "reports": 2}])
    assert seen == [{"reports": 2}]


@pytest.mark.parametrize(
    ("posts", "words"),
    [
        ("posts.csv", "moderate_file"),
        (["fine", " "], "Post 2: 'text'"),
        ([{"body": "x"}], "Post 1: 'text'"),
        (["x" * 200_001], "the limit is 200,000"),
        ([{"id": "", "text": "x"}], "'id' is empty"),
    ],
)
def test_bad_posts_are_refused_before_any_is_decided(tmp_path, posts, words):
    with forum.trusting(tmp_path / "ombud.db") as ombud:
        with pytest.raises(InputError, match=words):
            ombud.moderate(posts)
        assert ombud.status().decisions == 0
