"""The Python API as editors, type checkers, notebooks and readers of the manual see it."""

import inspect
import json
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import public_stub
import pytest
from helpers import ROOT, WEATHER, cli, need, only_in_a_full_run
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import rulegen
from rulegen.options import LearnOptions
from rulegen.options.rows import table

PENGUINS = ROOT / "examples/penguins/penguins.csv"
PAGE = (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")
EXAMPLES = "\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.S))
CLASSES = (rulegen.Model, rulegen.Workbench, rulegen.RuleClassifier, rulegen.RuleRegressor)
METHODS = [
    method
    for cls in CLASSES
    for name, method in inspect.getmembers(cls, inspect.isfunction)
    if method.__module__.startswith("rulegen.")
    and (name[0] != "_" or (name == "__init__" and cls is not rulegen.Model))
]
FUNCTIONS = [rulegen.learn, rulegen.load, rulegen.evaluate, rulegen.from_sklearn, *METHODS]


def test_the_stub_matches_the_option_table():
    committed = public_stub.STUB.read_text(encoding="utf-8")
    assert committed == public_stub.stub(), "Run: python tests/public_stub.py"


def test_help_explains_every_parameter():
    unexplained = [
        (function.__qualname__, name)
        for function in FUNCTIONS
        for name in inspect.signature(function).parameters
        if name != "self"
        and not re.search(rf"^ *{name}( \(.*\))?:|`{name}`", function.__doc__, re.M)
    ]
    assert not unexplained
    assert table(LearnOptions)["max_rules"].help in rulegen.learn.__doc__


def test_a_misspelt_keyword_suggests_the_closest():
    with pytest.raises(TypeError, match=r"learn\(\).*'max_rule'.*'max_rules'"):
        rulegen.learn(WEATHER, max_rule=3)
    with pytest.raises(TypeError, match=r"'colums'.*'columns'"):
        rulegen.from_sklearn(DecisionTreeClassifier(), colums=["x"])
    with pytest.raises(TypeError, match=r"'dialekt'.*'dialect'"):
        rulegen.learn(WEATHER, no_estimate=True).emit("sql", dialekt="duckdb")


def test_the_examples_of_the_manual_run():
    shutil.copytree(PENGUINS.parent, "examples/penguins")
    names = {}
    exec(EXAMPLES, names)
    assert len(names["answers"]) == len(names["later"]) == 120


def test_mypy_accepts_the_examples_and_rejects_mistakes():
    only_in_a_full_run()
    mistakes = [
        'rulegen.learn("t.csv", max_rule=3)',
        'rulegen.learn("t.csv", max_rules="three")',
        'model.emit("sql", dialekt="duckdb")',
        'model.emit("sql").decode()',
        'model.emit("excel").encode()',
        "rulegen.RuleClassifier(max_rule=3)",
    ]
    correct = 'rulegen.learn("t", ignore=["a", 2], cost={"y": 5}, min_leaf="5%", budget=0.02)'
    Path("script.py").write_text("\n".join([EXAMPLES, correct, *mistakes]), encoding="utf-8")
    Path("mypy.ini").write_text(f"[mypy]\nmypy_path = {ROOT}\nignore_missing_imports = True\n")
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "script.py"], capture_output=True, text=True
    )
    lines = Path("script.py").read_text(encoding="utf-8").splitlines()
    numbers = re.findall(r"^script.py:(\d+): error", done.stdout, re.M)
    assert {lines[int(number) - 1] for number in numbers} == set(mistakes), done.stdout


@pytest.mark.parametrize(
    ("call", "function"),
    [
        ("rulegen.learn(", rulegen.learn),
        ("rulegen.evaluate(", rulegen.evaluate),
        ("rulegen.load('rules.json').emit(", rulegen.Model.emit),
        ("rulegen.Workbench(", rulegen.Workbench),
        ("rulegen.RuleClassifier(", rulegen.RuleClassifier),
    ],
)
def test_an_editor_completes_every_keyword(call, function):
    only_in_a_full_run()
    need(module="jedi")
    import jedi

    project = jedi.Project(".", added_sys_path=[str(ROOT)])
    script = jedi.Script(f"import rulegen\n{call}", project=project)
    completed = {completion.name for completion in script.complete()}
    assert {f"{name}=" for name in inspect.signature(function).parameters} - completed <= {"self="}


def test_evaluate_gives_the_figures_of_the_command():
    flags = "--target", "species", "--max-rules", "3", "--folds", "3"
    printed = json.loads(cli("evaluate", str(PENGUINS), *flags, "--json").out)
    report = rulegen.evaluate(PENGUINS, "species", max_rules=3, folds=3)
    assert report.figures | {"failures": []} == printed


def test_evaluate_refuses_what_it_cannot_cross_validate():
    for source in (ROOT / "examples/weather/rules.json", "sqlite:///absent.db"):
        with pytest.raises(rulegen.RulegenError, match=r"use model\.evaluate"):
            rulegen.evaluate(source)
    with pytest.raises(rulegen.RulegenError, match="folds"):
        rulegen.evaluate(WEATHER, folds=2.5)


def test_a_lazy_frame_is_taken_wherever_a_frame_is():
    frame = pl.DataFrame({"x": [1.5, 2.5, 7.5, 8.5] * 10, "y": list("aabb") * 10})
    lazy, labels = frame.lazy(), frame["y"].to_list()
    model = rulegen.learn(lazy, holdout=lazy)
    assert model.rules == rulegen.learn(frame).rules == rulegen.Workbench(lazy).model.rules
    assert model.predict(lazy) == model.refresh(lazy).predict(frame) == labels
    assert model.evaluate(lazy).figures == model.evaluate(frame).figures
    assert rulegen.evaluate(lazy).figures == rulegen.evaluate(frame).figures
    inputs = lazy.select("x")
    assert list(rulegen.RuleClassifier().fit(inputs, labels).predict(inputs)) == labels
    tree = DecisionTreeClassifier().fit(frame.select("x"), labels)
    assert rulegen.from_sklearn(tree, inputs, labels).predict(lazy) == labels
    with pytest.raises(rulegen.RulegenError, match=r"could not collect.*absent"):
        rulegen.learn(lazy.select("absent"))


def test_a_notebook_shows_a_few_rules_and_escapes_text():
    rows = [{"<i>x": f"<b>{n}", "<u>y": f"<script>{n}"} for n in range(20)] * 3
    model = rulegen.learn(rows, algorithm="id3", no_estimate=True)
    shown = model._repr_html_()
    assert shown.count("<tr>") == 13 and "8 more lines" in shown and "model.emit" in shown
    edited = model.edit(answer="R1=<script>5", name="R2=<b>name")
    for result in (edited, model.evaluate(rows), model.diff(edited, rows)):
        html = result._repr_html_()
        assert "<table>" in html and "&lt;script&gt;" in html
        assert not re.search("<(i|b|u|script)>", html)
    assert "Verification passed" in model.verify()._repr_html_()


def test_a_forest_is_refused_with_the_recipe_for_explaining_it():
    forest = RandomForestClassifier(2).fit(pd.DataFrame({"x": [0, 1]}), [0, 1])
    with pytest.raises(rulegen.RulegenError, match=r"its predictions.*explain-a-model\.md"):
        rulegen.from_sklearn(forest)


def test_a_pickle_names_the_function_that_every_release_has():
    model = rulegen.load(ROOT / "examples/weather/rules.json")
    assert pickle.dumps(model, protocol=0).startswith(b"crulegen.api\n_unpickled\n")
