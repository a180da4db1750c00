"""Time whole processes on every shape of table and on large rule files, beside the peers.

usage: speed.py FOLDER [--adult FILE] [--turns N] [--no-peers] [--only WORD]...
The tables are generated in FOLDER, about 900 MB, and kept for the next run.
Needs the `benchmarks` and `duckdb` extras, and Linux.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
PEERS = "sklearn", "ydf"
# Each file, and the command that makes it.
INPUTS = {
    "plain.tsv": "generate plain.tsv 1000000",
    "drifted.tsv": "generate drifted.tsv 1000000 drifted 0.1 20 1",
    "again.tsv": "generate again.tsv 1000000 mixed 0.1 20 1",
    "plain.parquet": "generate plain.parquet 1000000",
    "nominal.tsv": "generate nominal.tsv 1000000 nominal",
    "classes.tsv": "generate classes.tsv 1000000 classes",
    "strings.tsv": "generate strings.tsv 1000000 strings",
    "raw.tsv": "generate raw.tsv 1000000 raw",
    "wide.tsv": "generate wide.tsv 10000 mixed 0.1 2000",
    "short.tsv": "generate short.tsv 300000",
    "long.tsv": "generate long.tsv 3000000",
    "noise1.tsv": "generate noise1.tsv 60000 mixed 1 20 1",
    "noise2.tsv": "generate noise2.tsv 60000 mixed 1 20 2",
    "policy.sql": "policy policy.sql plain.tsv 500",
    "plain.json": "compile plain.tsv -o plain.json",
    "150.json": "compile noise1.tsv --algorithm id3 --max-rules 150 -o 150.json",
    "1500.json": "compile noise1.tsv --algorithm id3 --max-rules 1500 -o 1500.json",
    "15000a.json": "compile noise1.tsv --algorithm id3 --max-rules 15000 -o 15000a.json",
    "15000b.json": "compile noise2.tsv --algorithm id3 --max-rules 15000 -o 15000b.json",
}


class Job(NamedTuple):
    name: str
    command: str
    over: str  # a command, or a file whose size it is compared with
    memory: bool = False
    peers: bool = False  # whether they learn from the same file


PLAIN = "compile plain.tsv --to python"
ALERTS = "compile plain.tsv --positive a --budget 2% --to python"
JOBS = [
    Job("Plain, over only parsing it", PLAIN, "parse plain.tsv", peers=True),
    Job("Plain's memory, over the file's size", PLAIN, "plain.tsv", memory=True, peers=True),
    Job("Nominal columns only, over plain", "compile nominal.tsv --to python", PLAIN, peers=True),
    Job("100 classes, over plain", "compile classes.tsv --to python", PLAIN, peers=True),
    Job("10,000 × 2,000, over plain", "compile wide.tsv --to python", PLAIN, peers=True),
    Job("100,000 strings, over plain", "compile strings.tsv --to python", PLAIN, peers=True),
    Job("With a timestamp and free text, over plain", "compile raw.tsv --to python", PLAIN),
    Job("The same, in memory", "compile raw.tsv --to python", PLAIN, memory=True),
    Job("Alerts at a budget of 2%, over plain", ALERTS, PLAIN),
    Job("Alerts, in memory", ALERTS, PLAIN, memory=True),
    Job(
        "Importing and auditing 500 rules, over plain", "compile policy.sql --data plain.tsv", PLAIN
    ),
    Job("`evaluate --sizes`, over without", "evaluate short.tsv --sizes", "evaluate short.tsv"),
    Job("Parquet through DuckDB, over plain", "compile duckdb:// --table plain.parquet", PLAIN),
    Job("`refresh` where nothing changed, over plain", "refresh plain.json again.tsv", PLAIN),
    Job("`refresh` after a drift, over plain", "refresh plain.json drifted.tsv", PLAIN),
    Job(
        "adult with `--simplify`, over without", "compile adult.tsv --simplify", "compile adult.tsv"
    ),
    Job(
        "`predict`'s memory on 3,000,000 rows, over 300,000",
        "predict plain.json long.tsv",
        "predict plain.json short.tsv",
        memory=True,
    ),
    Job(
        "`diff` of 1,500 rules with themselves, over compiling them to SQL",
        "diff 1500.json 1500.json",
        "compile 1500.json --to sql",
    ),
    Job(
        "`diff` of two trees of 15,000 rules, over compiling one to SQL",
        "diff 15000a.json 15000b.json",
        "compile 15000a.json --to sql",
    ),
    Job("`verify` at 1,500 rules, over 150", "verify 1500.json", "verify 150.json"),
]


def measure(command: str) -> tuple[float, float] | None:
    """Seconds and peak megabytes. None where a peer fails, as by running out of memory."""
    verb, *arguments = command.split()
    program = ["-m", "rulegen", verb]
    if verb in ("generate", "policy"):
        program = [str(HERE / f"{verb}.py")]
    elif verb in (*PEERS, "parse"):
        program = [str(HERE / "peers.py"), verb]
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *program, *arguments], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status and verb in PEERS:
        return None
    if os.waitstatus_to_exitcode(status) not in (0, verb == "diff"):
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def report(jobs: list[Job], turns: int, peers: tuple[str, ...]) -> None:
    commands = dict.fromkeys(c for job in jobs for c in (job.command, job.over) if c not in INPUTS)
    results = [[measure(command) for command in commands] for _ in range(turns)]
    median = {
        command: tuple(map(statistics.median, zip(*own)))
        for command, own in zip(commands, zip(*results))
    }
    once = cache(measure)  # the peers take long, and are far off

    print("| Job | Ratio | rulegen | Over |", *(f"{peer} |" for peer in peers))
    print("|---|" + "--:|" * (3 + len(peers)))
    for job in jobs:
        form = "{:,.0f} MB" if job.memory else "{:.2f} s"
        own = median[job.command][job.memory]
        over = (
            os.path.getsize(job.over) / 1e6 if job.over in INPUTS else median[job.over][job.memory]
        )
        cells = [job.name, f"{own / over:.1f}", form.format(own), form.format(over)]
        for peer in peers:
            found = job.peers and once(f"{peer} {job.command.split()[1]}")
            cells.append(form.format(found[job.memory]) if found else "fails" if job.peers else "")
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--adult", type=Path, help="UCI's adult table, as TSV")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--only", action="append", help="jobs with this in their names")
    given = parser.parse_args()
    given.folder.mkdir(exist_ok=True)
    if given.adult:
        (given.folder / "adult.tsv").write_bytes(given.adult.read_bytes())
    os.chdir(given.folder)
    for name, command in INPUTS.items():
        if not os.path.exists(name):
            measure(command)
    jobs = [job for job in JOBS if any(word in job.name for word in given.only or [""])]
    jobs = [job for job in jobs if "adult" not in job.name or os.path.exists("adult.tsv")]
    report(jobs, given.turns, () if given.no_peers else PEERS)


if __name__ == "__main__":
    main()
