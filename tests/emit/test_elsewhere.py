"""Java, Go, C#, Excel, dbt and cases, and the files and gates that go with them."""

import json
import os
import subprocess
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest
import spreadsheets
from accented import accented
from helpers import WEATHER, cli, need, read_rows, refused, save
from openpyxl.formula.translate import Translator
from tables import RATIO, customers_file, noise, orders_file

import rulegen
from rulegen.check import toolchains
from rulegen.scoring.probes import probe_rows

PROGRAMS = {"Rules.java": "javac", "rules.go": "go", "Rules.cs": "mcs", "rules.mjs": "node"}


@pytest.mark.parametrize("name", PROGRAMS)
def test_verify_runs_the_code_and_sees_a_change(name):
    need(PROGRAMS[name])
    model = rulegen.learn(data := orders_file(rows=500), derive=RATIO)
    model.edit(name={"R1": "\\u000a */ C:\\users"}, note={"R1": 'two\nlines "é" 😀'}).save("r.json")
    cli("compile", "r.json", "-o", name, *([] if "js" in name else ["--package", "risk"]))
    assert "agrees" in cli("verify", "r.json", name, "--data", data).out
    save(name, Path(name).read_text(encoding="utf-8").replace(" <= ", " < "))
    assert "DIFFERS" in cli("verify", "r.json", name, status=1).out
    assert "does not run" in cli("verify", "r.json", save(name, "nonsense"), status=1).out


def test_java_is_cut_into_methods():
    need("javac")
    model = rulegen.learn(noise(1500), algorithm="id3")
    assert "part2()" in (source := model.emit("java"))
    assert model.verify(save("Rules.java", source)).passed


@pytest.mark.parametrize("name", ["Rules.java", "rules.go", "Rules.cs"])
def test_a_large_tree_is_nested(name):
    need(PROGRAMS[name])
    model = rulegen.learn(noise(300), algorithm="id3")
    cli("compile", save("r.json", model.emit("json")), "-o", name)
    tests = [
        line for line in Path(name).read_text("utf-8").splitlines() if line.strip()[:3] == "if "
    ]
    assert len({line.index("if") for line in tests}) > 2  # flat code has at most two levels
    assert model.verify(name).passed


def test_probabilities_are_those_of_the_rules():
    need("go")
    source = rulegen.learn(WEATHER, max_rules=1).emit("go", package="main")
    save(
        "main.go",
        'package main\nimport "fmt"\n'
        'func main() { row, _ := NewRow().Build(); fmt.Print(Probabilities(row)["yes"]) }',
    )
    command = ["go", "run", "main.go", save("rules.go", source)]
    assert float(subprocess.run(command, capture_output=True, check=True).stdout) == 9 / 14


# For each language: the caller's file and source, and the commands that run it.
CALLERS = {
    "Rules.java": (
        "Main.java",
        """public class Main { public static void main(String[] a) {
        System.out.println(Rules.predict(Rules.Row.builder().income(90.0).years(5.0).build()));
        try { Rules.Row.builder().income(90.0).build(); }
        catch (IllegalStateException e) { System.out.println(e.getMessage()); } } }""",
        ["javac Rules.java Main.java", "java Main"],
    ),
    "rules.go": (
        "main.go",
        """package main
        import "fmt"
        func main() { income, years := 90.0, 5.0
        row, _ := NewRow().Income(&income).Years(&years).Build()
        _, err := NewRow().Income(&income).Build()
        fmt.Println(Predict(row), err) }""",
        ["go run main.go rules.go"],
    ),
    "Rules.cs": (
        "Main.cs",
        """using System; using main; class Caller { static void Main() {
        Console.WriteLine(Rules.Predict(new Row { Income = 90, Years = 5 }));
        try { Rules.Predict(new Row { Income = 90 }); }
        catch (InvalidOperationException e) { Console.WriteLine(e.Message); } } }""",
        ["mcs -out:main.exe Main.cs Rules.cs", "mono main.exe"],
    ),
}


def printed_by(commands):
    for command in commands:
        program, *arguments = command.split()
        done = subprocess.run([need(program), *arguments], capture_output=True, check=True)
    return done.stdout.decode()


@pytest.mark.parametrize("name", CALLERS)
def test_a_caller_can_neither_swap_nor_omit_a_field(name):
    path, source, commands = CALLERS[name]
    save(path, source)
    package = [] if "java" in name else ["--package", "main"]
    for columns in (["income", "years"], ["years", "income"]):
        rows = [{"income": i, "years": j} for i in range(0, 100, 10) for j in range(0, 100, 10)]
        labels = ["good" if row["income"] > 50 > row["years"] else "bad" for row in rows]
        table = [[*(row[column] for column in columns), y] for row, y in zip(rows, labels)]
        cli("compile", save("t.csv", [[*columns, "y"], *table]), "-o", name, *package)
        assert printed_by(commands).lower().split()[:3] == ["good", "never", "set:"]
        assert '"good")' in Path(name).read_text("utf-8")
        message = printed_by(commands[-1:]).lower()
        assert "years" in message and "income" not in message


