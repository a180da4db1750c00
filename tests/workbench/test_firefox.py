"""The workbench's main path, in Firefox."""

import socket

import pandas as pd
import pytest
from helpers import PENGUINS, need

import rulegen

CONTROL = "\ue009"


@pytest.fixture
def firefox(tmp_path):
    program = need("firefox-esr")
    need(module="marionette_driver")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    firefox = Marionette(bin=program, port=port, headless=True, gecko_log=str(tmp_path / "log"))
    try:
        firefox.start_session()
        firefox.timeout.implicit = 20
        firefox.set_window_rect(width=1366, height=768)
        yield firefox
    finally:
        firefox.quit(in_app=False)
        firefox.cleanup()


def test_select_split_undo_redo_and_save(served, firefox):
    def find(selector):
        return firefox.find_element("css selector", f"body[aria-busy=false] {selector}")

    def shown():
        cells = (find(f"[data-sample={name}] b") for name in ("Training", "Holdout"))
        return find("#rule-count strong").text, [cell.text for cell in cells]

    frame = pd.read_csv(PENGUINS)
    samples = frame[::2], frame[1::2]
    server = served(
        samples[0], output="rules.json", target="species", holdout=samples[1], max_rules=2
    )
    firefox.navigate(server.address)
    at_start = shown()
    largest = max(server.workspace.current.model.rules, key=lambda rule: rule.rows)
    find(f"#tree-{largest.id}").click()
    find(".ranked[data-open-column=bill_length_mm]").click()
    find(".apply:enabled").click()
    find("#undo:enabled")
    after_split = shown()
    assert (at_start[0], after_split[0]) == ("2", "3")

    keyboard = firefox.actions.sequence("key", "keyboard")
    keyboard.key_down(CONTROL).send_keys("z").key_up(CONTROL).perform()
    find("#redo:enabled")
    assert shown() == at_start
    find("#redo").click()
    find("#undo:enabled")
    assert shown() == after_split

    find("#save").click()
    assert find("#save:not(.primary)").text == "Saved"
    saved = rulegen.load("rules.json")
    assert largest.id not in [rule.id for rule in saved.rules]
    recount = [f"{(rows.species == saved.predict(rows)).mean():.1%}" for rows in samples]
    assert after_split[1] == recount != at_start[1]
