"""Bands and budgets where the names, the edits or the new rows are not the usual ones."""

import random
from datetime import date, timedelta
from functools import cache

import pytest

import rulegen

BANDS, BACKWARDS = "decline 25%, refer 10%, approve", "approve 70%, refer 10%, decline"


def book(risky="x", target="y", case="bad", other="good"):
    pick, rows = random.Random(0), []
    for j in range(400):
        row = {"x": pick.randrange(100), "z": pick.randrange(100)}
        rows.append(row | {target: case if row[risky] > 65 and j % 9 else other})
    return rows


@cache
def bands():
    return rulegen.learn(book(), "y", positive="bad", bands=BANDS, no_estimate=True)


@pytest.mark.parametrize(
    ("target", "case", "other"), [("y", "bad", "good"), ("repaid", 0, 1), ("y", "not paid", "paid")]
)
def test_approving_the_worst_rows_is_refused(target, case, other):
    with pytest.raises(rulegen.RulegenError, match="Write 'decline 20%, refer 10%, approve'"):
        rulegen.learn(book("x", target, case, other), target, positive=case, bands=BACKWARDS)


@pytest.mark.parametrize(("target", "case", "other"), [("y", "good", "bad"), ("default", 0, 1)])
def test_a_good_outcome_may_be_approved_first(target, case, other, caplog):
    rows = book("x", target, case, other)
    rulegen.learn(rows, target, positive=case, bands="approve 30%, decline", no_estimate=True)
    assert "'approve' takes the rows with the highest rate" in caplog.text


def test_a_share_without_its_sign_is_no_name():
    with pytest.raises(rulegen.RulegenError, match="without its % sign"):
        rulegen.learn(book(), "y", positive="bad", bands="decline 25%, refer 10")
    tiers = rulegen.learn(book(), "y", positive="bad", bands="tier 1 30%, tier 2", no_estimate=True)
    assert set(tiers.predict(book())) == {"tier 1", "tier 2"}


def test_a_budget_for_each_day_is_not_refreshed_without_dates():
    rows = [{"day": date(2024, 1, 1) + timedelta(j % 50)} | row for j, row in enumerate(book())]
    model = rulegen.learn(rows, "y", positive="bad", budget="1/day", time="day", no_estimate=True)
    for undated in (book(), book("z")):
        with pytest.raises(rulegen.RulegenError, match=r"needs the dates in the column .day."):
            model.refresh(undated)


def test_another_answer_comes_out_of_the_last_band():
    rows = book()
    answers = bands().edit(rows, add="x > 85 -> manual").refresh(rows).predict(rows)
    assert answers.count("manual") == sum(row["x"] > 85 for row in rows)
    assert answers.count("decline") / len(rows) == pytest.approx(0.25, abs=0.0201)
    assert answers.count("refer") / len(rows) == pytest.approx(0.10, abs=0.0201)


@pytest.mark.parametrize("outcome", [{}, {"y": None}])
def test_rows_without_outcomes_are_counted(outcome):
    rows = [{"x": row["x"], "z": row["z"]} | outcome for row in book()]
    edited = bands().edit(rows, add="x < 10 -> decline")
    assert f"changes for {sum(row['x'] < 10 for row in rows)} of 400 rows" in edited.changes
    for model in (edited, bands().recount(rows)):
        model.save("rules.json")
        assert f"{model.predict(rows).count('approve')}" in rulegen.load("rules.json").emit()
    with pytest.raises(rulegen.RulegenError, match=r"nothing can be learned|no column"):
        bands().refresh(rows)


@pytest.mark.parametrize("has_blanks", [False, True])
def test_a_refresh_drops_a_guard_that_is_no_longer_needed(has_blanks):
    old = rulegen.learn(book(), "y", positive="bad", bands="decline 30%, approve", no_estimate=True)
    rows = [row | {"x": 1} for row in book("z")]
    rows[0]["x"] = None if has_blanks else 1
    new = old.refresh(rows)
    assert new.predict([{"x": None, "z": 1}]) == ["approve"]
    assert new.predict([{"x": 1, "z": None}]) == ["decline"]
    assert "Old rules: giving approve to" in new.changes


def test_an_alert_whose_rows_go_to_the_default_is_not_called_replaced():
    def rows(*risky):
        return [{"g": g, "y": "bad" if g in risky else "good"} for g in "abcdefgh" * 30]

    old = rulegen.learn(rows("a"), "y", positive="bad", budget="13%", no_estimate=True)
    assert "dropped: its rows go to F1" in old.refresh(rows("b")).changes


def test_starting_from_a_policy_does_not_claim_that_no_row_is_flagged(caplog):
    rulegen.learn(
        book("z"), "y", positive="bad", budget="55%", start_from=bands(), no_estimate=True
    )
    assert "flag no rows" not in caplog.text