@pytest.mark.parametrize("to, suffix", [("go", ".go"), ("csharp", ".cs"), ("java", ".java")])
def test_code_matches_both_spellings_of_an_accent(to, suffix):
    need({"go": "go", "csharp": "mcs", "java": "javac"}[to])
    model, rows = accented()
    # Without its call of Normalize, C# behaves as under invariant globalization.
    source = model.emit(to).replace(".Normalize()", ".ToString()")
    replies = toolchains.run(source, suffix, model._rule_set, rows).replies
    assert replies == [(rule.id, rule.then) for rule in model.explain(rows)]


def test_csharp_answers_for_half_an_emoji():
    model, _ = accented()
    save("Rules.cs", model.emit("csharp"))
    caller = r"""using Rulegen; class Caller { static void Main() {
        System.Console.Write(Rules.Predict(new Row { City = "cre\u0300me \ud83d" })); } }"""
    save("Main.cs", caller)
    assert printed_by(CALLERS["Rules.cs"][2]) == "sweet"


def test_excel_reads_odd_cells_as_predict_does():
    need("soffice")
    numbers = [{"x": x, "y": "low" if x < 5 else "high"} for x in range(10)] * 5
    numbers += [{"x": "", "y": "blank"}] * 9
    by_number = rulegen.learn(numbers, numeric="x", missing="x=-999.0").edit(
        add="x is missing -> blank"
    )
    by_text, rows = accented()
    padded = ["Zürich\u00a0", "\t Zürich \u3000", "Zü\u00a0rich", "\u00a0", "#N/A"]
    cases = {
        "x.xlsx": (by_number, "x", ["#N/A", "#DIV/0!", "n/a", "null", -999, "-999", "7\u00a0", 2]),
        "city.xlsx": (by_text, "city", [row["city"] for row in rows] + padded),
    }
    for path, (model, _, cells) in cases.items():
        book = openpyxl.load_workbook(save(path, model.emit("excel")))
        sheet = book["Try"]
        formulas = [Translator(cell.value, cell.coordinate) for cell in sheet[2][1:]]
        sheet.delete_rows(2, sheet.max_row)
        for i, cell in enumerate(cells):
            filled = [formula.translate_formula(row_delta=i) for formula in formulas]
            for j, value in enumerate([cell, *filled], 1):
                sheet.cell(i + 2, j, value)
        book.save(path)
    answers = spreadsheets.recalculated(list(cases))
    for path, (model, name, cells) in cases.items():
        rules = model.explain([{name: cell} for cell in cells])
        assert answers[path] == [(rule.id, rule.then) for rule in rules]


def test_what_is_missing_or_cannot_be_said_is_named(monkeypatch):
    cli("compile", WEATHER, "-o", "r.json", "-o", "Rules.java")
    assert "--layout" in refused("compile", "r.json", "--to", "go", "--layout", "nested")
    assert "--package" in refused("compile", "r.json", "--to", "go", "--package", "a.b")
    assert "my-rules" in refused("compile", "r.json", "-o", "my-rules.java")
    assert "--select" in refused("compile", "r.json", "--to", "dbt")
    monkeypatch.setenv("PATH", "")
    assert "needs javac" in refused("verify", "r.json", "Rules.java")


def test_cases_have_the_answers_of_predict():
    model = rulegen.learn(customers_file())
    rows = read_rows(path := save("cases.csv", model.emit("cases")))
    assert [(r["rule_id"], r["prediction"]) for r in rows] == [
        (rule.id, rule.then) for rule in model.explain(path)
    ]
    assert {rule.id for rule in model.rules} <= {row["rule_id"] for row in rows}


def test_a_workbook_imports_again_and_its_text_is_no_formula():
    rows = [
        {"x": x, "c": c, "y": "=A1" if x > 3 and c == "=1+1" else "-b"}
        for x in range(9)
        for c in ("=1+1", "k")
    ]
    model = rulegen.learn(rows * 5, positive="=A1")
    book = openpyxl.load_workbook(save("r.xlsx", model.emit("excel")))
    assert rulegen.load("r.xlsx", rows).predict(rows) == model.predict(rows)
    assert not [cell for row in book["Rules"] for cell in row if cell.data_type == "f"]
    headings, *examples = book["Try"].rows
    assert [cell.value for cell in headings[2:4]] == ["prediction", "rule_id"]
    shown = openpyxl.load_workbook("r.xlsx", data_only=True)["Try"].values
    assert {rule.id for rule in model.rules} <= {row[3] for row in shown}
    assert all([cell.data_type == "f" for cell in row[:4]] == [0, 0, 1, 1] for row in examples)


