"""Time every job in one run, each beside its yardstick, and print one table.

usage: speed.py FOLDER [--adult FILE] [--no-peers] [--only WORD]...
The inputs are generated in FOLDER, about 900 MB, and kept for the next run.
Needs the `benchmarks`, `duckdb` and `test` extras, Chromium, and Linux.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
PEERS = "sklearn", "ydf"
# A command is rulegen's, unless its first word is one of these.
SCRIPTS = {word: [str(HERE / f"{word}.py")] for word in ("generate", "policy", "calls")}
SCRIPTS |= {peer: [str(HERE / "peers.py"), peer] for peer in PEERS} | {"python": ["-c"]}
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
    "noise1.tsv": "generate noise1.tsv 60000 mixed 1 20 1",
    "noise2.tsv": "generate noise2.tsv 60000 mixed 1 20 2",
    "policy.sql": "policy policy.sql plain.tsv 500",
    "plain.json": "compile plain.tsv -o plain.json",
    "smaller.json": "compile short.tsv --max-rules 8 -o smaller.json",
    "policy.json": "compile policy.sql --data noise1.tsv -o policy.json",
    "1500.json": "compile noise1.tsv --algorithm id3 --max-rules 1500 -o 1500.json",
    "1500.html": "compile 1500.json -o 1500.html",
    "15000a.json": "compile noise1.tsv --algorithm id3 --max-rules 15000 -o 15000a.json",
    "15000b.json": "compile noise2.tsv --algorithm id3 --max-rules 15000 -o 15000b.json",
}


class Yardstick(NamedTuple):
    name: str
    command: str


class Job(NamedTuple):
    name: str
    command: str
    yardstick: Yardstick | None = None
    bar: float | None = None  # the most that the ratio of the two times may be
    turns: int = 2
    peers: bool = False  # whether they learn from the same file


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at the process's peak


def learning(table: str) -> str:
    return f"compile {table} --to python"


def as_sql(rules: str) -> Yardstick:
    return Yardstick("writing SQL", f"compile {rules} --to sql")


READ_CSV = "c.read_csv('plain.tsv', parse_options=c.ParseOptions(delimiter='\\t'))"
PARSING = Yardstick("`pyarrow.csv.read_csv`", f'python "import pyarrow.csv as c; {READ_CSV}"')
LIBRARIES = Yardstick(
    "importing six libraries",
    "python 'import typer, jinja2, numpy, pyarrow.csv, pyarrow.compute, black'",
)
TYPER = Yardstick("importing typer and jinja2", "python 'import typer, jinja2'")
PLAIN = Yardstick("plain", learning("plain.tsv"))
WEATHER = shlex.quote(str(HERE.parent / "examples/weather/weather.tsv"))
EVALUATE, DIFF = "evaluate plain.json plain.tsv", "diff plain.json smaller.json plain.tsv"
BANDS = "--positive a --bands 'decline 25%, refer 10%, approve'"
JOBS = [
    Job("Plain: 1,000,000 × 20 to Python", PLAIN.command, PARSING, 3, turns=11, peers=True),
    Job("weather to Python", learning(WEATHER), LIBRARIES, 1.6, turns=21),
    Job("A rule file to SQL", "compile plain.json --to sql", TYPER, 2.5, turns=21),
    Job("100 classes", learning("classes.tsv"), PLAIN, 6, turns=3, peers=True),
    Job("10,000 × 2,000", learning("wide.tsv"), PLAIN, 2.5, turns=3, peers=True),
    Job("100,000 strings", learning("strings.tsv"), PLAIN, 1.8, turns=3, peers=True),
    Job("Parquet through DuckDB", learning("duckdb:// --table plain.parquet"), PLAIN, 5, turns=3),
    Job("Nominal columns only", learning("nominal.tsv"), PLAIN, peers=True),
    Job("With a timestamp and free text", learning("raw.tsv"), PLAIN),
    Job("Three bands", f"{PLAIN.command} {BANDS}", PLAIN),
    Job("Alerts at a budget of 2%", f"{PLAIN.command} --positive a --budget 2%", PLAIN),
    Job("Importing and auditing 500 rules", "compile policy.sql --data plain.tsv", PLAIN),
    Job("`predict` on a file", "predict plain.json plain.tsv", PLAIN),
    Job(
        "`predict` on a frame, in process",
        "calls predict_frame plain.json plain.tsv",
        Yardstick("the generated pandas", "calls generated_frame plain.json plain.tsv"),
        turns=1,
    ),
    Job("`edit` with a recount", "edit plain.json --add 'c1 < 10 -> a' --data plain.tsv", PLAIN),
    Job("`refresh` where nothing changed", "refresh plain.json again.tsv", PLAIN),
    Job("`refresh` after a drift", "refresh plain.json drifted.tsv", PLAIN, turns=1),
    Job(
        "`evaluate --sizes` on 300,000 rows",
        "evaluate short.tsv --sizes",
        Yardstick("without", "evaluate short.tsv"),
        turns=1,
    ),
    Job("The health page of `evaluate`", f"{EVALUATE} -o out.html", PLAIN),
    Job("The change page of `diff`", f"{DIFF} -o out.html", PLAIN),
    Job("The page of 1,500 rules", "compile 1500.json -o out.html", as_sql("1500.json")),
    Job("Opening that page in Chromium, in process", "calls open_page 1500.html", turns=1),
    Job("Excel of a tree of 1,500 rules", "compile 1500.json -o out.xlsx", as_sql("1500.json")),
    Job("Excel of a list of 500 rules", "compile policy.json -o out.xlsx", as_sql("policy.json")),
    Job("`verify` of a tree of 1,500 rules", "verify 1500.json", as_sql("1500.json"), turns=1),
    Job("`verify` of a list of 500 rules", "verify policy.json", as_sql("policy.json"), turns=1),
    Job("`diff` of that tree with itself", "diff 1500.json 1500.json", as_sql("1500.json")),
    Job("`diff` of that list with itself", "diff policy.json policy.json", as_sql("policy.json")),
    Job(
        "`diff` of two trees of 15,000 rules",
        "diff 15000a.json 15000b.json",
        as_sql("15000a.json"),
        turns=1,
    ),
    Job(
        "adult with `--simplify`",
        "compile adult.tsv --simplify",
        Yardstick("without", "compile adult.tsv"),
    ),
    Job(
        "Learning adult, in process",
        "calls learn adult.tsv",
        Yardstick("scikit-learn's tree", "calls sklearn_fit adult.tsv"),
        turns=1,
    ),
    Job(
        "One row of adult in generated Python, in process",
        "calls generated_row adult.tsv",
        Yardstick("scikit-learn's tree", "calls sklearn_row adult.tsv"),
        turns=1,
    ),
]


def measure(command: str) -> Cost:
    """Run a command once. A script of calls prints its own time, and any other is timed whole."""
    verb, *arguments = shlex.split(command)
    program = [sys.executable, *SCRIPTS.get(verb, ["-m", "rulegen", verb]), *arguments]
    output = subprocess.PIPE if verb == "calls" else subprocess.DEVNULL
    start = time.perf_counter()
    with subprocess.Popen(program, stdout=output, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        seconds, exit_code = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if exit_code and (verb, exit_code) != ("diff", 1):  # 1 says that the rules differ
            raise subprocess.CalledProcessError(exit_code, command)
        if process.stdout:
            seconds = float(process.stdout.read())
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def median_costs(jobs: list[Job]) -> dict[str, Cost]:
    """Spread each command's turns over the whole run, so that a slow spell weighs on all alike."""
    turns: dict[str, int] = {}
    for job in jobs:
        for command in [job.command, *([job.yardstick.command] if job.yardstick else [])]:
            turns[command] = max(job.turns, turns.get(command, 0))
    schedule = [((j + 0.5) / n, command) for command, n in turns.items() for j in range(n)]
    costs: dict[str, list[Cost]] = {command: [] for command in turns}
    for _, command in sorted(schedule, key=lambda turn: turn[0]):
        costs[command].append(measure(command))
    return {command: Cost(*map(statistics.median, zip(*runs))) for command, runs in costs.items()}


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.01 else f"{seconds * 1e6:,.1f} µs"


