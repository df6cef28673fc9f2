"""viser's server, kept to this machine."""

import io
import socket
import sys
from contextlib import redirect_stdout
from typing import Any
from urllib.parse import urlsplit

import viser

from trex_rl.errors import BadInputError

HOST, USUAL_PORT = "127.0.0.1", 8080
OWN_NAMES = (HOST, "localhost", "::1")


def check_port(port: int | None) -> None:
    """viser would move to another in silence, where a tunnel does not lead."""
    if port is None:
        return
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise BadInputError(f"Cannot listen on port {port}: {error}. Try another --port.") from None


class LocalServer(viser.ViserServer):
    def __init__(self, port: int | None) -> None:
        wanted = USUAL_PORT if port is None else port
        with redirect_stdout(io.StringIO()):
            super().__init__(HOST, wanted, "trex-rl", verbose=False)
        self._websock_server.on_client_connect(self._refuse_other_sites)
        self.gui.configure_theme(show_logo=False, show_share_button=False)
        port = self.get_port()
        if wanted not in (0, port):
            print(f"Port {wanted} is busy, so the viewer is on {port}.")
        print(
            f"Open http://{HOST}:{port} and end with Ctrl-C. From another machine, first run:\n"
            f"  ssh -N -L {port}:{HOST}:{port} {socket.gethostname()}",
            flush=True,
        )

    def request_share_url(self, verbose: bool = True) -> None:
        """viser's own would open a tunnel through a public relay whenever a client asks."""

    async def _refuse_other_sites(self, client: Any) -> None:
        """Browsers let any page open a WebSocket to loopback, but say which page it is."""
        # viser has no public hook for this. Its version is pinned, and a test guards the names.
        connection: Any = self._websock_server._live_connections[client.client_id]
        origin = connection.request.headers.get("Origin", f"http://{HOST}")
        if urlsplit(origin).hostname not in OWN_NAMES:
            print(f"Refused a connection from the page {origin!r}.", file=sys.stderr)
            await connection.close(1008)
