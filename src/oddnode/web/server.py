"""The review server. It listens on loopback, gives data only for its token, and serves no file."""

import asyncio
import inspect
import json
import secrets
import socket
import zlib
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any, get_args, get_origin

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from oddnode.errors import OddnodeError
from oddnode.web.desk import Desk
from oddnode.web.page import as_json, page

_LOOPBACK = "127.0.0.1"
_USUAL_PORTS = range(20_000, 32_000)  # below those that the system hands out
_QUESTIONS = [name for name in vars(Desk) if not name.startswith("_")]
_LARGEST_BODY = 8_000_000  # bytes: the ids of a group of 200,000
_BODY_SECONDS = 3  # for a request to arrive whole; it also bounds the wait when the server stops
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def listen(port: int) -> socket.socket:
    """Take this port of the loopback interface, or any free one for 0."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise OddnodeError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener


def listen_for(review: str) -> socket.socket:
    """The port that goes with this review's name, or any free one if that is taken.

    A browser keeps unsaved work by port, so a review that starts again on the same one is handed that work.
    """
    try:
        return listen(_USUAL_PORTS[zlib.crc32(review.encode(errors="replace")) % len(_USUAL_PORTS)])
    except OddnodeError:
        return listen(0)


class Server:
    """`address` opens the page for as long as the server runs.

    `first_address` does so once. It is the one to hand to a browser, whose command line other users can read.
    """

    def __init__(self, desk: Desk, listener: socket.socket) -> None:
        self._desk, self._listener, self._lock = desk, listener, Lock()
        self._token, self._first_token = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        port = listener.getsockname()[1]
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (_LOOPBACK, "localhost")}
        self.address = f"http://{_LOOPBACK}:{port}/?token={self._token}"
        self.first_address = f"http://{_LOOPBACK}:{port}/?token={self._first_token}"
        questions = [Route(f"/api/{name}", self._endpoint(name), methods=["POST"]) for name in _QUESTIONS]
        app = Starlette(routes=[Route("/", self._page), *questions])
        settings: dict[str, Any] = {"log_config": None, "access_log": False, "lifespan": "off", "ws": "none"}
        settings["timeout_graceful_shutdown"] = 2 * _BODY_SECONDS
        self._uvicorn = uvicorn.Server(uvicorn.Config(app, headers=list(_HEADERS.items()), **settings))

    def run(self) -> None:
        """Serve until Ctrl-C or `stop`."""
        with suppress(KeyboardInterrupt):
            self._uvicorn.run([self._listener])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    async def _page(self, request: Request) -> Response:
        """The page holds no data, so a link to a case needs no token: the browser has kept it."""
        if refusal := self._foreign(request):
            return refusal
        if "token" not in request.query_params:
            return HTMLResponse(page())
        token = request.query_params["token"]
        if not _wrong(token, self._first_token):
            self._first_token = secrets.token_urlsafe(24)
            return RedirectResponse(f"/?token={self._token}", 303)
        return _wrong(token, self._token) or HTMLResponse(page())

    def _endpoint(self, name: str) -> Callable[[Request], Any]:
        method = getattr(self._desk, name)

        async def answer(request: Request) -> Response:
            token = request.headers.get("authorization", "").removeprefix("Bearer ")
            if refusal := self._foreign(request) or _wrong(token, self._token):
                return refusal
            try:
                return await run_in_threadpool(self._answer, method, await _arguments(request, method))
            except OddnodeError as error:
                return PlainTextResponse(str(error).encode(errors="replace"), 400)

        return answer

    def _answer(self, method: Callable[..., Any], arguments: dict[str, Any]) -> Response:
        with self._lock:
            answer = method(**arguments)
        if isinstance(answer, bytes):
            return Response(answer, media_type="application/octet-stream")
        return Response(as_json(answer), media_type="application/json")

    def _foreign(self, request: Request) -> Response | None:
        """Host stops a foreign name that resolves to this machine, and Origin stops another site's script."""
        host = request.headers.get("host")
        if host not in self._hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This server answers only its own page.", 403)
        return None


def _wrong(token: str, expected: str) -> Response | None:
    if secrets.compare_digest(token.encode(), expected.encode()):
        return None
    return PlainTextResponse("The token is wrong. Open the address that oddnode review printed.", 403)


async def _arguments(request: Request, method: Callable[..., Any]) -> dict[str, Any]:
    """The request's JSON, if it has just the method's parameters, each of its type."""
    expected = {name: each.annotation for name, each in inspect.signature(method).parameters.items()}
    body = await _body(request)
    with suppress(ValueError, AttributeError, RecursionError):
        given = json.loads(body)
        if given.keys() == expected.keys() and all(_is_of(given[name], expected[name]) for name in given):
            return given
    raise OddnodeError(
        f"The request must be a JSON object with these fields: {', '.join(expected) or 'none'}."
    )


def _is_of(value: Any, kind: Any) -> bool:
    """Every integer that the page sends is a count or a position."""
    if get_origin(kind) is list:
        (inner,) = get_args(kind)
        return type(value) is list and all(_is_of(item, inner) for item in value)
    return type(value) is kind and (kind is not int or 0 <= value < 2**31)


async def _body(request: Request) -> bytearray:
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > _LARGEST_BODY:
                    raise OddnodeError(f"The request is larger than {_LARGEST_BODY // 10**6} MB.")
    except (TimeoutError, ClientDisconnect) as error:
        raise OddnodeError("The request did not arrive whole.") from error
    return body
