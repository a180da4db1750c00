"""Recorded options learn the same rules again, through `relearn` and through the Options line."""

import csv
import html
import json
import random
import re
import subprocess
from pathlib import Path

import duckdb
import pytest
from helpers import ROOT, cli, compiled, is_full_run, refused, save
from tables import customers

import rulegen

RATE = {"target": "churn", "positive": "left"}
GOALS = [
    {"target": "churn", "simplify": True, "on_unknown": "ask a person"},
    RATE | {"bands": "call 20%, write 30%, wait"},
    RATE | {"budget": "45%", "start_from": "old policy.json"},
    {"target": "charges", "increasing": "calls", "outcome": "quantity"},
    {"target": "active", "positive": "true", "cutoff": 0.45},
    {"target": "calls", "outcome": "quantity", "exposure": "size", "max_rules": 4},
    {"target": "churn", "algorithm": "c45", "cost": "left=3", "weight": "size"},
    RATE | {"precision": 0.6, "value": "size"},
    RATE | {"order": "plan=max,basic,pro,Basic", "split_first": "plan", "count": "size"},
    {"target": "calls", "outcome": "quantity", "max_depth": 2},
]
EXTRAS = {
    "holdout": "30%",
    "min_leaf": "3%",
    "ignore": "Paper*",
    "missing": "-it's $HOME",
    "derive": "long = " + " + ".join(["size * 1.5"] * 9),
    "time": "signup",
    "delimiter": "|",
    "no_estimate": True,
}
SEEDS = range(2 * len(GOALS) if is_full_run() else 4)


def flags(options):
    return [
        "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
        for name, value in options.items()
    ]


def table_file(name, seed, delimiter=","):
    head, *rows = customers(300, seed)
    with open(name, "w", newline="") as file:
        sized = [[1 + number % 3, *row] for number, row in enumerate(rows)]
        csv.writer(file, delimiter=delimiter).writerows([["size", *head], *sized])
    return name


def pasted(listing):
    """Return the arguments that a real shell makes of a listing's Options line."""
    line = re.search(r"(?m)^Options:((?:.*\\\n)*.*)", listing)[1]
    done = subprocess.run(["sh", "-c", f"printf '%s\\0' {line}"], capture_output=True, check=True)
    return done.stdout.decode().split("\0")[:-1]


def save_policy(data):
    policy = save("policy.sql", "CASE WHEN calls > 4 THEN 'left' ELSE 'stayed' END")
    model = rulegen.load(policy, data, target="churn")
    model.edit(data, on_unknown="ask", add="size > 9 -> left").save("old policy.json")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.sweep
def test_drawn_options_are_repeated_exactly(seed):
    draw = random.Random(seed)
    options = GOALS[seed % len(GOALS)] | {k: v for k, v in EXTRAS.items() if draw.random() < 0.5}
    old, new = (table_file(f"{n}.csv", seed + n, options.get("delimiter", ",")) for n in (1, 2))
    save_policy(old)
    cli("compile", old, *flags(options), "-o", "old.json", "-o", "old.html")
    listing = cli("compile", "old.json").out
    assert max(map(len, listing.splitlines())) <= 100
    assert "reproduce" not in listing
    repeated = compiled(old, *pasted(listing), "--no-estimate")
    assert repeated["fingerprint"] == rulegen.load("old.json").fingerprint
    on_page = re.search('class="flags">(.*?)</code>', Path("old.html").read_text("utf-8"))[1]
    in_words = [word.split("=", 1) for word in pasted(f"Options: {html.unescape(on_page)}")]
    assert "=".join(map("=".join, in_words)) == "=".join(pasted(listing))

    cli("refresh", "old.json", new, "--relearn", "-o", "new.json")
    options.pop("no_estimate", None)
    assert json.loads(Path("new.json").read_text("utf-8")) == compiled(new, *flags(options))


def learned(**options):
    return rulegen.learn(table_file("t.csv", 0), "churn", no_estimate=True, **options)


