import json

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
    found = report(
        save("t.csv", [list(rows[0]), *(list(row.values()) for row in rows)]), "--algorithm", "id3"
    )
    assert found["rows"] == sum(map(sum, found["confusion"])) == 400
    assert 0.4 < found["accuracy"] < 0.6
    assert 0.4 < found["auc"] < 0.6
    assert "Baseline" in cli("evaluate", customers_file(), "--min-accuracy", 0.85).out


def test_scores_of_saved_rules():
    model = rulegen.learn(customers_file(), max_rules=5)
    model.save("rules.json")
    new, truth = customers_file("new.csv", seed=1), [row[-1] for row in customers(seed=1)[1:]]
    found, pairs = report("rules.json", new), list(zip(truth, model.predict(new)))
    assert found["confusion"] == [
        [pairs.count((a, b)) for b in model.classes] for a in model.classes
    ]
    assert found["baseline"] == truth.count("stayed") / 600
    assert found["per_class"][0]["precision"] == pairs.count(("left", "left")) / model.predict(
        new
    ).count("left")
    assert found["auc"] == pytest.approx(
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
    assert f"Holdout: {found['accuracy']:.1%} right on 600 unseen rows" in listing
    assert f"{found['rules'][0]['accuracy']:.1%}" in next(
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
