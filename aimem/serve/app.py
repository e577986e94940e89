"""The routes of `aimem serve`."""

import base64
import hashlib
import threading
from collections.abc import Callable
from importlib.resources import files

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from aimem.capture.usage_monitor import Monitor
from aimem.errors import AimemError
from aimem.events import Json
from aimem.serve import corrections, git_http, session_views, views, wiki_views
from aimem.serve.asking import Given
from aimem.serve.guard import Refusal
from aimem.serve.mcp_http import Bridge
from aimem.serve.status import as_json
from aimem.system.files import parse_object

_SCRIPTS = (
    "parts.js",
    "usage.js",
    "corrections.js",
    "items.js",
    "reader.js",
    "session.js",
    "wiki.js",
    "views.js",
    "main.js",
)


def application(bridge: Bridge) -> Starlette:
    monitor, turn = Monitor(), threading.Lock()

    def status(_: Given) -> Json:
        with turn:
            return as_json(monitor)

    async def refuse(_: Request, refusal: Exception) -> Response:
        assert isinstance(refusal, Refusal)
        return JSONResponse({"error": str(refusal)}, refusal.status)

    reads = (*views.READS, *session_views.READS, *wiki_views.READS, status)
    routes = [
        Route("/", _page),
        *(Route(f"/api/{view.__name__}", _endpoint(view)) for view in reads),
        *(Route(f"/api/{view.__name__}", _endpoint(view), methods=["POST"]) for view in corrections.WRITES),
        Route("/mcp", bridge.handle, methods=["POST", "DELETE"]),
        Route("/git/{repository}/{service:path}", git_http.handle, methods=["GET", "POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={Refusal: refuse})


def _endpoint(view: Callable[[Given], Json]) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        sent = parse_object(request.scope["body"].read()) or {}
        try:
            return JSONResponse(view({**request.query_params, **{name: str(value) for name, value in sent.items()}}))
        except (AimemError, OSError) as error:
            return JSONResponse({"error": str(error), "reason": getattr(error, "reason", None)}, 400)

    return endpoint


def _page(_: Request) -> Response:
    """The whole page in one response, so that nothing needs a cookie, which every port of a host shares."""
    static = files("aimem.serve") / "static"
    html, style = ((static / name).read_text("utf-8") for name in ("index.html", "style.css"))
    script = "\n".join((static / name).read_text("utf-8") for name in _SCRIPTS)
    script_hash, style_hash = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (script, style)
    )
    policy = (
        f"default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    html = html.replace("/* style */", style).replace("/* script */", script)
    return HTMLResponse(html, headers={"content-security-policy": policy})
