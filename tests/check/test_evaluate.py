import json
import re

import pytest
from helpers import cli, refused, save
from scipy.stats import fisher_exact
from sklearn.metrics import roc_auc_score
from tables import customers, customers_file, noise

import rulegen
from rulegen.model.outcomes.significance import fisher_test


def report(*args, status=0):
    return json.loads(cli("evaluate", *args, "--json", status=status).out)


def test_cross_validation_does_not_believe_noise():
    rows = noise(400)
    figures = report(
        save("t.csv", [list(rows[0]), *(list(row.values()) for row in rows)]), "--algorithm", "id3"
    )
    assert figures["rows"] == sum(map(sum, figures["confusion"])) == 400
    assert 0.4 < figures["accuracy"] < 0.6
    assert 0.4 < figures["auc"] < 0.6
    assert "Baseline" in cli("evaluate", customers_file(), "--min-accuracy", 0.85).out


@pytest.mark.parametrize("folds", [1, 601])
def test_an_impossible_number_of_folds_is_refused(folds):
    error = refused("evaluate", customers_file(), "--folds", folds)
    assert "--folds must be from 2 to the number of rows, 600." in error


def test_scores_of_saved_rules():
    model = rulegen.learn(customers_file(), max_rules=5)
    model.save("rules.json")
    new, truth = customers_file("new.csv", seed=1), [row[-1] for row in customers(seed=1)[1:]]
    figures, pairs = report("rules.json", new), list(zip(truth, model.predict(new)))
    assert figures["confusion"] == [
        [pairs.count((a, b)) for b in model.classes] for a in model.classes
    ]
    assert figures["baseline"] == truth.count("stayed") / 600
    assert figures["per_class"][0]["precision"] == pairs.count(("left", "left")) / model.predict(
        new
    ).count("left")
    assert figures["auc"] == pytest.approx(
        roc_auc_score(truth, [p["stayed"] for p in model.predict_proba(new)])
    )
    assert not report("rules.json", new, "--fail-on-drift", "--min-recall", "left=0.3")["failures"]
    assert (
        len(
            report("rules.json", new, "--min-accuracy", 0.999, "--min-recall", 0.999, status=1)[
                "failures"
            ]
        )
        == 3
    )
    listing = cli("compile", "rules.json", "--holdout", new).out
    assert f"Holdout: {figures['accuracy']:.1%} right on 600 unseen rows" in listing
    assert f"{figures['rules'][0]['accuracy']:.1%}" in next(
        line for line in listing.splitlines() if line.startswith("R1")
    )


def test_drift():
    cli("compile", customers_file(), "-o", "rules.json")
    header, *rows = customers(seed=1)
    flipped = save(
        "flipped.csv", [header, *([*r[:-1], "left" if r[0] == "pro" else r[-1]] for r in rows)]
    )
    assert (
        "! accuracy changed"
        in cli("evaluate", "rules.json", flipped, "--fail-on-drift", status=1).out
    )
    unlabelled = save(
        "new.csv", [header[:-1], *([r[0].replace("pro", "ultra"), *r[1:-1]] for r in rows)]
    )
    fallen = report("rules.json", unlabelled, "--fail-on-drift", status=1)["fallbacks"]
    assert fallen["causes"][0] == {
        "column": "plan",
        "value": "ultra",
        "rows": sum(r[0] == "pro" for r in rows),
    }
    assert "plan = ultra" in cli("evaluate", "rules.json", unlabelled).out
    assert "need the column 'churn'" in refused(
        "evaluate", "rules.json", unlabelled, "--min-accuracy", 0.5
    )


@pytest.mark.parametrize(
    ("a", "n", "b", "m"),
    [(10, 10, 3, 10), (0, 26000, 2, 50), (500, 1000, 5300, 10000), (0, 0, 0, 5)],
)
def test_chance_is_fishers_tail_doubled(a, n, b, m):
    tails = [fisher_exact([[a, n - a], [b, m - b]], side).pvalue for side in ("less", "greater")]
    assert fisher_test(a, n, b, m) == pytest.approx(min(1, 2 * min(tails)), rel=1e-6)


def test_the_text_the_page_and_the_figures_mark_the_same_rules():
    model = rulegen.learn(customers_file(), positive="left")
    header, *rows = customers(seed=1)
    flipped = ([*row[:-1], "left" if row[0] == "pro" else row[-1]] for row in rows)
    evaluation = model.evaluate(save("flipped.csv", [header, *flipped]))
    drifted = [rule["id"] for rule in evaluation.figures["rules"] if rule["drift"]]
    assert 0 < len(drifted) < len(model.rules)
    assert re.findall(r"^(\w+) .*! rate changed$", str(evaluation), re.M) == drifted
    assert re.findall(r'<tr id="(\w+)" class="flagged"', evaluation.html()) == drifted


def test_alerts_by_value_are_counted_on_rows_without_an_outcome():
    rows = [{"amount": n % 50, "y": "yes" if n % 50 > 45 else "no"} for n in range(300)]
    model = rulegen.learn(rows, positive="yes", budget="10%", value="amount")
    unlabelled = [{"amount": row["amount"]} for row in rows]
    figures = model.evaluate(unlabelled).figures
    assert figures["alerts"] == model.predict(unlabelled).count("yes") > 0
    assert "value_caught" not in figures


def test_drift_allows_for_the_number_of_rules():
    """One rule of forty moves by what would be beyond chance, were it the only one tested."""

    def rows(wrong_in_first):
        wrong = [wrong_in_first] + [10] * 39
        return [
            {"g": f"g{g:02}", "y": "AB"[(g + (n < wrong[g])) % 2]}
            for g in range(40)
            for n in range(100)
        ]

    model = rulegen.learn(rows(10), algorithm="id3")
    assert 0.01 / 81 < fisher_test(90, 100, 73, 100) < 0.01
    assert not model.evaluate(rows(27)).figures["drift"]
    assert [r["id"] for r in model.evaluate(rows(45)).figures["rules"] if r["drift"]] == ["R1"]
