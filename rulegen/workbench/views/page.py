"""The frame of the page, and the requests that all its parts share: edit, undo, redo and save."""

from typing import Any

from flask import Blueprint, Response, current_app, request, send_from_directory

from rulegen.emit.render import folder
from rulegen.workbench.history.wording import step_title
from rulegen.workbench.selection import selection_now
from rulegen.workbench.spelling import without_option
from rulegen.workbench.views.support import body, destination, render, unlocked, workspace

blueprint = Blueprint("page", __name__)


@blueprint.get("/")
@unlocked
def frame() -> str:
    static = folder() / "workbench" / "static"
    files = {path.name for path in static.iterdir()}
    parts = current_app.config["PARTS"]
    return render("page", source_name=workspace().source_name, parts=parts, files=files)


@blueprint.get("/shared/<name>.css")
@unlocked
def shared_style(name: str) -> Response:
    """Send a style sheet of the saved pages."""
    return send_from_directory(folder() / "page", f"{name}.css", mimetype="text/css")


@blueprint.get("/version")
@unlocked
def version() -> dict[str, Any]:
    """Tell a page whether it is behind, even while a long edit runs."""
    return {"version": workspace().version}


@blueprint.get("/state")
def state() -> dict[str, Any]:
    selected = selection_now(workspace(), request.args.get("at", ""))
    return {"version": workspace().version, "selected": selected}


@blueprint.post("/edit")
def edit() -> dict[str, Any]:
    workspace().edit(body())
    return {"notes": [without_option(line) for line in workspace().current.notes]}


@blueprint.post("/undo")
def undo() -> dict[str, Any]:
    workspace().undo()
    return {"step": step_title(workspace().steps, workspace().position + 1)}


@blueprint.post("/redo")
def redo() -> dict[str, Any]:
    workspace().redo()
    return {"step": step_title(workspace().steps, workspace().position)}


@blueprint.post("/save")
def save() -> dict[str, Any]:
    """Save the rules, or ask before replacing a file. The request cannot say where to save."""
    target = destination()
    if (conflict := target.conflict()) and body().get("replace") is not True:
        return {"conflict": conflict}
    text = target.save()
    return {"saved": str(target.path)} if target.path else {"download": target.name, "text": text}