def test_many_rules_stay_within_the_limits_of_a_formula():
    need("soffice")
    model = rulegen.learn(noise(400), algorithm="id3")
    book = openpyxl.load_workbook(save("r.xlsx", model.emit("excel")))
    formulas = [cell.value for cell in book["Try"][2] if cell.data_type == "f"]
    assert all(len(own) <= 8192 and own.count("IF(") < 60 for own in formulas)
    rows = spreadsheets.type_over("r.xlsx", model._rule_set, probe_rows(model._rule_set)[::40])
    wanted = [(rule.id, rule.then) for rule in map(model._rule_set.match, rows)]
    assert spreadsheets.recalculated(["r.xlsx"])["r.xlsx"] == wanted != []


def test_dbt_builds_the_model():
    import duckdb

    program = need(os.environ.get("DBT", "dbt"))
    rows = [{"c": value, "y": value} for value in ("{{ 1 + 1 }}", "{% endraw %}", "{# x")]
    model = rulegen.learn(rows, algorithm="id3")
    for folder in ("models", "seeds"):
        Path(folder).mkdir()
    save("models/scored.sql", model.emit("dbt", select="inputs", dialect="duckdb", reasons=True))
    save("seeds/inputs.csv", [["c"], *([row["c"]] for row in rows)])
    flags = {"send_anonymous_usage_stats": False}
    save("dbt_project.yml", {"name": "trial", "profile": "trial", "flags": flags})
    output = {"type": "duckdb", "path": "trial.duckdb"}
    save("profiles.yml", {"trial": {"target": "here", "outputs": {"here": output}}})
    done = subprocess.run([program, "build"], capture_output=True, text=True, check=False)
    assert not done.returncode, done.stdout
    found = duckdb.connect("trial.duckdb").sql("SELECT prediction, c FROM scored").fetchall()
    assert sorted(found) == sorted((row["c"], row["c"]) for row in rows)


def test_predict_keeps_types(monkeypatch):
    rulegen.learn([{"x": x, "y": int(x > 4)} for x in range(10)] * 3).save("r.json")
    data = save("t.csv", "x,zip,day,text\n1.5,007,2024-03-31,=1+1\n9,010,,b\n")
    cli("predict", "r.json", data, "-o", "o.parquet", "-o", "o.xlsx")
    first = [1.5, "007", date(2024, 3, 31), "=1+1", 0, 1.0, "R1"]
    assert list(pyarrow.parquet.read_table("o.parquet").to_pylist()[0].values()) == first
    cli("predict", "r.json", "o.parquet", "--as", "again", "-o", "again.xlsx")
    for path in ("o.xlsx", "again.xlsx"):
        cells = openpyxl.load_workbook(path).active[2][:7]
        assert [cell.value for cell in cells] == [*first[:2], datetime(2024, 3, 31), *first[3:]]
        assert cells[3].data_type == "s"
    monkeypatch.setattr("rulegen.formats.typed_output.SHEET_ROWS", 2)
    assert "A sheet holds 1 rows" in refused("predict", "r.json", data, "-o", "o.xlsx")


def test_tables_for_a_spreadsheet():
    cli("compile", data := customers_file(), "-o", "r.json", "-o", "r.csv")
    assert Path("r.csv").read_bytes().startswith("\ufeffrule,".encode())
    cli("evaluate", "r.json", data, "-o", "health.csv")
    model = rulegen.load("r.json")
    assert [(r["id"], int(r["rows"])) for r in read_rows("health.csv")] == [
        (rule.id, rule.rows) for rule in model.rules
    ]


def test_a_change_as_a_gate():
    old = rulegen.learn(rows := [{"x": x, "y": "ab"[x >= 100]} for x in range(200)], numeric="x")
    old.save("old.json")
    old.edit(add="x < 1 -> b", name="R1=a|b").save("new.json")
    files = "old.json", "new.json", save("t.csv", [["x", "y"], *(r.values() for r in rows)])
    found = json.loads(cli("diff", *files, "--json", "--max-changed", "0.5%", "-o", "c.md").out)
    assert (found["changed_rows"], found["rows"], found["passed"]) == (1, 200, True)
    assert found["regions"][0]["when"] == "x < 1"
    text = Path("c.md").read_text(encoding="utf-8")
    assert "changes for 1 of 200 rows" in text and "| added |" in text and "a\\|b" in text
    cli("diff", *files, "--max-changed", "0.49%", status=1)
    assert "Name a table" in refused("diff", *files[:2], "--max-changed", "1%")
