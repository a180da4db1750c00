"""The examples, the docs and the saved formats stay true."""

import json
import os
import re
import runpy
import shutil
import sqlite3
import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import jsonschema
import manual
import openpyxl
import pytest
import typer.main
from helpers import (
    LOANS,
    PENGUINS,
    ROOT,
    WEATHER,
    cli,
    compiled,
    examples,
    need,
    only_in_a_full_run,
    refused,
    save,
)
from hypothesis import given
from strategies import OPTIONS, tables
from tables import customers_file

import rulegen
from rulegen.cli.commands import app
from rulegen.emit import literals
from rulegen.scoring.probes import probe_rows

TABLES = {
    "weather": [WEATHER],
    "loans": [LOANS, "--target", "類型"],
    "penguins": [PENGUINS, "--target", "species", "--missing", "NA"],
    "penguin-mass": [PENGUINS, "--target", "body_mass_g", "--missing", "NA", "--max-rules", 4],
}
OTHERS = {name: [] for name in ("Rules.java", "rules.go", "Rules.cs", "rules.xlsx")}
OTHERS |= {"dbt_model.sql": ["--to", "dbt", "--select", "weather"], "cases.csv": ["--to", "cases"]}
SCHEMA = json.loads((ROOT / "docs/rule-file.schema.json").read_text())
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
WORKED_EXAMPLES = [
    page
    for page in PAGES
    if page.parent.name == "guides" or "<!-- output" in page.read_text("utf-8")
]
SLOW_PAGES = {"policy", "alerts-and-bands", "explain-a-model", "counts-over-earlier-rows"}


@pytest.mark.parametrize("folder", TABLES)
def test_the_outputs_are_current(folder):
    names = [f"rules.{extension}" for extension in ("txt", "tree", "py", "sql", "json")]
    cli("compile", *TABLES[folder], *(f"--output={name}" for name in names))
    for name in names:
        if os.environ.get("UPDATE"):
            shutil.copy(name, ROOT / "examples" / folder)
        assert Path(name).read_bytes() == (ROOT / "examples" / folder / name).read_bytes(), name


def test_generated_python_passes_the_linters():
    only_in_a_full_run()
    awkward = [
        ["l", "Class", "when", "n", "y"],
        *[
            [a, f"{b},5 €", f"{c}/1/2024", n, a + b + c + n > 45]
            for a in (1, 2)
            for b in (3, 4)
            for c in (20, 21)
            for n in (19, 20)
        ]
        * 3,
    ]
    models = [
        rulegen.learn(customers_file(), simplify=s, missing=m)
        for s, m in ((False, ()), (True, "-1"))
    ]
    models += [
        rulegen.learn(save("t.csv", awkward), algorithm="id3"),
        rulegen.learn(WEATHER, max_rules=1),
        rulegen.learn("customers.csv", weight="calls"),
        rulegen.learn("customers.csv", "charges"),
    ]
    for j, model in enumerate(models):
        for layout in ("flat", "nested"):
            save(f"rules_{layout}{j}.py", model.emit("python", layout=layout))
        save(f"frames{j}.py", model.emit("pandas"))
    for tool in (
        ["black", "--check"],
        ["ruff", "check", "--isolated", "--target-version", "py39"],
        ["mypy", "--strict", "--exclude", "frames"],  # pandas has no types of its own
    ):
        done = subprocess.run(
            [sys.executable, "-m", *tool, "."], capture_output=True, text=True, check=False
        )
        assert not done.returncode, done.stdout + done.stderr


