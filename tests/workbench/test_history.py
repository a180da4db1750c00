"""The History tab. test_commands.py runs the commands that it gives."""

import pytest
from helpers import read_rows, save
from tables import customers_file

import rulegen

SMALL = {"max_rules": 1, "no_estimate": True}


def test_steps_show_their_effect_and_can_be_gone_back_to(served, page):
    data, later = customers_file(), customers_file("later.csv", rows=200, seed=1)
    server = served(data, holdout=later, **SMALL)
    server.workspace.edit({"split": "R1=calls:2"})
    server.workspace.edit({"add": "charges > 1500 -> left"})
    before, after = (step.model for step in server.workspace.steps[1:])

    def accuracy(model, path):
        answers = zip(model.predict(path), read_rows(path))
        right = [answer == row["churn"] for answer, row in answers]
        return float(f"{sum(right) / len(right):.1%}"[:-1])

    def score(path):
        change = f"{accuracy(after, path) - accuracy(before, path):+.1f}".replace("-", "−")
        return f"{accuracy(after, path):.1f}%{change}"

    page.goto(server.address + "#tab=history")
    assert "Split R1 on calls\ncalls ≤ 2\ncalls > 2" in page.inner_text("#history-step-1")
    figures = page.locator("#history-step-2 .history-figure").all_text_contents()
    assert figures == ["3+1", score(data), score(later)]
    changed = sum(old != new for old, new in zip(before.predict(data), after.predict(data)))
    assert f"of {changed} training rows" in page.inner_text("#history-step-2")
    assert "--add" in page.inner_text("#history-shell")

    page.press("#history-go-1", "Enter")
    page.wait_for_selector("#history-step-1[aria-current]")
    assert server.workspace.position == 1
    assert page.locator(".is-undone").count() == 1
    assert "--add" not in page.inner_text("#history-shell")
    assert page.evaluate("document.activeElement.id") == "history-go-1"


@pytest.mark.parametrize(
    ("options", "score"),
    [
        ({"cost": "left=3"}, "Cost"),
        ({"positive": "left", "budget": "10%"}, "Cases found"),
        ({"positive": "left", "bands": "call 20%, wait"}, "wait: rate"),
        ({"target": "calls", "outcome": "quantity"}, "Variation explained"),
        ({"target": "calls", "exposure": "years"}, "Actual over expected"),
    ],
)
def test_each_outcome_has_its_score_and_users_text_stays_text(client, options, score):
    rows = [[x % 50, 1 + x % 2, x % 7, "left" if x % 50 > 40 else "stayed"] for x in range(300)]
    data = save("t.csv", [["x", "years", "calls", "churn"], *rows])
    browser = client(data, holdout="25%", no_estimate=True, **options)
    browser.workspace.edit({"name": "R1=</b><script>'"})
    text = browser.get("/history").text
    assert text.count(f">{score}<") == 2
    assert "Named R1" in text
    assert "Changed no answer" in text
    assert "<script>" not in text


def test_scores_of_another_target_are_not_compared(client):
    browser = client(customers_file(), **SMALL)
    browser.workspace.push(browser.workspace.learned(SMALL | {"target": "plan", "max_rules": 2}))
    text = browser.get("/history").text
    assert "Learned rules again for plan" in text
    assert "max rules: 2" in text
    assert "Repeat step 2" in text
    assert "worse" not in text


def test_rules_that_save_will_replace_can_be_downloaded_as_they_were(client):
    rulegen.learn(data := customers_file(), **SMALL).save("rules.json")
    opened = rulegen.load("rules.json")
    browser = client(data, opened, output="rules.json")
    browser.workspace.edit({"split": "R1=calls"})
    assert "rules.json" not in browser.get("/history").text
    assert browser.get("/history/start").text == opened.emit("json")


@pytest.mark.parametrize("body", [{"position": 7}, {"position": "0"}, []])
def test_a_step_that_does_not_exist_is_refused(client, body):
    assert client(customers_file(), **SMALL).post("/history/go", json=body).status_code == 400
