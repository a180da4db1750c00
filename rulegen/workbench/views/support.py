"""What every view needs: the workspace, the place to save it, and the templates."""

import io
from collections.abc import Callable
from typing import Any, TypeVar

from flask import Response, current_app, request, send_file

from rulegen.emit import render as templates
from rulegen.errors import RulegenError, quoted
from rulegen.workbench.saving import Destination
from rulegen.workbench.workspace import Workspace

View = TypeVar("View", bound=Callable[..., Any])


def workspace() -> Workspace:
    served: Workspace = current_app.config["WORKSPACE"]
    return served


def destination() -> Destination:
    chosen: Destination = current_app.config["DESTINATION"]
    return chosen


def body(**required: type) -> dict[str, Any]:
    """Return the request's JSON object. A keyword names a key that it must have, and its type."""
    sent = request.get_json()
    if not isinstance(sent, dict):
        raise RulegenError("The request must be a JSON object.")
    for key, kind in required.items():
        if type(sent.get(key)) is not kind:
            raise RulegenError(f"The request must give {quoted(key)}, of type {kind.__name__}.")
    return sent


def render(name: str, /, **values: Any) -> str:
    """Render `templates/workbench/NAME.html.j2`."""
    return templates.render(f"workbench/{name}.html.j2", **values)


def unlocked(view: View) -> View:
    """Let a view run while others do. It must change nothing in the workspace."""
    view.is_unlocked = True  # type: ignore[attr-defined]
    return view


def attachment(content: str | bytes, name: str) -> Response:
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return send_file(stream, "application/octet-stream", as_attachment=True, download_name=name)
