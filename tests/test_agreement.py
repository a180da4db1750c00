"""One meaning: the tree, the rules and every target give the same answer on every row."""

import os
import sqlite3
import subprocess
import sys
from collections import Counter
from unittest.mock import patch

import pandas as pd
import pytest
import spreadsheets
from helpers import PENGUINS, as_saved, examples, in_node, module, need, on, save
from hypothesis import given
from hypothesis import strategies as st
from pmml_engines import ENGINES, in_engine
from strategies import OPTIONS, any_tables, tables

import rulegen
from rulegen.check import toolchains
from rulegen.emit import code, series
from rulegen.model.columns.column import show
from rulegen.model.language.words import word
from rulegen.options import EmitOptions

LAYOUTS = st.sampled_from(["flat", "nested"])


def small_rule_sets_laid_out(layout):
    """The typed targets have no option for the layout, so their limits are moved."""
    limit = 0 if layout == "nested" else 10**6
    return patch.multiple("rulegen.model.program", MOST_FLAT_RULES=limit, MOST_REPEATED_TESTS=limit)


def reference(model, rows):
    return [(rule.id, rule.then) for rule in map(model._rule_set.match, rows)]


def as_text(row):
    return {name: "" if cell is None else str(cell) for name, cell in row.items()}


def walk(rule_set, row):
    node = rule_set.tree.nodes[0]
    while node.children:
        value = rule_set.value(rule_set.column[node.column], row)
        fitting = [child for child in node.children if child.test.passes(value)]
        assert len(fitting) <= 1
        if not fitting:
            break
        [node] = fitting
    return node.rule.id, node.then


@examples(150)
@given(any_tables(), OPTIONS)
def test_tree_rules_python_and_reloaded_json_agree(table, options):
    model = table.learn(**options)
    rows = table.unseen(model)
    wanted = reference(model, rows)
    if model._rule_set.tree:
        assert [walk(model._rule_set, row) for row in rows] == wanted
    for layout in ("flat", "nested"):
        python = module(code.python(model._rule_set, EmitOptions(layout), formatted=False))
        for form in (rows, map(as_text, rows)):
            assert repr([(python.explain(r).id, python.predict(r)) for r in form]) == repr(wanted)
    if model.classes:
        assert list(map(python.predict_proba, rows)) == model.predict_proba(table.arrow(rows))
    model.save("rules.json")
    loaded = rulegen.load("rules.json")
    assert loaded.emit("json") == model.emit("json")
    assert loaded._rule_set == as_saved(model._rule_set) or table.sizes or table.quantity
    assert [(rule.id, rule.then) for rule in loaded.explain(table.arrow(rows))] == wanted


