import csv
import errno
import io
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from helpers import WEATHER, cli, read_rows, refused, save

import rulegen
from rulegen.cli import terminal
from rulegen.targets import TARGETS

COMMAND = [sys.executable, "-m", "rulegen"]


@pytest.mark.parametrize(
    "name", [n for n, t in TARGETS.items() if t.extensions and not t.is_binary]
)
def test_a_saved_file_compiles_to_every_target_chosen_by_extension(name):
    direct = cli("compile", WEATHER, "--to", name)
    assert "5 rules for play (the last column, by default)" in direct.err
    cli("compile", WEATHER, "-o", "saved.json")
    out = Path("Rules" + TARGETS[name].extensions[0])
    assert not cli("compile", "saved.json", "-o", out).out
    assert out.read_bytes().decode() == direct.out == rulegen.load("saved.json").emit(name)


def test_a_named_target_is_not_called_the_default():
    done = cli("compile", WEATHER, "--target", "play")
    assert "default" not in done.out + done.err


def test_a_failed_run_leaves_the_old_file(monkeypatch):
    save("rules.py", "approved")
    refused("compile", WEATHER, "--target", "nope", "-o", "rules.py")

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in refused("compile", WEATHER, "-o", "rules.py")
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("rules.py", "approved")]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["compile", "t.tsv", "--to", "csv", "-o", "t.tsv"], "would overwrite t.tsv"),
        (["compile", "t.tsv", "-o", "Rules.kt"], "Name a format with --to"),
        (["compile", "rules.json", "--to", "sql", "-o", "rules.json"], "would overwrite"),
        (["predict", "rules.json", "t.tsv", "-o", "t.tsv"], "would overwrite"),
        (["compile", "t.tsv", "-o", "no/such/rules.py"], "Cannot write"),
        (["compile", "t.tsv", "-o", "rules.pdf"], "cannot write that as .pdf"),
        (["compile", "t.tvs"], "Closest match: 't.tsv'"),
        (["compile", "t.tsv", "--to", "pyton"], "Closest match: 'python'"),
        (["compile", "t.tsv", "--dialect", "mysql"], "use --to sql"),
        (["compile", "t.tsv", "--max-depth", "-1"], "0 or more"),
        (["compile", "t.tsv", "--positive", "maybe"], "There are: 'no', 'yes'"),
        (["compile", "t.tsv", "--cutoff", "0.5"], "--positive"),
        (["compile", "t.tsv", "--simplify", "--to", "tree"], "no tree"),
        (["compile", "t.tsv", "--table", "t"], "database URL"),
        (["compile", "rules.json", "--max-depth", "0"], "--max-depth is for learning"),
        (["predict", "t.tsv", "rules.json"], "not a rule file"),
        (["evaluate", "rules.json"], "Add the table to score it on"),
        (["evaluate", "t.tsv", "--min-accuracy", "90"], "from 0 to 1"),
        (["verify", "rules.json", "--dialect", "postgres"], "--db URL"),
    ],
)
def test_bad_usage(args, message):
    cli("compile", save("t.tsv", WEATHER.read_bytes()), "-o", "rules.json")
    assert message in refused(*args)
    assert Path("t.tsv").read_bytes() == WEATHER.read_bytes()


def test_predict_adds_to_the_rows_as_they_are():
    cli("compile", WEATHER, "-o", "rules.json")
    rows = [
        ["note", "outlook", "humidity", "windy"],
        ['a,"b"\nc', "sunny", "high", "TRUE"],
        ["007", "foggy", "", ""],
    ]
    done = cli("predict", "rules.json", save("new.csv", rows))
    added = [
        ["prediction", "confidence", "rule_id"],
        ["no", "1.0000", "R4"],
        ["yes", "0.6429", "F3"],
    ]
    assert list(csv.reader(io.StringIO(done.out))) == [a + b for a, b in zip(rows, added)]
    assert "1 of 2 rows fell to a fallback, as where 'outlook' is 'foggy'" in done.err
    assert "--as NAME" in refused("predict", "rules.json", save("again.csv", done.out))
    cli("predict", "rules.json", "again.csv", "--as", "second", "-o", "out.tsv")
    assert read_rows("out.tsv")[0]["second_rule_id"] == "R4"
    assert "line 2: column 'windy' needs true or false" in refused(
        "predict", "rules.json", save("bad.csv", "outlook,humidity,windy\nsunny,high,very\n")
    )
    assert "no column 'windy'" in refused(
        "predict", "rules.json", save("bad.csv", "outlook,humidity\nsunny,high\n")
    )


