"""Measure the error and the cost of the expected score on a folder of TSV tables.

Each table has its class last and its rows shuffled. Rules are learned from each third in turn, and
scored on the other two. If the folder has a peers.csv, only its tables are used.
"""

import argparse
import json
import logging
import resource
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pandas as pd

import rulegen

PARTS = 3


def errors(path: Path, most_rows: int, parts: int) -> list[tuple[float, float, bool]]:
    """Return each part's training error and expected error, and whether its range held."""
    frame = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    results = []
    for part in range(parts):
        is_seen = frame.index % PARTS == part
        model = rulegen.learn(frame[is_seen].head(most_rows))
        saved, unseen = json.loads(model.emit("json")), frame[~is_seen]
        actual = fmean(str(a) == b for a, b in zip(model.predict(unseen), unseen.iloc[:, -1]))
        correct, rows = (sum(rule[key] for rule in saved["rules"]) for key in ("correct", "rows"))
        expected = saved["expected"]
        holds = expected["low"] <= actual <= expected["high"]
        results.append((correct / rows - actual, expected["value"] - actual, holds))
    return results


def cpu_seconds(path: Path, *flags: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "rulegen", "compile", str(path), *flags]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--rows", type=int, default=600, help="the most rows to learn from")
    parser.add_argument("--parts", type=int, default=PARTS, help="how many thirds to learn from")
    parser.add_argument("--cost", type=Path, help="a table to time the estimate on")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    logging.disable()
    if args.folder:
        paths, peers = sorted(args.folder.glob("*.tsv")), args.folder / "peers.csv"
        if peers.exists():
            names = set(pd.read_csv(peers).dataset)
            paths = [path for path in paths if path.stem in names]
        training, expected, holds = zip(
            *(row for path in paths for row in errors(path, args.rows, args.parts))
        )
        for name, gaps in (("training", training), ("expected", expected)):
            bias, error = 100 * fmean(gaps), 100 * fmean(map(abs, gaps))
            print(f"{name}: {bias:+.1f} points on average, and {error:.1f} either way")
        print(f"The range holds in {sum(holds)} of {len(holds)}.")
    for flags in ([], ["--simplify"]) if args.cost else ():
        without, with_estimate = (
            min(cpu_seconds(args.cost, *flags, *skip) for _ in range(args.turns))
            for skip in (["--no-estimate"], [])
        )
        print(f"{' '.join(flags) or 'tree'}: {without:.2f} s without, {with_estimate:.2f} s with")


if __name__ == "__main__":
    main()
