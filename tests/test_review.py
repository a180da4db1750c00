"""Listings, evaluation, diffs and hand edits."""

import csv
import io
import json
import re
import subprocess
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from helpers import LOANS, WEATHER, cli, compiled, examples, in_node, module, need, refused, save
from hypothesis import given
from markdown_it import MarkdownIt
from rich.cells import cell_len
from scipy.stats import fisher_exact
from sklearn.metrics import roc_auc_score
from strategies import OPTIONS, tables
from tables import customers, customers_file, noise

import rulegen
from rulegen.check.diff import compare
from rulegen.check.statistics import fisher_test
from rulegen.options import EmitOptions
from rulegen.report import plain

HOSTILE = [
    "=1+1",
    "@x",
    "-2+3",
    "a;=1",
    "<script>alert(1)</script>",
    "a|b",
    "*b* [l](u) `c` &amp;",
    'q"\\N',
    "\x1b[31m",
]


def hostile():
    return rulegen.learn([{"=name": v, "+y": v} for v in HOSTILE] * 3, algorithm="id3")


def ids(listing):
    return re.findall(r"(?m)^([RF]\d+) ", listing)


def test_the_listing_is_aligned_wrapped_and_plain_in_a_pipe():
    lines = [
        line
        for line in cli("compile", LOANS, "--target", 1).out.splitlines()
        if re.match(r"R\d", line)
    ]
    assert len({cell_len(line.rstrip(" !")) for line in lines}) == 1
    assert [line.endswith("!") for line in lines] == [False, True, False]
    many = rulegen.learn([{"c": f"value {n}", "y": n % 2} for n in range(40)] * 5)
    assert max(map(cell_len, plain.text(many._rule_set, EmitOptions(width=80)).splitlines())) <= 80
    assert "\x1b" not in hostile().emit()
    assert "\x1b[1m" in plain.text(many._rule_set, EmitOptions(colour=True))


def test_sorting_and_filtering():
    assert ids(cli("compile", WEATHER, "--sort", "coverage", "--class", "NO").out) == [
        "R4",
        "R3",
        "F1",
        "F2",
    ]
    for to in ("text", "markdown", "html"):
        sorted_list = cli(
            "compile", customers_file(), "--simplify", "--sort", "coverage", "--to", to
        ).out
        assert "in the order of the Order column" in sorted_list


def test_no_cell_of_the_decision_table_is_a_formula():
    out = hostile().emit("csv")
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(out), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if re.match(r'[\s"]*[=+\-@]', cell)]
    assert "'=1+1" in out


def test_markdown_keeps_text_as_text():
    tokens = MarkdownIt().enable("table").parse(hostile().emit("markdown"))
    cells = [b for a, b in pairwise(tokens) if a.type == "td_open"]
    assert {child.type for cell in cells for child in cell.children} == {"text"}
    assert {"a|b", *HOSTILE[4:7]} <= {"".join(c.content for c in cell.children) for cell in cells}


@pytest.mark.parametrize(
    "model",
    [
        hostile,
        lambda: rulegen.learn(WEATHER, simplify=True),
        lambda: rulegen.learn(WEATHER, max_rules=1),
    ],
)
def test_graphviz_renders_the_dot(model):
    model = model()
    done = subprocess.run(
        [need("dot"), "-Tsvg"], input=model.emit("dot").encode(), capture_output=True, check=True
    )
    drawn = " ".join(ElementTree.fromstring(done.stdout).itertext())
    assert not done.stderr
    assert all(f"{rule.id}: " in drawn for rule in model.rules)
    assert all(value in drawn for value in HOSTILE[4:7] if value in model.classes)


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


