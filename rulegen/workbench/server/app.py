"""The Flask application: the page's parts, run one request at a time."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import Any

from flask import Flask, Response, make_response, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Conflict, HTTPException, InternalServerError

from rulegen.emit.render import folder
from rulegen.errors import RulegenError, holding_notes
from rulegen.interface import speaking
from rulegen.workbench.saving import Destination
from rulegen.workbench.spelling import Page, without_option
from rulegen.workbench.views import (
    code,
    columns,
    export,
    header,
    history,
    inspector,
    page,
    rule_list,
    tree,
)
from rulegen.workbench.workspace import Workspace

PARTS = (header, export, rule_list, tree, inspector, columns, code, history)
MAX_REQUEST_BYTES = 1_000_000
VERSION_HEADER = "Workbench-Version"
UNEXPECTED = "rulegen failed unexpectedly. Your work is kept. The details are where it was started."


def create_app(workspace: Workspace, destination: Destination) -> Flask:
    """Make the application. It trusts every request, so it must be served behind a `Guard`."""
    app = Flask(__name__, static_folder=folder() / "workbench" / "static")
    app.config.update(
        WORKSPACE=workspace,
        DESTINATION=destination,
        PARTS=[part.blueprint.name for part in PARTS],
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
    )
    for views in (page, *PARTS):
        app.register_blueprint(views.blueprint)
    for endpoint, view in app.view_functions.items():
        if endpoint != "static":
            app.view_functions[endpoint] = _in_turn(view, workspace)
    app.register_error_handler(RulegenError, _refusal)
    app.register_error_handler(HTTPException, _failure)
    app.after_request(_with_script_type)
    return app


def _in_turn(view: Callable[..., Any], workspace: Workspace) -> Callable[..., Response]:
    """Wrap a view so that it waits its turn, and refuses a change from a page that is behind."""
    turn = nullcontext() if getattr(view, "is_unlocked", False) else workspace.lock

    @wraps(view)
    def run(**arguments: Any) -> Response:
        # A step keeps its own notes. Those of drawing the page would only repeat in the terminal.
        with turn, speaking(Page()), holding_notes():
            if request.method == "POST":
                _check_version(workspace)
            response = make_response(view(**arguments))
            response.headers[VERSION_HEADER] = str(workspace.version)
            return response

    return run


def _check_version(workspace: Workspace) -> None:
    if VERSION_HEADER not in request.headers:
        raise RulegenError(f"The request must have the header {VERSION_HEADER}.")
    if request.headers[VERSION_HEADER] != str(workspace.version):
        raise Conflict("The request is for another version of the rules.")


def _refusal(error: RulegenError) -> ResponseReturnValue:
    return {"error": without_option(str(error), error.option), "option": error.option}, 400


def _failure(error: HTTPException) -> ResponseReturnValue:
    message = UNEXPECTED if isinstance(error, InternalServerError) else error.description
    return {"error": message, "option": None}, error.code or 500


def _with_script_type(response: Response) -> Response:
    """Windows' registry may call .js files plain text, which browsers refuse to run."""
    if request.endpoint == "static" and request.path.endswith(".js") and response.status_code < 400:
        response.mimetype = "text/javascript"
    return response
