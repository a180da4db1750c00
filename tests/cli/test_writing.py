"""What is written holds every row, stays text, and harms no file."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import WEATHER, cli, read_rows, save

import rulegen
from rulegen.files import write_atomically


@pytest.fixture
def rules():
    rulegen.learn([{"x": x, "y": "=1+1" if x > 4 else "ok"} for x in range(10)] * 3).save(
        "rules.json"
    )


@pytest.mark.parametrize("last", ["Total,6", ",", "Gesamt,"])
def test_predict_answers_every_row(rules, last):
    table = save("t.csv", f"firm,x\nAcme,1\n,\nBolt,5\n{last}\n")
    assert len(cli("predict", "rules.json", table).out.splitlines()) == 5
    assert len(rulegen.load("rules.json").predict(table)) == 4


def test_predict_guards_text_that_came_from_no_csv_cell(rules):
    cells = {"x": [9, -1], "@note": ["=cmd()", "-5"]}
    pyarrow.parquet.write_table(pa.table(cells), "t.parquet")
    cli("predict", "rules.json", "t.parquet", "-o", "out.csv")
    found = [(row["x"], row["'@note"], row["prediction"]) for row in read_rows("out.csv")]
    assert found == [("9", "'=cmd()", "'=1+1"), ("-1", "-5", "ok")]
    cli("predict", "rules.json", save("t.csv", "x,note\n9,=mine\n"), "-o", "out.csv")
    assert read_rows("out.csv")[0]["note"] == "=mine"


def test_the_copy_of_a_private_file_is_private_from_the_start():
    def chunks():
        [temporary] = Path().glob(".rulegen-*")
        yield oct(temporary.stat().st_mode & 0o777).encode()

    Path(save("private", "")).chmod(0o600)
    write_atomically({"private": chunks()})
    assert Path("private").read_text() == "0o600"


def test_a_terminated_run_leaves_no_temporary_file():
    os.mkfifo("pipe.txt")  # opening it waits, after the first file is written
    command = [
        sys.executable,
        "-m",
        "rulegen",
        "compile",
        WEATHER,
        "-o",
        "a.json",
        "-o",
        "pipe.txt",
    ]
    with subprocess.Popen(command) as process:
        while not list(Path().glob(".rulegen-*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
    assert (process.returncode, os.listdir()) == (128 + signal.SIGTERM, ["pipe.txt"])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
def test_an_edit_whose_report_fails_leaves_the_file(rules):
    before = Path("rules.json").read_bytes()
    command = [
        sys.executable,
        "-m",
        "rulegen",
        "edit",
        "rules.json",
        "--name",
        "R1=A",
        "-o",
        "rules.json",
    ]
    with open("/dev/full", "w") as full:
        assert subprocess.run(command, stdout=full, stderr=subprocess.DEVNULL).returncode == 2
    assert Path("rules.json").read_bytes() == before
