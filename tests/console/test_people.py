"""Second reviews, disputes and appeals: how people come to have reputations."""

import pytest

from ombud.access import keys
from ombud.errors import ConflictError, NotFoundError
from ombud.records import ALLOW, OVERTURN, REMOVE, UPHOLD, Answer
from ombud.reviews import claims
from tests.support.console import ALLOWED, REMOVED
from tests.support.forum import CAREFUL


def record(community, name):
    profile = community.ombud.worker(name)
    return profile.reviewed, profile.wrong


def disputed(community):
    community.hold(1)
    community.answer("ana", ALLOWED, second_chance=1)
    community.answer("ben", REMOVED)


def test_a_second_review_is_blind_and_never_ones_own(community):
    community.hold(1)
    community.answer("ana", ALLOWED, second_chance=1)
    assert claims.claim(community.workspace, "ana", admin=True) is None
    second = claims.claim(community.workspace, "ben")
    assert (second.kind, second.decision) == ("second", None)
    with pytest.raises(ConflictError, match="own decision"):
        claims.claim(community.workspace, "ana", review_id=second.id)
    community.answer("ben", ALLOWED, second_chance=1)
    assert [record(community, name) for name in ("ana", "ben", CAREFUL)] == [(1, 0)] * 3
    assert community.ombud.reviews() == []


def test_an_admin_overrules_the_first_answer(community):
    disputed(community)
    assert community.ombud.history("hmm-0")[-1].action == ALLOW
    assert claims.claim(community.workspace, "cy") is None
    with pytest.raises(ConflictError, match="admin"):
        claims.answer_soon(community.workspace, 3, "cy", REMOVED)
    decision = community.answer("dee", REMOVED, admin=True, second_chance=1)
    assert (decision.action, decision.reviewer) == (REMOVE, "dee")
    assert (record(community, "ana"), record(community, "ben")) == ((1, 1), (1, 0))
    assert community.ombud.worker(CAREFUL).reviewed == 1
    assert [p.action for p in community.ombud.precedents() if "hmm" in p.text] == [REMOVE]
    assert community.ombud.reviews() == []


def test_an_admin_confirms_the_first_answer(forum):
    disputed(forum)
    assert forum.answer("dee", ALLOWED, admin=True).reviewer == "ana"
    assert (record(forum, "ana"), record(forum, "ben")) == ((1, 0), (1, 1))


def test_nobody_gains_by_ruling_on_their_own_dispute(forum):
    disputed(forum)
    assert claims.claim(forum.workspace, "ana", admin=True) is None
    assert forum.answer("ben", REMOVED, admin=True).action == REMOVE
    for name in ("ana", "ben"):
        with pytest.raises(NotFoundError):
            forum.ombud.worker(name)


def test_someone_who_works_alone_gets_no_second_reviews(forum):
    forum.hold(2)
    keys.create_key(forum.workspace, "ana", "admin")
    forum.answer("ana", ALLOWED, second_chance=1)
    assert forum.ombud.status().queue == {"hold": 1}
    keys.create_key(forum.workspace, "ben", "reviewer")
    forum.answer("ana", ALLOWED, second_chance=1)
    assert forum.ombud.status().queue == {"second": 1}


def test_nobody_hears_the_appeal_of_their_own_removal(community):
    community.hold(1)
    community.answer("ana", REMOVED, second_chance=1)
    community.ombud.appeal("hmm-0", "This was a mistake.")
    assert claims.claim(community.workspace, "ana", admin=True) is None
    community.answer("ben", Answer(action=OVERTURN), kind="appeal")
    assert community.ombud.history("hmm-0")[-1].action == ALLOW
    assert record(community, "ana") == (1, 1)
    assert community.ombud.reviews() == []


def test_nor_of_a_removal_that_they_confirmed_after_the_appeal_came(forum):
    forum.post("advert", "buy now", audited=True)
    forum.ombud.appeal("advert", "Please.")
    forum.answer("ana", REMOVED, kind="audit")
    assert claims.claim(forum.workspace, "ana") is None
    assert forum.answer("ben", Answer(action=UPHOLD)).action == UPHOLD


def test_a_suspended_person_claims_and_answers_nothing(forum):
    forum.hold(2)
    forum.answer("ana", ALLOWED, second_chance=1)
    forum.answer("ben", ALLOWED, kind="second")
    review = claims.claim(forum.workspace, "ana")
    forum.ombud.suspend("ana")
    with pytest.raises(ConflictError, match="suspended"):
        claims.answer(forum.workspace, review.id, "ana", ALLOWED)
    assert claims.claim(forum.workspace, "ana") is None
    forum.ombud.reinstate("ana")
    assert claims.claim(forum.workspace, "ana").id == review.id
