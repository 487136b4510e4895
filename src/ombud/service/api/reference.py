"""The OpenAPI document, and a page made from it that needs no script."""

from functools import cache
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, Template

from ombud.service.api.common import (
    FOR_ANY_KEY,
    new_router,
)

router = new_router("Reference")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


@router.get("/openapi.json", openapi_extra=FOR_ANY_KEY, include_in_schema=False)
def document(request: Request) -> JSONResponse:
    return JSONResponse(_document(request))


@router.get("/docs", openapi_extra=FOR_ANY_KEY, include_in_schema=False)
def page(request: Request) -> HTMLResponse:
    return HTMLResponse(
        _template().render(api=_document(request)), headers={"Content-Security-Policy": _POLICY}
    )


def _document(request: Request) -> dict[str, Any]:
    made: dict[str, Any] = request.app.openapi()
    made["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return made


@cache
def _template() -> Template:
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    return pages.get_template("reference.html")
