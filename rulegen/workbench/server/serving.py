"""Serve the workbench in the background, on this machine only."""

import errno
import logging
import secrets
import socket
import webbrowser
from html import escape
from threading import Thread
from typing import Any, Self
from urllib.parse import urljoin

from waitress import wasyncore
from waitress.server import create_server

from rulegen.errors import option_error
from rulegen.interface import option_name
from rulegen.workbench.saving import Destination
from rulegen.workbench.server.app import MAX_REQUEST_BYTES, create_app
from rulegen.workbench.server.guard import LOOPBACK, Guard
from rulegen.workbench.workspace import Workspace

THREADS = 8  # more than the six connections that a browser opens to one server


class Server:
    """A running workbench. Its page is at `address` until `close` is called or Python ends."""

    def __init__(self, workspace: Workspace, listener: socket.socket, destination: Destination):
        self.workspace = workspace
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{LOOPBACK}:{port}/{token}/"
        self._guard = Guard(create_app(workspace, destination), token, port)
        # Requests take turns by design, so a queue is nothing to warn of.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._channels: dict[int, Any] = {}
        self._waitress: Any = create_server(
            self._guard,
            map=self._channels,
            sockets=[listener],
            threads=THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
            asyncore_use_poll=True,  # select() fails in a process that has many files open
            log_socket_errors=False,
        )
        self._thread = Thread(target=self._waitress.run, name="rulegen workbench", daemon=True)
        self._thread.start()

    def show_in_browser(self) -> None:
        """Open the page by an address that works once, as other users can see command lines."""
        address = urljoin(self.address, f"/{self._guard.new_ticket()}")
        # Some browsers do not return until they are closed.
        Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def wait(self) -> None:
        """Block until the server is closed, or the program is interrupted."""
        while self._thread.is_alive():
            self._thread.join(0.5)  # on Windows, Ctrl-C cannot interrupt an endless wait

    def close(self) -> None:
        """Let the requests under way finish, and stop serving. The rules stay as they are."""
        if not self._thread.is_alive():
            return
        self._waitress.task_dispatcher.shutdown()
        # Only the server's own thread may close its sockets. Its loop ends when none is left.
        self._waitress.trigger.pull_trigger(lambda: wasyncore.close_all(self._channels))
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<rulegen workbench at {self.address}>"

    def _repr_html_(self) -> str:
        address = escape(self.address)
        return f'The workbench is at <a href="{address}" target="_blank">{address}</a>'


def listen(port: int) -> socket.socket:
    """Take a port on the loopback interface. Port 0 is any free one."""
    if not (isinstance(port, int) and 0 <= port <= 65535):
        raise option_error("port", "give a number from 0 to 65535.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        problem = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise option_error(
            "port", f"{port} {problem}. Give another, or {option_name('port', 0)} for a free one."
        ) from None


def open_workbench(workspace: Workspace, port: int = 0, browser: bool = True) -> Server:
    """Serve a workspace that has no file of its own, so that Save downloads the rules."""
    server = Server(workspace, listen(port), Destination(workspace))
    if browser:
        server.show_in_browser()
    return server
