"""Serves the page on loopback, made afresh from the files. It writes nothing."""

import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from plotly.offline import get_plotlyjs

from trex_rl.errors import BadInputError
from trex_rl.files.digests import digest
from trex_rl.files.store import Store
from trex_rl.report.page import render_page
from trex_rl.report.publish import PAGE, compare_all

HOST = "127.0.0.1"
FRESH_SECONDS = 2
IDLE_RATIO = 10
"""A page is kept this many times as long as it took to make, to leave the trials their cores."""
_KINDS = {"mp4": "video/mp4", "onnx": "application/octet-stream"}


class LivePage:
    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores = stores
        self._lock = threading.Lock()
        self._html, self._stale_at = "", 0.0
        self.files: dict[str, tuple[Store, str]] = {}
        """Those that the page links to, by their paths. No other is served."""

    def html(self) -> str:
        with self._lock:
            if (started := time.monotonic()) >= self._stale_at:
                stores = self._stores
                self._html = render_page(compare_all(stores), stores, stores[0], self._link)
                now = time.monotonic()
                self._stale_at = now + max(FRESH_SECONDS, IDLE_RATIO * (now - started))
            return self._html

    def _link(self, folder: Store, name: str) -> str:
        path = f"files/{digest(folder.root, 16)}/{name}"
        self.files[f"/{path}"] = (folder, name)
        return quote(path)


def page_server(stores: Sequence[Store], port: int) -> ThreadingHTTPServer:
    """Listening, but not yet serving. Port 0 takes a free one."""
    page = LivePage(stores)
    page.html()  # Bad input is refused here, not in the browser.
    try:
        return ThreadingHTTPServer((HOST, port), partial(_Handler, page))
    except (OSError, OverflowError) as error:
        raise BadInputError(f"Cannot listen on --port {port}: {error}") from None


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, page: LivePage, *arguments: Any) -> None:
        self._page = page
        with suppress(ConnectionError):  # Browsers drop a video's download as they please.
            super().__init__(*arguments)

    def do_GET(self) -> None:
        path = unquote(urlsplit(self.path).path)
        # Another site could point a name of its own at loopback, and so read the results.
        if self.headers.get("Host", "").partition(":")[0] not in (HOST, "localhost"):
            return self.send_error(HTTPStatus.FORBIDDEN)
        try:
            content, kind = self._content(path)
        except (KeyError, FileNotFoundError):
            return self.send_error(HTTPStatus.NOT_FOUND)
        except (OSError, BadInputError) as error:
            return self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, explain=str(error))
        self._send(content, kind)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass

    def _content(self, path: str) -> tuple[bytes, str]:
        if path in ("/", f"/{PAGE}"):
            return self._page.html().encode(), "text/html; charset=utf-8"
        if path == "/plotly.js":
            return get_plotlyjs().encode(), "text/javascript; charset=utf-8"
        folder, name = self._page.files[path]
        return folder.read(name), _KINDS.get(name.rpartition(".")[2], "text/plain; charset=utf-8")

    def _send(self, content: bytes, kind: str) -> None:
        """Whole, or the range that a video player asks for."""
        headers = {"Content-Type": kind, "Accept-Ranges": "bytes", "Cache-Control": "no-store"}
        asked = re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", self.headers.get("Range", ""))
        if asked and (part := content[int(asked[1]) : int(asked[2]) + 1 if asked[2] else None]):
            first = int(asked[1])
            headers["Content-Range"] = f"bytes {first}-{first + len(part) - 1}/{len(content)}"
            content = part
        self.send_response(HTTPStatus.PARTIAL_CONTENT if "Content-Range" in headers else 200)
        for name, value in {**headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