def holds(new, old):
    """Whether all of the old data is in the new."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    return (
        len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old
    )


@pytest.mark.parametrize(
    "saved", sorted(ROOT.glob("tests/fixtures/*.json")), ids=lambda path: path.stem
)
def test_a_file_of_every_format_version_opens_whole(saved):
    """These files are never written again."""
    old, done = json.loads(saved.read_text(encoding="utf-8")), cli("compile", saved, "--to", "json")
    new = json.loads(done.out)
    assert holds(new, old | {"version": new["version"]})
    assert compiled(save("again.json", new)) == new
    jsonschema.validate(new, SCHEMA)
    assert len(done.err.splitlines()) == 1
    jsonschema.validate(old, SCHEMA)
    cli("verify", saved)


@examples(25)
@given(tables(), OPTIONS)
def test_rule_files_fit_the_schema(table, options):
    saved, validator = (
        json.loads(table.learn(**options).emit("json")),
        jsonschema.Draft202012Validator(SCHEMA),
    )
    validator.validate(saved)
    saved["fallbacks"][0]["when"].append({"column": "x", "in": [], "above": 1})
    assert not validator.is_valid(saved)


@pytest.mark.parametrize("simplify", [False, True])
def test_the_c_example_agrees_with_the_reference_evaluator(simplify):
    compiler = need("cc")
    save(
        "t.csv",
        Path(customers_file()).read_text().replace("max", 'é""??/\\').replace("calls", "calls\\"),
    )
    model = rulegen.learn("t.csv", simplify=simplify, no_estimate=True)
    rule_set, blank = model._rule_set, {"numeric": "NAN", "boolean": "-1"}
    rows = probe_rows(rule_set)
    cells = [
        ", ".join(
            blank.get(c.kind, "0") if row.get(c.name) is None else literals.c(row[c.name])
            for c in rule_set.columns
        )
        for row in rows
    ]
    calls = "".join(
        f'a = predict(&(struct row){{{row}}}); printf("%s %s\\n", a.rule, a.label);\n'
        for row in cells
    )
    code = model.emit(template=ROOT / "examples/templates/function.c.j2")
    save("rules.c", f"{code}#include <stdio.h>\nint main(void) {{ struct answer a;\n{calls}}}\n")
    subprocess.run([compiler, "-std=c99", "-Wall", "-Werror", "rules.c", "-o", "rules"], check=True)
    found = subprocess.run(["./rules"], capture_output=True, text=True, check=True).stdout
    assert found.splitlines() == [f"{rule.id} {rule.then}" for rule in map(rule_set.match, rows)]


@pytest.mark.parametrize("name", OTHERS)
def test_the_other_outputs_are_current(name):
    cli("compile", WEATHER, *OTHERS[name], "-o", name)
    if os.environ.get("UPDATE"):
        shutil.copy(name, ROOT / "examples/weather")
    ours, saved = Path(name), ROOT / "examples/weather" / name
    assert contents(ours) == contents(saved)


def contents(path):
    if path.suffix != ".xlsx":
        return path.read_bytes()
    return [list(sheet.values) for sheet in openpyxl.load_workbook(path)]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("ok\n{{ rulez }}", "line 2: 'rulez' is undefined"),
        ("\n\n{% for %}", "line 3"),
        ("{{ 1 / 0 }}", "division by zero"),
    ],
)
def test_a_broken_template_is_named_with_its_line(template, message):
    assert message in refused("compile", WEATHER, "--template", save("t.j2", template))


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", WORKED_EXAMPLES, ids=name_of)
def test_a_page_runs_and_shows_real_output(page, monkeypatch):
    if page.stem in SLOW_PAGES:
        only_in_a_full_run()
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.syspath_prepend(Path.cwd())
    # The workbench starts as usual, and then returns instead of waiting for a browser.
    monkeypatch.setattr("rulegen.cli.workbench._serve", lambda *_, **__: None)
    text = page.read_text(encoding="utf-8")
    real = manual.Reader().follow(text)
    if os.environ.get("UPDATE"):
        page.write_text(real, encoding="utf-8")
    assert page.read_text(encoding="utf-8") == real
    blocks = manual.BLOCK.finditer(text)
    assert not [b[0] for b in blocks if b["language"] in ("text", "sql") and b["excerpt"] is None]
    if page.stem in CLAIMS:
        CLAIMS[page.stem]()


def the_view_counts_the_rows_of_the_listing():
    with closing(sqlite3.connect("birds.db")) as database:
        counts = database.execute("SELECT rule_id, prediction, count(*) FROM scored GROUP BY 1, 2")
        rules = rulegen.load("rules.json").rules
        assert set(counts) == {(rule.id, rule.then, rule.rows) for rule in rules if rule.rows}


def the_window_counts_only_earlier_payments():
    import duckdb

    query = "SELECT card, paid, amount, payments_last_hour, spent_last_hour FROM history"
    with duckdb.connect("cards.duckdb") as database:
        rows = database.execute(query).fetchall()
        assert database.execute("SELECT count(rule_id) FROM alerts").fetchone() == (len(rows),)
    payments = defaultdict(list)
    for card, paid, amount, *_ in rows:
        payments[card].append((paid, amount))
    for card, paid, _, count, spent in rows:
        start = paid - timedelta(hours=1)
        earlier = [amount for time, amount in payments[card] if start <= time < paid]
        assert (count, spent) == (len(earlier), pytest.approx(sum(earlier)))


# These check what a page says about the files that its commands leave behind.
CLAIMS = {
    "deploy": the_view_counts_the_rows_of_the_listing,
    "counts-over-earlier-rows": the_window_counts_only_earlier_payments,
}


def test_the_card_log_is_what_its_script_writes(capsys):
    runpy.run_path(ROOT / "examples/card-log/simulate.py", run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "examples/card-log/payments.csv").read_text()


def test_the_links_lead_to_files_and_headings():
    pages = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "examples/README.md"]
    assert not [(name_of(page), link) for page in pages for link in manual.broken_links(page)]


def test_a_link_to_a_missing_file_or_heading_is_reported():
    save("other.md", "# The `diff` command\n```sh\n# comment\n```\n")
    broken = ["gone.md", "other.md#comment", "#gone"]
    links = ["other.md", "other.md#the-diff-command", "#title", *broken]
    save("page.md", "# Title\n" + " ".join(f"[text]({link})" for link in links))
    assert manual.broken_links(Path("page.md")) == broken


def test_the_docs_mention_every_command_option_and_package():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for name, command in typer.main.get_command(app).commands.items():
        assert f"rulegen {name}" in text
        assert not [
            o
            for p in command.params
            for o in p.opts
            if o[0] == "-" and not re.search(rf"{o}\b", text)
        ]
    assert not [
        p.name
        for p in ROOT.glob("rulegen/[a-z]*")
        if p.name != "py.typed" and f"rulegen/{p.name}" not in text
    ]
