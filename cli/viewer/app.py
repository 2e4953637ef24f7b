"""The web application: who may ask, which page answers, and the headers that keep evidence inert."""

import os
import secrets
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import ChainableUndefined, Environment, FileSystemLoader
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from ptclisp.codec import encode

from ...analysis.errors import EvidenceError
from ..main import describe_fault
from ..terminal import complain
from . import formats, pages
from .addresses import link, record_link
from .selection import narrowed
from .source import ServedEvidence

_HERE = Path(__file__).parent
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATIC = {"style.css": "text/css", "live.js": "text/javascript", "ticks.js": "text/javascript"}
_STATUS = {"not_found": 404, "evidence_unavailable": 404, "invalid_query": 400}
_NO_TOKEN = "This viewer needs its token. Open the whole address that `ptc viewer` printed.\n"


def create_app(source: ServedEvidence, token: str, hosts: list[str], admits_guests: bool) -> Starlette:
    """Every page is under `/TOKEN/`, and a guest's under `/`. `hosts` are the names that it answers to.

    Pages link to each other relatively, which carries the token along. A cookie would not do: browsers
    send it to every port of a host, and so to any other local server.
    """
    door = _Door(source, token, admits_guests)
    return Starlette(
        routes=[Route("/{path:path}", door.answer, methods=["GET", "POST"])],
        # Against a site that points its own name at 127.0.0.1. Any port will do, since tunnels change it.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)],
    )


class _Door:
    def __init__(self, source: ServedEvidence, token: str, admits_guests: bool) -> None:
        self._grant = source.grant
        self._token = token
        self._admits_guests = admits_guests
        self._for_owner = _Viewer(source)

    @cached_property
    def _for_guests(self) -> "_Viewer":
        """A reading of its own, so that no page of it can show what a guest is not granted."""
        return _Viewer(ServedEvidence(self._grant._replace(is_guest=True)))

    async def answer(self, request: Request) -> Response:
        """It never awaits, so requests take turns and none meets a capture that is being replaced."""
        response = self._admit(request)
        response.headers.update(_HEADERS)
        return response

    def _admit(self, request: Request) -> Response:
        offered, slash, page = request.path_params["path"].partition("/")
        if secrets.compare_digest(offered.encode(errors="replace"), self._token.encode()):
            return self._for_owner.answer(request, page) if slash else RedirectResponse(f"/{self._token}/")
        if slash or not self._admits_guests:
            return PlainTextResponse(_NO_TOKEN, 403)
        try:
            return self._for_guests.answer(request, offered)
        except EvidenceError as error:
            return PlainTextResponse(error.message + "\n", 409)


class _Viewer:
    def __init__(self, source: ServedEvidence) -> None:
        self._source = source
        self._static = {name: (_HERE / "static" / name).read_bytes() for name in _STATIC}
        self._templates = Environment(
            loader=FileSystemLoader(_HERE / "templates"),
            autoescape=True,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=ChainableUndefined,  # readers admit any shape under most keys of an event
            finalize=formats.text,
        )
        self._templates.filters |= formats.FILTERS
        self._templates.globals.update(link=link, narrowed=narrowed, record_link=record_link, source=source)

    def answer(self, request: Request, page: str) -> Response:
        try:
            return self._reload(request, page) if request.method == "POST" else self._page(request, page)
        except EvidenceError as error:
            return self._render("error", {"problem": error})
        except Exception as error:  # the server's own report would quote it, and it may quote evidence
            if os.environ.get("PTC_DEBUG"):
                raise
            fault = describe_fault(error)
            complain(fault)
            return PlainTextResponse(fault + "\n", 500)

    def _page(self, request: Request, page: str) -> Response:
        query = request.query_params
        if page in _STATIC:
            return Response(self._static[page], media_type=_STATIC[page])
        self._source.follow()
        if page == "version":
            return PlainTextResponse(self._source.version)
        if page in pages.DOCUMENTS:
            return Response(encode(pages.DOCUMENTS[page](self._source, query)), media_type="application/json")
        if page not in pages.PAGES:
            return PlainTextResponse("There is no such page.\n", 404)
        build = pages.PAGES[page]
        return self._render(build.__name__, build(self._source, query))

    def _reload(self, request: Request, page: str) -> Response:
        origin = f"http://{request.headers['host']}"
        before = request.headers.get("referer", "")
        if page != "reload" or request.headers.get("origin") != origin:
            return PlainTextResponse("Only the viewer's own Reload button can post here.\n", 403)
        self._source.reload()
        if not before.startswith(origin + "/") or before.endswith("/reload"):
            return RedirectResponse("./", 303)
        return RedirectResponse(before, 303)

    def _render(self, template: str, context: dict[str, Any]) -> Response:
        problem = context.get("problem")
        status = _STATUS.get(problem.code, 409) if problem else 200
        return HTMLResponse(self._templates.get_template(f"{template}.html").render(context), status)
