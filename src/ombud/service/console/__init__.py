"""The review console: pages for reviewers and admins, rendered on the server."""

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse


def install(app: FastAPI) -> None:
    """Serve the console from an app whose `state.workspace` is set."""
    app.add_route("/", lambda _: PlainTextResponse("Ombud"), include_in_schema=False)
