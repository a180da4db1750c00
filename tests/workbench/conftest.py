"""Fixtures that serve a workbench, and open it in a browser."""

import shutil
from contextlib import ExitStack

import pytest
from helpers import need

from rulegen.workbench.saving import Destination
from rulegen.workbench.server.app import create_app
from rulegen.workbench.server.serving import Server, listen
from rulegen.workbench.workspace import Workspace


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
        test_client = app.test_client()
        test_client.workspace = workspace
        return test_client

    return connect


# Not for the whole session, as only one Playwright can run at a time, and other tests start one.
@pytest.fixture(scope="module")
def browser():
    need(module="playwright")
    from playwright.sync_api import sync_playwright

    program = need(shutil.which("chromium-browser") or "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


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