def peer_cell(peer: str, job: Job) -> str:
    """Run a peer on the job's file. Once is enough, as they take long and are far off."""
    if not job.peers:
        return ""
    try:
        cost = measure(f"{peer} {job.command.split()[1]}")
    except subprocess.CalledProcessError:  # as by running out of memory
        return "fails"
    return f"{duration(cost.seconds)}, {cost.megabytes:,.0f} MB"


def report(jobs: list[Job], peers: tuple[str, ...]) -> None:
    costs = median_costs(jobs)
    headings = "Job", "Time", "Memory", "Yardstick", "Its time", "Ratio", "Bar", *peers
    print("|", " | ".join(headings), "|")
    print("|---|--:|--:|---|" + "--:|" * (3 + len(peers)))
    for job in jobs:
        seconds, megabytes = costs[job.command]
        compared = ["", "", "", ""]
        if job.yardstick:
            other = costs[job.yardstick.command].seconds
            bar = "" if job.bar is None else f"{job.bar:g}"
            if job.bar and seconds / other > job.bar:
                bar += ", missed"
            compared = [job.yardstick.name, duration(other), f"{seconds / other:.2f}", bar]
        cells = [job.name, duration(seconds), f"{megabytes:,.0f} MB", *compared]
        cells += (peer_cell(peer, job) for peer in peers)
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--adult", type=Path, help="UCI's adult table, as TSV")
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
    report(jobs, () if given.no_peers else PEERS)


if __name__ == "__main__":
    main()
