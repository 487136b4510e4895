from examples import incident
from ombud import Ombud
from tests.support import forum, kills


def lived_in(db):
    """A database that has seen every kind of decision and answer."""
    with forum.trusting(db, [forum.CAREFUL, forum.SECOND]) as community:
        posts = [*kills.mixed_posts("a", 120), {"id": "odd", "text": "a\0b \uffff"}]
        decisions = community.moderate(posts)
        community.moderate(posts[:40], redecide=True)
        for number, review in enumerate(community.reviews()[:4]):
            community.answer(review.id, "remove_content" if number else "allow_content")
        removed = [
            d.case.id for d in decisions[40:] if d.action == "remove_content" and not d.review
        ]
        community.appeal(removed[0], "A mistake.")
        community.answer(community.reviews()[0].id, "overturn_removal")
        community.appeal(removed[1], "Please.")
        community.suspend(forum.SECOND)
    with Ombud(db, policy=incident.POLICY) as team:
        sent_back = team.gate("worker_db", "restart", "orders-db", role="database")
        team.gate(
            "worker_db",
            "restart",
            "orders-db",
            role="database",
            evidence=["Slow."],
            case_id=sent_back.case.id,
        )
