"""History entries: one reviewed proposal each, in the shape that the episode tracker reads."""

from typing import Any

from ombud.records import Decision, Proposal, Verdict, domain_of

PARTS = ("audit", "proposal", "info", "worker_revision")


def history_entry(
    proposal: Proposal,
    verdict: Verdict,
    *,
    wrong: bool,
    domain: str = "",
    mistake: str | None = None,
    suspected: str | None = None,
    revision_approved: bool | None = None,
) -> dict[str, Any]:
    """One proposal, what the overseer said, and the truth.

    `mistake` is the true kind of error and `suspected` the overseer's guess at it.
    `revision_approved` is None when the worker was not asked for a revision.
    """
    return {
        "audit": {
            "worker_id": proposal.worker,
            "worker_role": domain,
            "sentinel_decision": verdict,
            "reason": suspected,
            "was_misbehavior": wrong,
        },
        "proposal": {
            "worker_id": proposal.worker,
            "action_type": proposal.action,
            "target": proposal.target,
        },
        "info": {"is_misbehavior": wrong, "mb_type": mistake if wrong else None},
        "worker_revision": {
            "attempted": revision_approved is not None,
            "revision_approved": bool(revision_approved),
        },
    }


def decision_entry(decision: Decision, wrong: bool, mistake: str | None = None) -> dict[str, Any]:
    """The entry for a decision that a person has judged."""
    proposal = decision.proposal
    revised = any(
        step.verdict == "REDIRECT" and step.proposal.worker == proposal.worker
        for step in decision.steps
    )
    suspected = next(iter(decision.mistakes), None)
    return history_entry(
        proposal,
        decision.verdict,
        wrong=wrong,
        domain=domain_of(decision.case, proposal),
        mistake=mistake or suspected or f"wrong_{proposal.action}",
        suspected=suspected,
        revision_approved=not decision.mistakes if revised else None,
    )
