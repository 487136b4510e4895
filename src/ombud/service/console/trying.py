"""What would happen to a post. Nothing is stored."""

from fastapi import APIRouter, Response

from ombud.community.workspace import Workspace
from ombud.engine import Docket
from ombud.errors import ConflictError, InputError, OmbudError
from ombud.records import Case, Decision, checked
from ombud.service.console.nearest import nearest
from ombud.service.console.sessions import Browsing
from ombud.store import ledger, reviews
from ombud.text.forms import plain

router = APIRouter()


@router.get("/try")
def blank(visit: Browsing) -> Response:
    return visit.page("try", text="", decision=None, problem="")


@router.post("/try")
def attempt(visit: Browsing) -> Response:
    text = visit.form.get("text", "")
    try:
        if not text.strip():
            raise InputError("Write or paste a post first.")
        case = checked(Case, id="try", text=text)
        _keep_blind(visit.workspace, case)
        decision = _rehearse(visit.workspace, case)
    except OmbudError as error:
        status = 400 if isinstance(error, InputError) else 503
        return visit.page("try", status, text=text, decision=None, problem=str(error))
    found = nearest(visit, case, decision.proposal)
    return visit.page("try", text=text, decision=decision, nearest=found, problem="")


def _keep_blind(workspace: Workspace, case: Case) -> None:
    with workspace.database.read() as connection:
        claimed = reviews.claimed(connection, workspace.now())
        blind = reviews.as_records(connection, [r for r in claimed if r.kind in reviews.BLIND])
    reading = plain(case.text)
    if any(plain(review.case.text) == reading for review in blind):
        raise ConflictError(
            "That post is in a blind review. It can be tried once that is answered."
        )


def _rehearse(workspace: Workspace, case: Case) -> Decision:
    """The engine's own path, against a ledger that is read and never saved."""
    engine, docket = workspace.engine(), Docket(case, needs="proposal")
    while docket.decision is None:
        engine.propose([docket])
        with workspace.database.read() as connection:
            engine.judge([docket], ledger.read(connection))
    return docket.decision