@examples(60)
@given(any_tables(), OPTIONS, LAYOUTS)
def test_pandas_agrees(table, options, layout):
    model = table.learn(**options)
    rows = table.unseen(model)
    generated = module(series.pandas(model._rule_set, EmitOptions(layout), formatted=False))
    arrow = table.arrow(rows)
    frames = [
        arrow.to_pandas(),
        arrow.to_pandas(strings_to_categorical=True, date_as_object=False),
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        pd.DataFrame(map(as_text, rows)),
    ]
    for frame in frames:
        frame.index = [n // 2 for n in reversed(range(len(rows)))]
        labels, ids = generated.predict(frame), generated.explain(frame)["rule_id"]
        assert repr(list(zip(ids.tolist(), labels.tolist()))) == repr(reference(model, rows))
        assert labels.index.equals(frame.index)
    assert generated.predict(frames[0].iloc[:0]).empty


def test_pandas_reads_markers_formats_and_zones_as_the_model_does():
    frame = pd.DataFrame(
        {
            "code": [-999, 1, 5, 9] * 30,
            "price": ["$1,200.50", "$30", "$2,000", "$7", "$15"] * 24,
            "sent": pd.date_range("2024-03-30", periods=120, freq="50min", tz="Europe/Paris"),
        }
    )
    frame["y"] = (frame.code % 3 + frame.price.str.len() + (frame.sent.dt.hour > 11)).map(
        "c{}".format
    )
    model = rulegen.learn(frame, algorithm="id3", missing="code=-999", derive="hour(sent)")
    assert {column.name for column in model._rule_set.used} >= {"code", "price", "hour(sent)"}
    found = module(model.emit("pandas")).explain(frame)["rule_id"].tolist()
    assert found == [rule.id for rule in model.explain(frame)]


def test_the_row_functions_say_what_to_use_for_a_frame():
    model, frame = (
        rulegen.learn(PENGUINS, "species", max_rules=3),
        pd.read_csv(PENGUINS, sep=None, engine="python"),
    )
    python = module(model.emit("python"))
    with pytest.raises(TypeError, match="compile the rules to pandas"):
        python.predict(frame)
    assert python.predict(frame.iloc[0]) == model.predict(frame)[0]


def test_javascript_agrees():
    sources, inputs, wanted = [], [], []

    @examples(60)
    @given(any_tables(), OPTIONS, LAYOUTS)
    def collect(table, options, layout):
        model = table.learn(**options)
        rows = table.unseen(model)
        sources.append(model.emit("javascript", layout=layout))
        inputs.append(rows + [as_text(row) for row in rows])
        wanted.append([list(answer) for answer in reference(model, rows)] * 2)

    collect()
    assert in_node(sources, inputs) == wanted


COMPILED = {"java": (".java", "javac"), "go": (".go", "go"), "csharp": (".cs", "mcs")}


@pytest.mark.parametrize("to", COMPILED)
def test_compiled_languages_agree(to):
    suffix, program = COMPILED[to]
    need(program)

    @examples(15)
    @given(any_tables(), OPTIONS, LAYOUTS)
    def check(table, options, layout):
        model = table.learn(**options)
        with small_rule_sets_laid_out(layout):
            rows, source = table.unseen(model), model.emit(to)
        found = toolchains.run(source, suffix, model._rule_set, rows)
        assert (found.replies, found.warnings) == (reference(model, rows), []), source
        if to == "go":
            save("rules.go", source)
            for command in ("gofmt -d rules.go", "go vet rules.go"):
                done = subprocess.run(command.split(), capture_output=True, text=True, check=False)
                assert not done.stdout + done.stderr

    check()


def test_excel_agrees():
    need("soffice")
    wanted = {}

    @examples(25)
    @given(any_tables(), OPTIONS, LAYOUTS)
    def collect(table, options, layout):
        model, path = table.learn(**options), f"book{len(wanted)}.xlsx"
        try:
            with small_rule_sets_laid_out(layout):
                save(path, model.emit("excel"))
        except rulegen.RulegenError as error:
            assert "Excel cannot hold" in str(error)
            return
        rows = spreadsheets.type_over(path, model._rule_set, table.unseen(model))
        wanted[path] = reference(model, rows)

    collect()
    assert sum(map(len, wanted.values())) > 500
    for path, found in spreadsheets.recalculated(list(wanted)).items():
        assert found == wanted[path], path


@pytest.mark.parametrize("program", ENGINES)
def test_pmml_agrees(program):
    need("java")
    documents, inputs, wanted = [], [], []

    @examples(60)
    @given(
        any_tables(), OPTIONS, st.sampled_from(["as learned", "rate", "on unknown", "added rule"])
    )
    def collect(table, options, form):
        label = table.rows[0]["y"]
        if form == "rate" and not table.quantity and len({row["y"] for row in table.rows}) > 1:
            options = options | {"positive": label}
        model = table.learn(**options, on_unknown=label if form == "on unknown" else None)
        if form == "added rule" and (rule := model.rules[-1:]) and rule[0].when != "otherwise":
            model = model.edit(add=[f"{rule[0].when} -> {word(model.fallbacks[-1].then)}"])
        rows = table.unseen(model)
        documents.append(model.emit("pmml"))
        inputs.append(rows + [as_text(row) for row in rows])
        answers = [{"rule_id": rule, "prediction": then} for rule, then in reference(model, rows)]
        if "probability(" in documents[-1]:
            for answer, shares in zip(answers, model.predict_proba(table.arrow(rows))):
                answer |= {f"probability({show(k)})": pytest.approx(v) for k, v in shares.items()}
        wanted.append(answers * 2)

    collect()
    assert sum("probability(" in document for document in documents) > 15
    for document, rows, found, answers in zip(
        documents, inputs, in_engine(program, documents, inputs), wanted
    ):
        for row, own, answer in zip(rows, found, answers, strict=True):
            assert isinstance(own, dict), (own, row, document)
            assert {key: own[key] for key in answer} == answer, (row, document)


def check_on(engine, table, options, layout, portable, untyped):
    model = table.learn(**options)
    rows = table.unseen(model)
    dialect = (
        None if portable and engine.dialect in ("sqlite", "duckdb", "postgres") else engine.dialect
    )
    if untyped:
        pads = [
            {name: f" {cell} " if n % 2 else cell or "?" for name, cell in as_text(row).items()}
            for n, row in enumerate(rows)
        ]
        engine.load(dict.fromkeys(table.kinds, "nominal"), pads)
    else:
        engine.load(table.kinds, rows)
    settings = {"dialect": dialect, "layout": layout, "untyped": untyped}
    select, expression = model.emit("sql", select="t", **settings), model.emit("sql", **settings)
    found = engine.run(
        f"SELECT n, rule_id, prediction, (\n{expression}) FROM (\n{select}) AS answered"
    )
    plain = float if isinstance(model.fallbacks[0].then, float) else lambda label: label
    for (_, rule, *labels), wanted, row in zip(
        sorted(found), reference(model, rows), rows, strict=True
    ):
        # SQLite before 3.43 reads the text of very small numbers a bit off.
        tiny = any(isinstance(cell, float) and 0 < abs(cell) < 1e-290 for cell in row.values())
        if not (
            untyped
            and tiny
            and engine.dialect == "sqlite"
            and sqlite3.sqlite_version_info < (3, 43)
        ):
            assert [(rule, plain(label)) for label in labels] == [wanted] * 2, row


@on("sqlite", "duckdb", "postgres", "mysql", "spark")
def test_sql_agrees(engine):
    @examples({"spark": 20, "sqlite": 100}.get(engine.dialect, 45))
    @given(any_tables(), OPTIONS, LAYOUTS, st.booleans(), st.booleans())
    def check(table, options, layout, portable, untyped):
        check_on(engine, table, options, layout, portable, untyped)

    check()


@examples(100)
@given(tables(plain=True), OPTIONS, st.booleans())
def test_every_figure_can_be_recounted(table, options, positive):
    labels = {row["y"] for row in table.rows}
    if positive and len(labels) > 1:
        options = options | {"positive": table.rows[0]["y"]}
    rule_set = table.learn(**options)._rule_set
    fired = Counter(rule_set.match(row).id for row in table.rows)
    assert fired == Counter({rule.id: rule_set.rows(rule) for rule in rule_set.body.listed})
    assert len(rule_set.body.listed) <= options.get("max_rules", 10**6)
    assert min(fired.values()) >= min(options.get("min_leaf", 1), len(table.rows))
    if "positive" not in table.options(options):
        right = Counter(r.id for row in table.rows if (r := rule_set.match(row)).then == row["y"])
        assert right == {
            rule.id: rule_set.figures(rule)["correct"] for rule in rule_set.body.listed
        }
    for row in [] if rule_set.body.ordered else table.rows:
        values = {column.name: rule_set.value(column, row) for column in rule_set.used}
        assert sum(all(t.passes(values[t.column]) for t in r.when) for r in rule_set.rules) == 1


@examples(60)
@given(any_tables(), OPTIONS)
def test_row_order_changes_no_byte(table, options):
    before = table.learn(**options).emit("json")
    table.random.shuffle(table.rows)
    assert table.learn(**options).emit("json") == before


@examples(40)
@given(tables(), st.booleans())
def test_column_order_changes_no_default_rule(table, simplify):
    before = table.learn(simplify=simplify).rules
    table.kinds = dict(reversed(table.kinds.items()))
    assert table.learn(simplify=simplify).rules == before


@pytest.mark.parametrize("flags", [["--to", "html", "--simplify"], ["--to", "python"]])
@pytest.mark.sweep
def test_hash_seed_and_locale_change_no_byte(flags):
    command = [sys.executable, "-m", "rulegen", "compile", PENGUINS, "--target", "species", *flags]
    settings = [
        {"PYTHONHASHSEED": "1"},
        {"PYTHONHASHSEED": "2", "LC_ALL": "C", "PYTHONIOENCODING": "ascii"},
    ]
    first, second = (
        subprocess.run(command, env=os.environ | env, capture_output=True, check=True).stdout
        for env in settings
    )
    assert first == second
