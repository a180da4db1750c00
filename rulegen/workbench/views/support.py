"""What every view needs: the workspace, the place to save it, and the templates."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import current_app

from rulegen.emit import render as templates
from rulegen.workbench.saving import Destination
from rulegen.workbench.workspace import Workspace

View = TypeVar("View", bound=Callable[..., Any])


def workspace() -> Workspace:
    served: Workspace = current_app.config["WORKSPACE"]
    return served


def destination() -> Destination:
    chosen: Destination = current_app.config["DESTINATION"]
    return chosen


def render(name: str, /, **values: Any) -> str:
    """Render `templates/workbench/NAME.html.j2`."""
    return templates.render(f"workbench/{name}.html.j2", **values)


def unlocked(view: View) -> View:
    """Let a view run while others do. It must change nothing in the workspace."""
    view.is_unlocked = True  # type: ignore[attr-defined]
    return view
