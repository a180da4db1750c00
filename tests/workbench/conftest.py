"""Fixtures that serve a workbench, and open it in a browser."""

from contextlib import ExitStack

import pytest
from flask.testing import FlaskClient

from rulegen.workbench.saving import Destination
from rulegen.workbench.server.app import VERSION_HEADER, create_app
from rulegen.workbench.server.serving import Server, listen
from rulegen.workbench.workspace import Workspace


class UpToDateClient(FlaskClient):
    """It posts as a page that shows the latest version does, unless a test gives headers."""

    def post(self, *args, **given):
        given.setdefault("headers", {VERSION_HEADER: str(self.workspace.version)})
        return super().post(*args, **given)


@pytest.fixture
def served():
    """Starts a server, which has `address` and `workspace`. It saves to `output`, if given."""
    with ExitStack() as servers:

        def serve(data, rules=None, output=None, **options):
            workspace = Workspace(data, rules, options)
            server = Server(workspace, listen(0), Destination(workspace, output))
            return servers.enter_context(server)

        yield serve


@pytest.fixture
def client():
    """Makes a Flask test client, which has `workspace`. Its paths need no token."""

    def connect(data, rules=None, output=None, **options):
        workspace = Workspace(data, rules, options)
        app = create_app(workspace, Destination(workspace, output))
        app.testing = True
        test_client = UpToDateClient(app, app.response_class)
        test_client.workspace = workspace
        return test_client

    return connect


@pytest.fixture
def page(browser, served):
    """A Chromium page. `page.settle()` waits until it has loaded. A script error fails the test."""
    page, trouble = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda line: "Content Security" in line.text and trouble.append(line.text))
    page.settle = lambda: page.wait_for_selector("body[aria-busy=false]", state="attached")
    yield page
    page.close()
    assert not trouble