def test_a_frame_and_a_database_give_the_rules_and_the_report_of_a_file():
    old = learned(max_rules=4, only="plan,calls,Paperless", delimiter=",")
    old = old.edit(name={"R1": "Loyal"})
    head, *rows = customers(300, 5)
    rows = [[*row[:-1], "left"] if row[5] > 3 else row for row in rows]
    with duckdb.connect("new.duckdb") as db:
        db.execute("CREATE TABLE t (plan TEXT, Paperless TEXT, calls INTEGER, churn TEXT)")
        cells = [(row[0] or None, row[1], row[5], row[6]) for row in rows]
        db.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", cells)
    records = [dict(zip(("plan", "Paperless", "calls", "churn"), row)) for row in cells]
    file = save("new.csv", [head, *rows])
    models = [
        old.refresh(file, relearn=True),
        old.refresh(records, relearn=True),
        old.refresh("duckdb:///new.duckdb", table="t", relearn=True),
    ]
    changed = sum(was != now for was, now in zip(old.predict(file), models[0].predict(file)))
    assert changed
    for model in models:
        assert model.fingerprint == models[0].fingerprint
        assert f"The answer changes for {changed} of 300 rows" in model.changes
        assert "The name of the old R1 is not carried over: Loyal" in model.changes


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"answer": "R1=left"}, r"R1 \(answer"),
        ({"add": "calls > 9 -> left"}, r"R\d+ \(added\)"),
        ({"merge": "N1"}, r"N1 \(split or merged\)|R\d+ \(split or merged\)"),
    ],
)
def test_edits_are_refused_by_name_and_the_listing_admits_them(edit, named):
    old = learned(max_rules=4)
    edited = old.edit(**edit)
    edited.save("edited.json")
    assert re.search(named, refused("refresh", "edited.json", "t.csv", "--relearn"))
    assert "edited or refreshed" in cli("compile", "edited.json").out
    assert "edited or refreshed" not in str(old.edit(note={"R1": "Checked"}).refresh("t.csv"))


def test_imports_and_changed_starting_rules_are_refused():
    save_policy(table_file("t.csv", 0))
    assert "--start-from" in refused("refresh", "old policy.json", "t.csv", "--relearn")
    assert "come from an import" in cli("compile", "old policy.json").out
    learned(positive="left", budget="45%", start_from="old policy.json").save("rules.json")
    rulegen.load("old policy.json").edit(drop="R1").save("old policy.json")
    assert "has changed" in refused("refresh", "rules.json", "t.csv", "--relearn")
    Path("old policy.json").unlink()
    assert "cannot be found" in refused("refresh", "rules.json", "t.csv", "--relearn")


def test_a_refresh_keeps_the_share_to_hold_out_and_lines_are_not_carried_over():
    learned(holdout="25%", rows="2:200", max_rules=3).save("rules.json")
    assert pasted(cli("compile", "rules.json").out)[-2:] == ["--rows", "2:200"]
    head, *rows = customers(300)
    flipped = [[*row[:-1], "left" if row[-1] == "stayed" else "stayed"] for row in rows]
    cli("refresh", "rules.json", save("new.csv", [head, *flipped]), "-o", "rules.json")
    assert "edited or refreshed" in cli("compile", "rules.json").out
    done = cli("refresh", "rules.json", "new.csv", "--relearn", "-o", "new.json", "-o", "c.html")
    assert "--rows 2:200 chose lines of the earlier file" in done.err
    expected = compiled("new.csv", "--target=churn", "--holdout=25%", "--max-rules=3")
    assert json.loads(Path("new.json").read_text("utf-8")) == expected
    assert expected["fingerprint"] in Path("c.html").read_text("utf-8")


PENGUINS = ROOT / "examples/penguins/penguins.csv"
RELEASED = {
    "4-tree": "--target species --missing NA",
    "1-list": "--target churn --simplify --positive left --cutoff 0.5 --missing none",
    "1-tree": "--target churn --max-rules 8 --missing none",
    "2-quantity": "--target body_mass_g --max-rules 3 --weight year --missing NA",
    "2-weighted": "--target species --simplify --weight year --cost Chinstrap=3 --missing NA",
}


@pytest.mark.parametrize("name", RELEASED)
def test_files_of_released_versions_are_learned_again(name):
    data = table_file("t.csv", 0) if name.startswith("1") else PENGUINS
    new = rulegen.load(ROOT / f"tests/fixtures/version-{name}.json").refresh(data, relearn=True)
    assert (
        new.fingerprint == compiled(data, *RELEASED[name].split(), "--no-estimate")["fingerprint"]
    )


@pytest.mark.parametrize("name", ["2-edited", "3-refreshed"])
def test_edits_in_files_of_released_versions_are_not_lost(name):
    rules = ROOT / f"tests/fixtures/version-{name}.json"
    assert "would lose these edits" in refused("refresh", rules, PENGUINS, "--relearn")


def test_a_recount_holds_out_nothing_that_added_alerts_were_learned_from():
    save_policy(table_file("t.csv", 0))
    model = learned(positive="left", budget="45%", start_from="old policy.json")
    recounted = model.recount("t.csv", holdout="25%")
    assert pasted(str(recounted)) == pasted(str(model))
    assert "holdout" not in json.loads(recounted.emit("json"))