def test_predict_gives_the_rate_of_the_positive_class():
    cli("compile", WEATHER, "--positive", "no", "--max-rules", 1, "-o", "rules.json")
    cli("predict", "rules.json", WEATHER, "-o", "out.csv")
    assert {row["rate"] for row in read_rows("out.csv")} == {"0.3571"}


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_imports_nothing_heavy(flag):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rulegen", flag],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pyarrow", "black"}


def test_a_closed_pipe_ends_quietly():
    cli("compile", WEATHER, "-o", "rules.json")
    save("many.csv", "outlook,humidity,windy\n" + "sunny,high,TRUE\n" * 50_000)
    with subprocess.Popen(
        [*COMMAND, "predict", "rules.json", "many.csv"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as run:
        run.stdout.readline()
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == (b"", 141)


def test_ctrl_c_ends_quietly():
    os.mkfifo("slow.csv")
    with (
        subprocess.Popen(
            [*COMMAND, "compile", "slow.csv"],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as run,
        open("slow.csv", "wb"),
    ):
        run.send_signal(signal.SIGINT)
        assert (run.stderr.read().strip(), run.wait()) == (b"", 130)


def test_an_id_as_the_target_is_refused_before_its_cells_are_read(monkeypatch):
    monkeypatch.delattr("rulegen.table.training.encode")
    ids = save("ids.csv", "a,y\n" + "".join(f"1,c{n}\n" for n in range(150_000)))
    assert "150,000 classes, over the limit" in refused("compile", ids)


def test_several_outputs_come_from_one_learning():
    done = cli("compile", WEATHER, "-o", "a.sql", "-o", "a.py", "--dialect", "mysql")
    assert "Wrote a.sql, a.py." in done.err
    assert "dialect mysql" in Path("a.sql").read_text()
    assert Path("a.py").read_text() == cli("compile", WEATHER, "--to", "python").out
    refused("compile", WEATHER, "--max-rules", 1, "-o", "a.sql", "-o", "no/such/a.py")
    assert "dialect mysql" in Path("a.sql").read_text()


def in_a_shell(line):
    script = f'rulegen() {{ "{sys.executable}" -m rulegen "$@"; }}; {line}'
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rulegen compile - -o in.csv < in.csv", "would overwrite in.csv"),
        ("rulegen compile duckdb:// --table in.csv -o in.csv", "would overwrite in.csv"),
        ("ln -s loop loop; rulegen compile in.csv -o loop", "Cannot write loop"),
        ("rulegen compile in.csv >&-", "stdout is closed"),
        ("rulegen compile - <&-", "stdin is closed"),
    ],
)
def test_streams_and_links(line, message):
    done = in_a_shell(f"cp '{WEATHER}' in.csv; {line}")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert Path("in.csv").read_bytes() == WEATHER.read_bytes()


def test_on_windows_nothing_is_expanded_and_a_closed_pipe_ends_quietly(monkeypatch):
    given = {}
    with monkeypatch.context() as patch:
        patch.setattr("rulegen.cli.commands.app", lambda **how: sys.exit(given.update(how)))
        cli()
    assert given["windows_expand_args"] is False
    closed = mock.Mock(**{"buffer.writelines.side_effect": OSError(errno.EINVAL, "Invalid")})
    with (
        mock.patch.multiple(sys, platform="win32", stdout=closed),
        mock.patch("os.dup2"),
        pytest.raises(SystemExit, match="141"),
    ):
        terminal.show("text")


def test_help_is_plain():
    for command in ([], ["compile"], ["evaluate"]):
        assert not re.search(r"<bool>|<str>|\{[A-Z]|\[\[", cli(*command, "--help").out)


def test_a_terminal_gets_the_summary_once(monkeypatch):
    monkeypatch.setattr(terminal, "on_screen", lambda: True)
    done = cli("compile", WEATHER)
    assert (done.out + done.err).count("5 rules for play") == 1