@examples(80)
@given(tables(), OPTIONS, OPTIONS)
def test_diff_reports_a_row_exactly_when_the_labels_differ(table, first, second):
    old = table.learn(**first)
    rows = table.unseen(old)
    table.rows = table.rows[: len(table.rows) * 3 // 4]
    new = table.learn(**second)
    rows += table.unseen(new)
    old, new = old._rule_set, new._rule_set
    regions = compare(old, new).regions
    for row in rows:

        def passes(when, row=row):
            return all(t.passes(old.column[t.column].read(row[t.column])) for t in when)

        inside = [
            (r.old, r.new) for r in regions if passes(r.when) and not any(map(passes, r.unless))
        ]
        before, after = old.match(row), new.match(row)
        assert inside == [(before, after)] * (before.then != after.then)
    assert compare(old, old.without_evidence()).equivalent


def edited(change, source=WEATHER):
    saved = compiled(source)
    save("old.json", saved)
    change(saved)
    return save("new.json", saved)


def test_diff_sees_meaning_and_not_wording():
    out = cli("diff", "old.json", edited(lambda saved: saved["rules"].pop(0)), WEATHER).out
    assert "Equivalent" in out
    assert "another rule id: those of R1" in out
    out = cli(
        "diff",
        "old.json",
        edited(lambda saved: saved["rules"][0].update(then="no")),
        WEATHER,
        status=1,
    ).out
    assert "4 of 14 rows" in out
    assert re.search(r"outlook = overcast +yes \(R1\) +no \(R1\) +4", out)


def test_diff_sees_a_new_missing_marker():
    table = save("t.csv", "c,y\n" + "a,A\nb,B\nb,B\nb,B\n,A\n" * 9)
    cli("compile", table, "-o", "old.json")
    cli("compile", table, "--missing", "unknown", "-o", "new.json")
    out = cli("diff", "old.json", "new.json", save("new.csv", "c\nunknown\na\n"), status=1).out
    assert re.search(r"c = unknown +B \(F1\) +A \(R1\) +1", out)


def test_an_edit_wins_and_its_figures_are_unknown_until_recounted():
    def change(saved):
        saved["rules"].insert(0, {"when": [{"column": "windy", "in": [True]}], "then": "no"})

    done = cli("compile", edited(change))
    assert ids(done.out) == ["R6", "R1", "R2", "R3", "R4", "R5", "F1", "F2"]
    assert "%" not in done.out
    assert "R1 overlaps R6" in done.err
    assert "R3 can never fire" in done.err
    python = module(cli("compile", "new.json", "--to", "python").out)
    assert python.predict({"outlook": "overcast", "windy": True, "humidity": ""}) == "no"
    with pytest.raises(ValueError, match="recount"):
        python.predict_proba({"outlook": "overcast", "windy": True, "humidity": ""})
    cli("verify", "new.json")
    cli("compile", "new.json", "--data", WEATHER, "-o", "new.json")
    model = rulegen.load("new.json")
    assert [(r.id, r.rows, r.correct) for r in model.rules[:2]] == [("R6", 6, 3), ("R1", 2, 2)]
    assert not re.search("edited|unknown", cli("compile", "new.json").err)


def test_reordered_classes_and_a_misspelt_value_are_noticed():
    assert "unknown" in cli("compile", edited(lambda saved: saved["classes"].reverse())).out
    misspelt = edited(lambda saved: saved["rules"][0]["when"][0].update({"in": ["Overcast"]}))
    assert "never has 'Overcast'" in cli("compile", misspelt, "--data", WEATHER).err


def test_recounting_a_tree_keeps_it():
    cli("compile", WEATHER, "-o", "rules.json")
    new = save(
        "t.tsv", WEATHER.read_text() + "foggy\thot\thigh\tTRUE\tyes\nsunny\thot\t\tTRUE\tmaybe\n"
    )
    cli("compile", "rules.json", "--data", new, "-o", "rules.json")
    out = cli("compile", "rules.json", "--to", "tree").out
    assert "93.8% right on 16 recounted rows" in out
    assert "outlook = sunny (6 rows)" in out


@pytest.mark.parametrize(
    "to", ["text", "tree", "python", "sql", "json", "javascript", "markdown", "csv", "dot", "html"]
)
def test_a_name_and_a_note_are_kept_as_text(to, sqlite):
    note = 'Agreed\nby risk\r"""*/ </script> \\'
    done = cli(
        "compile",
        edited(lambda saved: saved["rules"][0].update(name="Cloudy\rx", note=note)),
        "--to",
        to,
    )
    assert all(word in done.out for word in ("Cloudy", "Agreed", "by risk"))
    assert "edited" not in done.err
    row = {"outlook": "overcast", "windy": True, "humidity": "high"}
    if to == "python":
        assert module(done.out).explain(row).note == note
    if to == "javascript":
        assert in_node([done.out], [[row]]) == [[["R1", "yes"]]]
    if to == "sql":
        sqlite.load({"outlook": "nominal", "windy": "boolean", "humidity": "nominal"}, [row])
        assert sqlite.run(f"SELECT {done.out} FROM t") == [("yes",)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"then": "yse"}, "rule R1, \"then\": 'yse' is not one of the classes"),
        ({"thne": "no"}, "unknown key 'thne'. Closest match: 'then'"),
        ({"id": "R2"}, "must be unique"),
        ({"when": [{"column": "outlok", "in": []}]}, "Closest match: 'outlook'"),
        ({"when": [{"column": "outlook", "above": 1}]}, "is nominal, so test it with"),
        ({"when": [{"column": "windy", "in": ["true"]}]}, "expected true or false"),
        ({"when": [{"column": "outlook", "in": ["?"]}]}, "counts as missing"),
    ],
)
def test_a_bad_edit_is_named(change, message):
    assert message in refused("compile", edited(lambda saved: saved["rules"][0].update(change)))
