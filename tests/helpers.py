import csv
import importlib.util
import io
import json
import math
import os
import re
import shutil
import subprocess
import sys
import types
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from rulegen.cli.main import main
from rulegen.formats import sources
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table.training import training_table

ROOT = Path(__file__).parents[1]
WEATHER = ROOT / "examples/weather/weather.tsv"
LOANS = ROOT / "examples/loans/loans.tsv"
PENGUINS = ROOT / "examples/penguins/penguins.csv"


# A test that needs any other program runs only with --full.
QUICK_PROGRAMS = {"node", "dot", "sqlite3", "chromium", "chromium-browser"}
LEFT_OUT = "It runs only with --full."


def is_full_run():
    return "RULEGEN_FULL" in os.environ


def only_in_a_full_run():
    if not is_full_run():
        pytest.skip(LEFT_OUT)


def examples(count):
    """Return the settings of a property test, which draws `count` cases in a full run."""
    if "EXAMPLES" in os.environ:
        return settings(max_examples=count * int(os.environ["EXAMPLES"]))
    return settings(max_examples=count if is_full_run() else math.ceil(count / 3))


def need(program=None, module=None):
    """Skip without it, except in CI, which installs everything."""
    if program and Path(program).name not in QUICK_PROGRAMS:
        only_in_a_full_run()
    found = shutil.which(program) if program else importlib.util.find_spec(module)
    if not found:
        (pytest.fail if os.environ.get("RULEGEN_NO_SKIPS") else pytest.skip)(
            f"{program or module} is not installed"
        )
    return found


def on(*names):
    """Run a test on these engines, each server in one worker. "mysql" brings MariaDB too."""
    names += ("mariadb",) * ("mysql" in names)
    marked = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
    return pytest.mark.parametrize("engine", marked, indirect=True)


@dataclass
class Done:
    status: int
    out: str
    err: str


def cli(*args, stdin=b"", status=0):
    """Run the command in this process, and check its exit status."""
    streams = [io.TextIOWrapper(io.BytesIO(data), write_through=True) for data in (stdin, b"", b"")]
    named = dict(zip(("stdin", "stdout", "stderr"), streams))
    with (
        mock.patch.multiple(sys, argv=["rulegen", *map(str, args)], **named),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    done = Done(ended.value.code or 0, *(s.buffer.getvalue().decode() for s in streams[1:]))
    assert status in (None, done.status), done
    return done


def refused(*args, **given):
    """The message of a run that ends in one error and no output."""
    done = cli(*args, status=2, **given)
    assert not done.out
    assert len(re.findall("(?m)^Error: ", done.err)) == 1
    return done.err[done.err.index("Error: ") :]


def save(name, content):
    """Write bytes, text, JSON from a dict, or CSV from a list of rows."""
    if isinstance(content, list):
        text = io.StringIO()
        csv.writer(text).writerows(content)
        content = text.getvalue()
    content = json.dumps(content) if isinstance(content, dict) else content
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def compiled(*args):
    return json.loads(cli("compile", *args, "--to", "json").out)


def module(source):
    loaded = sys.modules["generated"] = types.ModuleType("generated")
    exec(compile(source, "generated.py", "exec"), loaded.__dict__)
    return loaded


def in_node(sources, rows):
    """For each JavaScript module, the [id, label] that it gives each of its rows."""
    script = """
        import { readFileSync } from "node:fs";
        const answers = [];
        for (const [source, rows] of JSON.parse(readFileSync(0, "utf8"))) {
          const encoded = Buffer.from(source).toString("base64");
          const rules = await import("data:text/javascript;base64," + encoded);
          answers.push(rows.map((row) => [rules.explain(row).id, rules.predict(row)]));
        }
        console.log(JSON.stringify(answers));
    """
    given = json.dumps(list(zip(sources, rows)), default=str)
    command = [need("node"), "--input-type=module", "-e", script]
    done = subprocess.run(command, input=given, capture_output=True, encoding="utf-8", check=False)
    assert not done.returncode, done.stderr[-1000:]
    return json.loads(done.stdout)


def read_rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if str(path).endswith("tsv") else ","))


def edited(change, source=WEATHER):
    saved = compiled(source)
    save("old.json", saved)
    change(saved)
    return save("new.json", saved)


def ids(listing):
    return re.findall(r"(?m)^([RF]\d+) ", listing)


def table_of(rows, **given):
    """The typed table that the learner sees."""
    raw = sources.read(rows, ReadOptions())
    return training_table(raw, ColumnOptions.of(given), ReadOptions(), LearnOptions.of(given))


def as_saved(rule_set):
    """With the highest id on record, as a rule file has it."""
    return rule_set.with_body(rule_set.body)
