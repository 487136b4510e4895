import pytest

from ombud import InputError, Ombud
from tests.support import forum
from tests.support.command import ombud as run

BOTH = [forum.CAREFUL, forum.SECOND]


def unaudited_removal(ombud):
    decisions = ombud.moderate(forum.posts(20, "buy"))
    return next(d.case.id for d in decisions if d.status == "enforced" and not d.review)


def appeal_review(ombud):
    (review,) = [review for review in ombud.reviews() if review.kind == "appeal"]
    return review


def test_an_overturn_restores_counts_and_becomes_a_precedent(db):
    with forum.trusting(db, BOTH) as ombud:
        post = unaudited_removal(ombud)
        before = ombud.status()
        heard = ombud.appeal(post, "This was a mistake.")
        assert (heard.proposal.worker, heard.action, heard.status) == (
            forum.SECOND,
            "overturn_removal",
            "held",
        )
        assert ombud.history(post)[-1].action == "remove_content"

        ombud.answer(appeal_review(ombud).id, "overturn_removal")
        assert ombud.history(post)[-1].action == "allow_content"
        assert (ombud.worker(forum.CAREFUL).wrong, ombud.worker(forum.SECOND).wrong) == (1, 0)
        assert ombud.worker(forum.CAREFUL).status == "trusted"
        assert [each.action for each in ombud.precedents() if each.id == post] == ["allow_content"]
        after = ombud.status()
        assert (after.decisions, after.open_audits, after.wrong_audits) == (
            before.decisions,
            before.open_audits,
            0,
        )


def test_with_nobody_else_to_hear_it_an_appeal_goes_straight_to_a_person(db):
    with forum.trusting(db) as ombud:
        post = unaudited_removal(ombud)
        args = (
            "appeal",
            post,
            "--statement",
            "A mistake.",
            "--moderator",
            forum.CAREFUL,
            "--db",
            db,
        )
        row = run(*args, "--json").json()
        assert (row["status"], row["action"] or None) == ("held", None)
        assert appeal_review(ombud).case.appeal.statement == "A mistake."
        ombud.answer(appeal_review(ombud).id, "uphold_removal")
        last = ombud.history(post)[-1]
        assert (last.action, last.proposal.rule, last.reviewer) == (
            "remove_content",
            "spam",
            "reviewer",
        )


def test_a_post_has_one_appeal_and_only_a_removal_has_any(db):
    with forum.trusting(db, BOTH) as ombud:
        post = unaudited_removal(ombud)
        assert ombud.appeal(post, "Please.") == ombud.appeal(post, "Please.")
        ombud.moderate(forum.posts(1))
        for post_id, statement, words in [
            (post, "Once more.", "appealed already"),
            ("chat-0", "Please.", "was not removed"),
            ("nothing", "Please.", "No post has the id"),
            (post, " ", "needs a statement"),
        ]:
            with pytest.raises(InputError, match=words):
                ombud.appeal(post_id, statement)


def test_without_confirmation_the_post_returns_at_once_but_makes_no_precedent(db):
    with forum.trusting(db, BOTH) as ombud:
        post = unaudited_removal(ombud)
    with Ombud(db, moderators=BOTH, confirm_appeals=False) as ombud:
        assert ombud.appeal(post, "A mistake.").verdict == "FLAG"
        assert ombud.history(post)[-1].action == "allow_content"
        assert post not in [each.id for each in ombud.precedents()]
        ombud.answer(appeal_review(ombud).id, "uphold_removal")
        assert ombud.history(post)[-1].action == "remove_content"
        assert (ombud.worker(forum.CAREFUL).wrong, ombud.worker(forum.SECOND).wrong) == (0, 1)


def test_nobody_hears_the_appeal_of_their_own_removal(db):
    with forum.trusting(db) as ombud:
        ombud.moderate(forum.posts(1))
        ombud.correct("chat-0", "remove_content", reviewer="first")
        ombud.appeal("chat-0", "A mistake.")
        with pytest.raises(InputError, match="own decision"):
            ombud.answer(appeal_review(ombud).id, "uphold_removal", reviewer="first")
        ombud.answer(appeal_review(ombud).id, "overturn_removal", reviewer="other")
        assert ombud.worker("first").wrong == 1


def test_a_removal_is_no_precedent_for_its_own_appeal(tmp_path):
    with Ombud(tmp_path / "ombud.db", encoder="none") as ombud:
        ombud.add_precedents(forum.precedents(120))
        ombud.moderate([{"id": "mine", "text": "chat about the weather"}])
        ombud.correct("mine", "remove_content")
        heard = ombud.appeal("mine", "A mistake.")
        assert (heard.proposal.worker, heard.action) == ("local", "overturn_removal")
        assert "mine" not in heard.proposal.precedents
