"""Let in only the requests that carry the token and come from the workbench's own page."""

import hmac
import secrets
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.utils import redirect
from werkzeug.wrappers import Response

LOOPBACK = "127.0.0.1"
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline';"
    " img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'"
)
SAFETY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": CONTENT_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
REFUSAL = "To open the workbench, use the whole address that rulegen printed when it started.\n"


class Guard:
    """WSGI middleware that serves an application under `/TOKEN/`, and refuses all else."""

    def __init__(self, application: WSGIApplication, token: str, port: int) -> None:
        self._application, self._token = application, token
        self._tickets: set[str] = set()
        # Browsers leave HTTP's default port out.
        suffix = "" if port == 80 else f":{port}"
        self._hosts = (LOOPBACK + suffix, "localhost" + suffix)

    def new_ticket(self) -> str:
        """Return a stand-in for the token, which leads to the page once and is then refused."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return ticket

    def _redeem(self, ticket: str) -> bool:
        try:
            self._tickets.remove(ticket)  # in one step, so that only one request can succeed
        except KeyError:
            return False
        return True

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        def start_safely(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            others = [(name, value) for name, value in headers if name not in SAFETY_HEADERS]
            return start(status, [*others, *SAFETY_HEADERS.items()], *error)

        token, slash, path = environ["PATH_INFO"].removeprefix("/").partition("/")
        has_token = hmac.compare_digest(token.encode(), self._token.encode())
        if not (self._is_from_this_page(environ) and (has_token or self._redeem(token))):
            return Response(REFUSAL, 403)(environ, start_safely)
        if not (has_token and slash):  # the page's URLs are relative, so they need the slash
            return redirect(f"/{self._token}/")(environ, start_safely)
        inside = environ | {"SCRIPT_NAME": f"/{token}", "PATH_INFO": f"/{path}"}
        return self._application(inside, start_safely)

    def _is_from_this_page(self, environ: WSGIEnvironment) -> bool:
        """Another host is a name that was pointed at this machine. Another origin is a site."""
        host, origin = environ.get("HTTP_HOST"), environ.get("HTTP_ORIGIN")
        return host in self._hosts and origin in (None, f"http://{host}")
