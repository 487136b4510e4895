"""Signing in, and the checks that every request passes: its session and its CSRF token."""

import hmac
import secrets
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from ombud.service.console.rendering import ROOT, redirect, render, url
from ombud.service.settings import MAX_BODY_BYTES
from ombud.store import reviews
from ombud.workflows import access, claims
from ombud.workflows.workspace import Workspace

MAX_SIGN_IN_BYTES = 16_384
MAX_FORM_FIELDS = 20

_SESSION, _GUEST = "ombud_session", "ombud_guest"
_ROLES = ("reviewer", "admin")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

router = APIRouter()


class SignedOutError(Exception):
    """The request has no session of a reviewer or an admin."""


@dataclass(frozen=True)
class Visit:
    """A request from someone who is signed in. A form in it has passed the CSRF check."""

    workspace: Workspace
    name: str
    admin: bool
    csrf: str
    form: dict[str, str]
    second_chance: float

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        with self.workspace.database.read() as connection:
            waiting = sum(group.open for group in reviews.waiting(connection))
        shared = {"now": self.workspace.now(), "policy": self.workspace.policy, "waiting": waiting}
        return render(template, status, visit=self, **shared, **values)

    def settle(self) -> None:
        claims.settle_own(self.workspace, self.name, second_chance=self.second_chance)


async def signed_in(request: Request) -> Visit:
    state, token = request.app.state, _cookie(request, _SESSION)
    who = await run_in_threadpool(access.principal_for_session, state.workspace, token)
    if who is None or who.role not in _ROLES:
        raise SignedOutError
    form = {} if request.method == "GET" else await _form(request, token, MAX_BODY_BYTES)
    admin = who.role == "admin"
    visit = Visit(state.workspace, who.name, admin, _csrf(token), form, state.second_chance)
    request.state.visit = visit
    return visit


InQueue = Annotated[Visit, Depends(signed_in)]


def _away(visit: InQueue) -> Visit:
    # Whoever leaves the queue has stopped undoing, and expects to see what their answers did.
    visit.settle()
    return visit


Browsing = Annotated[Visit, Depends(_away)]


def _admin(visit: Browsing) -> Visit:
    if not visit.admin:
        raise HTTPException(403, "Only an admin can do that.")
    return visit


AsAdmin = Annotated[Visit, Depends(_admin)]


def to_sign_in(request: Request, _: Exception) -> Response:
    wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
    returns = request.method == "GET" and wanted != url("queue")
    return redirect("sign-in", then=returns and wanted, ended=int(bool(_cookie(request, _SESSION))))


@router.get("/sign-in")
def sign_in_page(request: Request, then: str = "", ended: bool = False) -> Response:
    return _sign_in_page(request, then, 200, "Your session has ended." if ended else "")


async def _guest_form(request: Request) -> dict[str, str]:
    return await _form(request, _cookie(request, _GUEST), MAX_SIGN_IN_BYTES)


@router.post("/sign-in")
def sign_in(
    request: Request, form: Annotated[dict[str, str], Depends(_guest_form)], then: str = ""
) -> Response:
    workspace, key = request.app.state.workspace, form.get("key", "").strip()
    who = access.principal_for_key(workspace, key)
    if who and who.role not in _ROLES:
        problem = f"That is a {who.role}'s key. The console takes a reviewer's or an admin's."
        return _sign_in_page(request, then, 403, problem)
    token = access.start_session(workspace, key)
    if token is None:
        return _sign_in_page(request, then, 403, "That key is not known, or has been revoked.")
    if earlier := _cookie(request, _SESSION):
        access.end_session(workspace, earlier)
    response = RedirectResponse(then if then.startswith(f"{ROOT}/") else url("queue"), 303)
    _set_cookie(request, response, _SESSION, token, int(access.SESSION_LIFE.total_seconds()))
    return response


@router.post("/sign-out")
def sign_out(request: Request, visit: Browsing) -> Response:
    claims.release_own(visit.workspace, visit.name)
    access.end_session(visit.workspace, _cookie(request, _SESSION))
    response = redirect("sign-in")
    _set_cookie(request, response, _SESSION, "", 0)
    return response


def _sign_in_page(request: Request, then: str, status: int, problem: str) -> Response:
    # Signing in has a token too, or another site could sign someone in under its own key.
    guest = _cookie(request, _GUEST) or secrets.token_urlsafe(32)
    exposed = not _is_https(request) and request.url.hostname not in _LOOPBACK
    values = {"csrf": _csrf(guest), "then": then, "problem": problem, "exposed": exposed}
    response = render("sign_in", status, visit=None, **values)
    _set_cookie(request, response, _GUEST, guest, None)
    return response


async def _form(request: Request, secret: str, most: int) -> dict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise HTTPException(413, f"The form is larger than the limit of {most:,} bytes.")
    try:
        form = dict(parse_qsl(body.decode(errors="replace"), max_num_fields=MAX_FORM_FIELDS))
    except ValueError:
        raise HTTPException(400, f"A form has at most {MAX_FORM_FIELDS} fields.") from None
    own_page = request.headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
    sent = form.pop("csrf", "").encode()
    if not (secret and own_page and hmac.compare_digest(sent, _csrf(secret).encode())):
        raise HTTPException(
            403, "That form is out of date or came from elsewhere. Reload its page and try again."
        )
    # Browsers send every line break as CRLF.
    return {name: value.replace("\r\n", "\n") for name, value in form.items()}


def _csrf(secret: str) -> str:
    # Derived from the cookie, so that every server process agrees without a shared secret.
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()


def _is_https(request: Request) -> bool:
    # Believing this header from anyone can only make a cookie stricter.
    forwarded = request.headers.get("X-Forwarded-Proto", "")
    return request.url.scheme == "https" or forwarded.startswith("https")


def _cookie_name(request: Request, name: str) -> str:
    # The prefix stops a sibling domain from planting the cookie. Browsers allow it only on HTTPS.
    return f"__Host-{name}" if _is_https(request) else name


def _cookie(request: Request, name: str) -> str:
    return request.cookies.get(_cookie_name(request, name), "")


def _set_cookie(
    request: Request, response: Response, name: str, value: str, seconds: int | None
) -> None:
    response.set_cookie(
        _cookie_name(request, name),
        value,
        max_age=seconds,
        secure=_is_https(request),
        httponly=True,
        samesite="lax",
    )
