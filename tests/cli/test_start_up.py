"""What a run imports, and the short cuts that keep a small run short."""

import os
import subprocess
import sys
from pathlib import Path

import black
import pytest
import typer
from helpers import save
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2 import DictLoader, Environment
from typer.core import TyperCommand
from typer.testing import CliRunner

import rulegen
from rulegen.cli.parsing import Command
from rulegen.emit import render

ROOT = Path(__file__).parents[2]
RULES, TABLE = (str(ROOT / "examples/weather" / name) for name in ("rules.json", "weather.tsv"))
COMMAND = "from rulegen.cli.main import main; main()"
NOT_FOR_RULE_FILES = ("numpy", "pyarrow", "pandas", "sqlglot", "chardet", "pydantic")


def imported(program, *args):
    """Run a program, and return the names of the modules that it ended with."""
    report = "import atexit, sys; atexit.register(lambda: print('\\n', *sys.modules))"
    command = [sys.executable, "-c", f"{report}\n{program}", *args]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()[-1].split()


def within(modules, *packages):
    return [name for name in modules if f"{name}.".startswith(tuple(f"{p}." for p in packages))]


def test_the_command_writes_code_from_a_rule_file_without_numpy_or_arrow(tmp_path):
    names = ("r.sql", "r.py", "r.js", "R.java", "r.go", "R.cs", "r.pmml", "r.json", "r.txt")
    outputs = [f"--output={tmp_path / name}" for name in names]
    modules = imported(COMMAND, "compile", RULES, *outputs)
    assert "rulegen.emit.sql" in modules
    assert not within(modules, *NOT_FOR_RULE_FILES, "black")


def test_the_library_writes_code_from_a_rule_file_without_numpy_or_arrow():
    program = "import rulegen\nfor to in sys.argv[2:]: rulegen.load(sys.argv[1]).emit(to)"
    modules = imported(program, RULES, "sql", "python", "pandas")
    assert "rulegen.emit.series" in modules
    assert not within(modules, *NOT_FOR_RULE_FILES, "typer")


def test_two_rule_files_are_compared_without_numpy_or_arrow():
    modules = imported(COMMAND, "diff", RULES, RULES)
    assert "rulegen.check.diff" in modules
    assert not within(modules, *NOT_FOR_RULE_FILES)


def test_a_plain_compile_imports_no_other_job():
    modules = imported(COMMAND, "compile", TABLE, "--to", "python", "--max-depth", "3")
    assert "rulegen.check.estimate" in modules
    jobs = ("learner.alerts", "learner.bands", "learner.lists", "policy", "workbench", "interop")
    assert not within(modules, *(f"rulegen.{job}" for job in jobs))
    assert set(within(modules, "rulegen.db")) <= {"rulegen.db", "rulegen.db.urls"}
    assert not within(modules, "pandas", "sqlglot", "pydantic", "rich", "black", "flask")


@pytest.mark.parametrize("flag", ["--text", "--texts", "--whole", "--number"])
@pytest.mark.parametrize(
    "value", ["3", "007", "3.0", "3.5", ".5", "1.2.3", ".", "-1", "٣", "", "x"]
)
def test_values_are_converted_as_typer_converts_them(flag, value):
    def show(
        text: str | None = None,
        texts: list[str] | None = None,
        whole: int | None = None,
        number: float | None = None,
    ):
        print(repr((text, texts, whole, number)))

    def result(command_class):
        app = typer.Typer(rich_markup_mode=None)
        app.command("edit", cls=command_class)(show)
        return CliRunner().invoke(app, [flag, value])

    ours, typers = result(Command), result(TyperCommand)
    if isinstance(ours.exception, rulegen.RulegenError):  # the refusal is in our own words
        assert typers.exit_code == 2
        assert repr(value) in str(ours.exception)
    else:
        assert (ours.exit_code, ours.output) == (typers.exit_code, typers.output)


TEXTS = st.text("ab '\"\\#é界\u00a0\t(,", min_size=1, max_size=30).map("x{}x".format)
NUMBERS = st.sampled_from([1, 2.5, -3, 1e-7, 1e22, 123456789.25])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(name=TEXTS, label=TEXTS, cell=TEXTS | NUMBERS, layout=st.sampled_from(["nested", "flat"]))
def test_python_is_as_black_would_format_it(name, label, cell, layout):
    other = "other" if isinstance(cell, str) else cell * 3
    rows = [{name: cell, "answer": label}, {name: other, "answer": "no"}] * 20
    code = rulegen.learn(rows, no_estimate=True).emit("python", layout=layout)
    assert code == black.format_str(code, mode=black.Mode())


def rendered(folder, source):
    cache = render.CompiledTemplates(str(folder))
    environment = Environment(loader=DictLoader({"t": source}), bytecode_cache=cache)
    return environment.get_template("t").render(n=2)


def test_a_compiled_template_is_kept_until_its_source_or_settings_change(tmp_path, monkeypatch):
    assert rendered(tmp_path, "{{ n }}") == "2"
    assert rendered(tmp_path, "{{ n + 1 }}") == "3"
    monkeypatch.setattr(Environment, "compile", None)
    assert rendered(tmp_path, "{{ n + 1 }}") == "3"
    monkeypatch.setitem(render.SETTINGS, "trim_blocks", False)
    with pytest.raises(TypeError):  # it tries to compile again
        rendered(tmp_path, "{{ n + 1 }}")


@pytest.mark.parametrize("kept_bytes", [0, 20, 100])
def test_a_damaged_compiled_template_is_ignored(tmp_path, kept_bytes):
    rendered(tmp_path, "{{ n }}")
    [entry] = tmp_path.iterdir()
    os.truncate(entry, kept_bytes)
    assert rendered(tmp_path, "{{ n }}") == "2"


def test_templates_work_where_nothing_can_be_kept(tmp_path):
    assert rendered(tmp_path / "absent", "{{ n }}") == "2"


@pytest.mark.parametrize("command", ["compile", "inspect"])
def test_a_command_in_the_callers_process_leaves_arrow_able_to_read_pandas(command):
    program = """
import contextlib
from rulegen.cli.main import main
with contextlib.suppress(SystemExit):
    main()
import pandas, pyarrow
print(pyarrow.array(pandas.Series([1.0, None])).null_count)
"""
    table = save("t.csv", "x,y\n1,A\n2,B\n")
    arguments = [sys.executable, "-c", program, command, table]
    done = subprocess.run(arguments, capture_output=True, encoding="utf-8", check=True)
    assert "Error" not in done.stderr
    assert done.stdout.splitlines()[-1] == "1"
