"""Serves the page on loopback, made afresh from the files. It writes nothing into a sweep."""

import asyncio
import socket
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler
from plotly.offline import get_plotlyjs

from trex_rl.errors import BadInputError
from trex_rl.experiment.storage.records import State
from trex_rl.experiment.storage.results import EPISODES, VIDEO, Result, whole_file
from trex_rl.files.digests import digest
from trex_rl.files.store import Store
from trex_rl.report.comparison import compare
from trex_rl.report.page import render_page
from trex_rl.report.publish import PAGE, load_all
from trex_rl.training.policies import POLICY

HOST = "127.0.0.1"
FRESH_SECONDS = 2
IDLE_RATIO = 10
"""A page is kept this many times as long as it took to make, to leave the trials their cores."""
_KINDS = {VIDEO: "video/mp4", POLICY: "application/octet-stream"}


class LivePage:
    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores = stores
        self._lock = threading.Lock()
        self._html, self._stale_at = "", 0.0
        self._sound: dict[str, Any] = {}
        """For each trial that was found whole, when its files had been written."""
        self._linked: dict[str, tuple[Store, str]] = {}
        """The files that the page links to, by their paths. No other is served."""
        self._downloads = tempfile.TemporaryDirectory(prefix="trex-report-")

    def html(self) -> str:
        with self._lock:
            if (started := time.monotonic()) >= self._stale_at:
                results = load_all(self._stores)
                for result in results:
                    self._verify(result)
                stores = self._stores
                self._html = render_page(compare(results), stores, stores[0], self._link)
                now = time.monotonic()
                self._stale_at = now + max(FRESH_SECONDS, IDLE_RATIO * (now - started))
            return self._html

    def file(self, path: str) -> Path:
        """A linked file on this machine's disk, if it is as its trial left it."""
        folder, name = self._linked.get(path, (None, ""))
        if folder is None or not folder.exists(name):
            raise web.HTTPNotFound()
        state = State.read(folder)
        content = whole_file(folder, state if state.status == "done" else State(), name)
        if content is None:
            raise web.HTTPConflict(text=f"{folder / name} is damaged.")
        if folder.local:
            return folder.local / name
        copy = f"{digest(content, 16)}/{name}"
        if not (downloads := Store(self._downloads.name)).exists(copy):
            downloads.write(copy, content)
        return Path(self._downloads.name, copy)

    def close(self) -> None:
        self._downloads.cleanup()

    def _verify(self, result: Result) -> None:
        """Reading every video at every refresh would cost too much, so only changed trials are."""
        if result.status != "done":
            return
        folder = result.folder
        written = [folder.modified(name) for name in (POLICY, EPISODES, *result.state.digests)]
        if self._sound.get(folder.root) != written:
            result.verify()
            self._sound[folder.root] = None if result.damage else written

    def _link(self, folder: Store, name: str) -> str:
        path = f"files/{digest(folder.root, 16)}/{name}"
        self._linked[f"/{path}"] = (folder, name)
        return quote(path)


def application(stores: Sequence[Store]) -> web.Application:
    page = LivePage(stores)
    page.html()  # Bad input is refused here, not in the browser.

    async def send_page(request: web.Request) -> web.Response:
        return web.Response(text=await asyncio.to_thread(page.html), content_type="text/html")

    async def send_plotly(request: web.Request) -> web.Response:
        return web.Response(text=get_plotlyjs(), content_type="text/javascript")

    async def send_file(request: web.Request) -> web.FileResponse:
        file = await asyncio.to_thread(page.file, request.path)
        kind = _KINDS.get(file.name, "text/plain; charset=utf-8")
        return web.FileResponse(file, headers={"Content-Type": kind})

    async def close(app: web.Application) -> None:
        page.close()

    app = web.Application(middlewares=[_guard])
    app.add_routes([
        web.get("/", send_page),
        web.get(f"/{PAGE}", send_page),
        web.get("/plotly.js", send_plotly),
        web.get("/files/{path:.+}", send_file),
    ])  # fmt: skip
    app.on_cleanup.append(close)
    return app


def listen(port: int) -> socket.socket:
    """Port 0 takes a free one."""
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise BadInputError(f"Cannot listen on --port {port}: {error}") from None


def serve(app: web.Application, listener: socket.socket) -> None:
    """Until Ctrl-C."""
    web.run_app(app, sock=listener, print=None, access_log=None, shutdown_timeout=1)


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    # Another site could point a name of its own at loopback, and so read the results.
    if request.headers.get("Host", "").partition(":")[0] not in (HOST, "localhost"):
        raise web.HTTPForbidden()
    try:
        response = await handler(request)
    except (OSError, BadInputError) as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None
    response.headers["Cache-Control"] = "no-store"
    return response
