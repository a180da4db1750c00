"""The Columns tab: the account of each column, and learning again."""

import threading
import time

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import rulegen
from rulegen.errors import RulegenError, checkpoint, holding_notes, listening, progress
from rulegen.table.column_status import Reason, recording_statuses
from rulegen.workbench.columns import form
from rulegen.workbench.columns.job import Cancelled, LearningJob
from rulegen.workbench.workspace import Workspace

ODD = '<script>"a", b'
NAMES = ["id", "age", "amount", "opened", "home", "region", ODD, "y"]


def loans(rows=400):
    random = np.random.default_rng(0)
    age, amount = random.integers(18, 80, rows), random.integers(100, 9000, rows) / 4
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 60, rows), "D")
    is_bad = random.random(rows) < np.where(age < 35, 0.7, 0.1)
    cells = [
        [f"L{row:04}x" for row in range(rows)],
        age,
        np.where(random.random(rows) < 0.1, np.nan, amount),
        days.strftime("%d/%m/%Y"),
        random.choice(["own", "rent", "<b>boat</b>"], rows),
        "north",
        random.choice(["u", "v"], rows),
        np.where(is_bad, "bad", "good"),
    ]
    return pd.DataFrame(dict(zip(NAMES, cells)))


@pytest.fixture
def path(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"


def reasons(data, **options):
    with holding_notes(), recording_statuses() as statuses:
        rulegen.learn(data, **options)
    return {name: status.reason for name, status in statuses.items()}


def test_each_reason_is_recorded():
    table = loans()
    table = table.assign(
        copy=table["y"], size=2, empty=None, email=[f"u{j % 40}@x.org" for j in table.index]
    )
    assert reasons(table, target="y", ignore=["opened"], weight="size") == {
        "y": Reason.TARGET,
        "size": Reason.ROLE,
        "opened": Reason.IGNORED,
        "id": Reason.IDENTIFIER,
        "region": Reason.CONSTANT,
        "empty": Reason.EMPTY,
        "email": Reason.TEXT,
        "copy": Reason.LEAK,
    }


def test_work_that_is_thrown_away_records_no_status():
    with recording_statuses() as statuses, holding_notes():
        rulegen.learn(loans(), no_estimate=True)
    assert statuses == {}


@pytest.mark.parametrize(
    ("options", "stage"),
    [
        ({}, "learning"),
        ({}, "estimating"),
        ({"simplify": True}, "choosing"),
        ({"positive": "bad", "budget": "10%"}, "choosing"),
        ({"positive": "bad", "bands": "no 20%, yes"}, "learning"),
    ],
)
def test_a_listener_stops_each_stage_at_a_checkpoint(options, stage):
    messages = []

    def listener(message):
        if message:
            messages.append(message)
        elif any(text.startswith(stage) for text in messages):
            raise Cancelled

    with pytest.raises(Cancelled), holding_notes(), listening(listener):
        rulegen.learn(loans(), **options)


def answered(in_force, **answers):
    answers = form.Answers.of(answers)
    return form.answered_options(in_force, answers, NAMES, {"id": "nominal"})


@pytest.mark.parametrize(
    ("in_force", "answers", "expected"),
    [
        ({"ignore": ["a*"], "min_gain": 0.1}, {}, {"ignore": ["a*"], "min_gain": 0.1}),
        ({"ignore": ["a*"]}, {"inputs": {"age": True, ODD: False}}, {"ignore": [ODD, "amount"]}),
        ({"only": ["age"]}, {"inputs": {"home": True}}, {"only": ["age", "home"]}),
        ({}, {"inputs": {"id": True}}, {"nominal": ["id"]}),
        ({"time": "opened"}, {"texts": {"time": "", "group": "home"}}, {"group": "home"}),
        ({"nominal": ["age"]}, {"kinds": {"age": ""}}, {}),
        ({"ignore": ["age"]}, {"texts": {"target": "age"}}, {"target": "age"}),
        ({"holdout": "25%"}, {"texts": {"holdout": "0%", "max_rules": " 4"}}, {"max_rules": 4}),
        (
            {"positive": "bad", "budget": "2%", "value": "amount"},
            {"task": "tree"},
            {"positive": "bad"},
        ),
        (
            {"algorithm": "cart"},
            {"task": "list", "others": {"algorithm": False}},
            {"simplify": True},
        ),
    ],
)
def test_answers_change_only_their_options(in_force, answers, expected):
    assert answered(in_force, **answers) == expected


@pytest.mark.parametrize(
    ("answers", "option"),
    [
        ({"texts": {"holdout": "loans.csv"}}, "holdout"),
        ({"texts": {"start_from": "rules.json"}}, None),
        ({"texts": []}, None),
        ({"task": "alerts"}, "positive"),
        ({"task": "bands", "texts": {"positive": "bad"}}, "bands"),
    ],
)
def test_bad_answers_are_refused(answers, option):
    with pytest.raises(RulegenError) as refusal:
        answered({}, **answers)
    assert refusal.value.option == option


def held_back(workspace, monkeypatch):
    """Make learning wait, at checkpoints, until the returned event is set."""
    release, learned = threading.Event(), workspace.learned

    def slowly(options):
        progress("waiting for the test")
        while not release.wait(0.01):
            checkpoint()
        return learned(options)

    monkeypatch.setattr(workspace, "learned", slowly)
    return release


def test_cancelling_ends_the_thread_without_a_step(path, monkeypatch):
    workspace = Workspace(path, None, {"no_estimate": True})
    held_back(workspace, monkeypatch)
    job = LearningJob(workspace, {})
    job.cancel()
    job.wait()
    assert (job.step, job.error, len(workspace.steps)) == (None, None, 1)


def learned_again(browser, **answers):
    """Send the form, wait for learning, and return the new step's options."""
    assert browser.get("/columns").status_code == 200
    reply = browser.post("/columns/learn", json=answers).json
    while reply.get("state") == "running":
        time.sleep(0.05)  # polling without a pause would starve the thread that learns
        reply = browser.get("/columns/job").json
    assert reply == {"state": "ready"}
    assert browser.post("/columns/accept", json={}).json["state"] == "accepted"
    assert "<script>" not in browser.get("/columns").text
    return browser.workspace.current.options


@pytest.mark.parametrize(
    "options",
    [
        {"holdout": "25%", "ignore": ["weekday(opened)"], "time": "opened"},
        {"target": "amount", "weight": "age"},
        {"target": "amount", "exposure": "age"},
        {"positive": "bad", "budget": "10%", "derive": ["ratio = amount / age"]},
        {"positive": "bad", "bands": "no 20%, yes", "only": ["age", "home"]},
        {"algorithm": "c45", "simplify": True, "ignore": ["id"]},
    ],
)
@pytest.mark.sweep
def test_the_form_of_opened_rules_learns_the_same_rules(client, path, options):
    model = rulegen.learn(path, no_estimate=True, **options)
    browser = client(path, model, holdout=options.get("holdout"))
    learned_again(browser)
    assert browser.workspace.current.model.fingerprint == model.fingerprint


def test_ticks_force_in_an_identifier_and_leave_out_a_derived_value(client, path):
    browser = client(path, no_estimate=True)
    learned_again(browser, inputs={"id": True, "weekday(opened)": False})
    columns = browser.workspace.current.rule_set.column
    assert (columns["id"].use, columns["weekday(opened)"].use) == ("input", "aside")


def test_a_policy_can_be_replaced_by_a_learned_list(client, path, tmp_path):
    (tmp_path / "policy.sql").write_text("CASE WHEN age < 30 THEN 'refer' ELSE 'accept' END")
    browser = client(path, rulegen.load(tmp_path / "policy.sql", path, positive="bad"))
    assert "sets aside" in browser.get("/columns").text
    assert learned_again(browser) == {"target": "y", "positive": "bad", "simplify": True}


def open_columns(page, server):
    page.goto(server.address)
    page.get_by_role("tab", name="Columns").click()
    expect(page.locator("#learn")).to_be_visible()


def test_the_table_agrees_with_a_recount_and_learning_obeys_the_form(page, served, path):
    server = served(path, no_estimate=True)
    open_columns(page, server)
    table, rows = pd.read_csv(path), page.locator("#learn tbody tr")
    for position, name in enumerate(table):
        expect(rows.nth(position).locator("label")).to_have_text(name)
        figures = [str(table[name].isna().sum()), str(table[name].nunique())]
        expect(rows.nth(position).locator(".figure")).to_have_text(figures)
    for name, text in {"id": "like an ID", "opened": "DD/MM/YYYY", "home": "<b>boat</b>"}.items():
        expect(rows.nth(NAMES.index(name))).to_contain_text(text)
    page.get_by_label("Filter columns").fill("left out")
    expect(page.locator("#learn tbody tr:visible label")).to_have_text(["id", "region"])
    page.get_by_label("Filter columns").fill("")

    page.get_by_label(f"Learn from {ODD}").uncheck()
    page.get_by_label("Max rules").fill("few")
    page.get_by_role("button", name="Learn again").click()
    expect(page.get_by_label("Max rules")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Max rules").fill("3")
    page.locator("#learn-target").select_option("home")
    page.get_by_label("Positive class").select_option("rent")
    page.get_by_role("button", name="Learn again").click()
    expect(page.locator("#learn")).to_be_hidden()
    options = {"target": "home", "positive": "rent", "max_rules": 3, "ignore": [ODD, "y"]}
    assert server.workspace.current.options == options | {"no_estimate": True}
    assert len(server.workspace.steps) == 2


def test_a_budget_a_day_is_set_up_in_a_form_that_survives_a_reload(page, served, path):
    server = served(path, positive="bad", no_estimate=True)
    page.goto(server.address)
    page.get_by_role("button", name="Learn again…").click()
    page.get_by_label("Alerts").check()
    page.get_by_label("Time", exact=True).select_option("opened")
    page.get_by_label("Value to catch").select_option("age")
    page.get_by_label("Learn from home").uncheck()
    page.get_by_label("Budget").fill("1/day")
    page.reload()
    page.get_by_role("button", name="Learn again").click()
    expect(page.locator("#learn")).to_be_hidden()
    chosen = {"time": "opened", "value": "age", "budget": "1/day", "ignore": ["home"]}
    assert server.workspace.current.options == chosen | {"positive": "bad", "no_estimate": True}


def test_a_policy_keeps_its_rules_under_a_new_positive_class_and_holdout(
    page, served, path, tmp_path
):
    (tmp_path / "policy.sql").write_text("CASE WHEN age < 30 THEN 'refer' ELSE 'accept' END")
    server = served(path, rulegen.load(tmp_path / "policy.sql", path))
    workspace = server.workspace
    workspace.edit({"add": "age > 70 -> refer"})
    edited = [(rule.when, rule.then) for rule in workspace.current.rule_set.all_rules]
    open_columns(page, server)
    page.get_by_label("Positive class").select_option("bad")
    page.get_by_label("Holdout", exact=True).fill("25%")
    page.get_by_label("Max rules").fill("3")
    page.click("#learn-recount")
    expect(page.locator("#learn .error")).to_contain_text("Only the positive class")
    page.get_by_label("Max rules").fill("")
    page.click("#learn-recount")
    expect(page.locator("#learn")).to_be_hidden()
    step = workspace.current
    assert [(rule.when, rule.then) for rule in step.rule_set.all_rules] == edited
    assert (step.rule_set.outcome.positive, step.on_holdout.whole.rows) == ("bad", 100)


def test_learning_survives_a_reload_and_asks_before_it_replaces_an_edit(
    page, served, path, monkeypatch
):
    server = served(path, no_estimate=True)
    workspace = server.workspace
    release = held_back(workspace, monkeypatch)
    open_columns(page, server)
    page.get_by_role("button", name="Learn again").click()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Learn again").click()
    expect(page.locator("#learn-progress")).to_have_text("waiting for the test")
    workspace.edit({"name": "R1=Young"})
    page.reload()
    expect(page.locator("#learn-progress")).to_have_text("waiting for the test")
    release.set()
    expect(page.get_by_role("button", name="Use the new rules")).to_be_visible()
    assert workspace.current.edits
    page.get_by_role("button", name="Use the new rules").click()
    expect(page.locator("#learn")).to_be_hidden()
    assert [bool(step.edits) for step in workspace.steps] == [False, True, False]
