"""Fixtures that open a page in a real browser."""

from pathlib import Path

import pytest


@pytest.fixture
def opened(browser):
    """Opens a file, or the page of a model. Any error, dialog or request fails the test."""
    page, trouble = browser.new_page(offline=True, viewport={"width": 1300, "height": 900}), []
    page.set_default_timeout(10_000)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on(
        "request", lambda request: request.url.startswith("file:") or trouble.append(request.url)
    )

    def open_page(source, **given):
        if not isinstance(source, str):
            Path("page.html").write_text(source.emit("html", **given), encoding="utf-8")
        page.goto(Path(source if isinstance(source, str) else "page.html").resolve().as_uri())
        return page

    yield open_page
    page.close()
    assert not trouble
