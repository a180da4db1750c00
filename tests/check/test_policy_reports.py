"""Cross-validation and reports on a loan book in which some rows have no outcome."""

import json
import random
import sqlite3
from contextlib import closing

import pytest
from helpers import cli, save

BANDS = ["--positive", "bad", "--bands", "decline:20%,refer:15%,approve"]


def loans(name="t.csv", lowest=0):
    """Write 300 loans, of which those with a debt of 90 or more have no outcome."""
    draw, rows = random.Random(0), [["debt", "status"]]
    for number in range(300):
        debt = lowest + number % (100 - lowest)
        status = "bad" if draw.random() < (debt / 100) ** 2 else "good"
        rows.append([debt, "" if debt >= 90 else status])
    return save(name, rows)


def test_cross_validated_bands_count_every_row_and_trip_the_gate():
    arguments = ["evaluate", loans(), *BANDS, "--folds", 2, "--max-flagged", "5%"]
    decisions = json.loads(cli(*arguments, "--json", status=1).out)["decisions"]
    assert [decision["then"] for decision in decisions] == ["decline", "refer", "approve"]
    assert sum(decision["rows"] for decision in decisions) == 300
    assert sum(decision["unlabelled"] for decision in decisions) == 30
    done = cli(*arguments, status=1)
    assert f"Failed: {300 - decisions[-1]['rows']} alerts" in done.err
    assert "on 300 rows" in done.out
    assert "Accuracy" not in done.out and "Predicted" not in done.out


@pytest.mark.parametrize("options", [[], ["--group", "customer_id"]])
def test_cross_validation_keeps_the_groups_of_rows_with_no_outcome(options):
    rows = [[f"c{n // 5}", n % 7, "" if n % 10 == 0 else "ab"[n // 5 % 2]] for n in range(500)]
    data = save("t.csv", [["customer_id", "x", "y"], *rows])
    figures = json.loads(cli("evaluate", data, *options, "--folds", 2, "--json").out)
    assert figures["folds_by"] == "group"
    assert sum(decision["rows"] for decision in figures["decisions"]) == 500


@pytest.mark.parametrize("source", [["t.csv"], ["sqlite:///t.db", "--table", "t"]])
def test_a_blank_weight_with_no_outcome_is_the_mean_weight(source):
    rows = [(1, 4000, "good")] * 30 + [(2, 8000, "bad")] * 10 + [(2, None, None)] * 10
    save("t.csv", [["x", "w", "y"], *([cell or "" for cell in row] for row in rows)])
    with closing(sqlite3.connect("t.db")) as db, db:
        db.execute("CREATE TABLE t (x INTEGER, w REAL, y TEXT)")
        db.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    cli("compile", "t.csv", "--weight", "w", "--positive", "bad", "-o", "rules.json")
    done = cli("evaluate", "rules.json", *source, "--json")
    assert "each has the mean weight, 5000." in done.err
    assert json.loads(done.out)["decisions"][0]["share"] == pytest.approx(130 / 250)


def test_a_failed_drift_gate_names_the_rules_that_changed():
    cli("compile", loans(), *BANDS, "-o", "rules.json")
    done = cli("evaluate", "rules.json", loans("new.csv", 70), "--fail-on-drift", status=1)
    assert "Failed: The coverage of R1" in done.err


def test_a_listing_of_bands_does_not_explain_lift():
    cli("compile", loans(), *BANDS, "-o", "rules.json")
    listing = cli("compile", "rules.json").out
    assert "Cases are the rows where status is bad." in listing
    assert "Lift" not in listing


def test_a_policy_is_not_ranked_and_needs_no_recount_for_unknown_outcomes():
    cli("compile", loans(), "--positive", "bad", "-o", "rules.json")
    assert "highest rates" in cli("compile", "rules.json").out
    edit = ["edit", "rules.json", "--data", "t.csv", "--add"]
    cli(*edit, "debt >= 90 -> decline", "-o", "policy.json")
    assert "highest rates" not in cli("compile", "policy.json").out
    cli(*edit, "debt >= 90 -> bad", "-o", "unknown.json")
    message = cli("compile", "unknown.json", "-o", "rules.pmml").err
    assert "no probabilities, as none of the rows of" in message
    assert "recount with" not in message.lower()
