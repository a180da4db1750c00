"""Cross-validate the generated Python on a folder of TSV tables, each with its class last.

Row i is tested in fold i % 5, so shuffle the rows beforehand. If the folder has a peers.csv
(dataset, peer, accuracy or r2, rules, conditions), its tables are used and its peers shown.
"""

import argparse
import csv
import json
import logging
import random
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean, geometric_mean, pvariance
from typing import Any

import rulegen

FOLDS = 5


def one_fold(header: str, lines: list[str], fold: int, **options: Any) -> tuple[float, int, int]:
    with tempfile.TemporaryDirectory() as folder:
        training = Path(folder) / "training.tsv"
        rest = (line for i, line in enumerate(lines) if i % FOLDS != fold)
        training.write_text("\n".join([header, *rest]), encoding="utf-8")
        model = rulegen.learn(training, **options)
    generated: dict[str, Any] = {"__name__": __name__}
    exec(model.emit("python"), generated)
    rows = csv.DictReader([header, *lines[fold::FOLDS]], delimiter="\t", quoting=csv.QUOTE_NONE)
    pairs = [(generated["predict"](row), row[model.target]) for row in rows]
    if model.classes:
        accuracy = fmean(str(answer) == actual for answer, actual in pairs)
    else:
        error = fmean((answer - float(actual)) ** 2 for answer, actual in pairs)
        accuracy = 1 - error / pvariance([float(actual) for _, actual in pairs])
    conditions = sum(len(rule["when"]) for rule in json.loads(model.emit("json"))["rules"])
    return accuracy, len(model.records()), conditions


def line(name: str, accuracy: float, rules: float, conditions: float) -> str:
    return f"{name:18}{accuracy:8.2%}{rules:8.1f} rules{conditions:8.1f} conditions"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--algorithm", default="auto")
    parser.add_argument("--outcome", help="with quantity, accuracy is R²")
    parser.add_argument("--simplify", action="store_true")
    parser.add_argument("--reshuffle", type=int, metavar="SEED", help="other folds than the peers'")
    args = parser.parse_args()
    logging.disable()
    results: dict[str, list[list[float]]] = defaultdict(list)
    peers = args.folder / "peers.csv"
    known = list(csv.DictReader(peers.read_text().splitlines())) if peers.exists() else []
    score = "r2" if args.outcome == "quantity" else "accuracy"
    for row in known:
        results[row["peer"]].append(
            [float(row.get(key) or 0) for key in (score, "rules", "conditions")]
        )
    for name in sorted(
        {row["dataset"] for row in known} or {p.stem for p in args.folder.glob("*.tsv")}
    ):
        header, *lines = (args.folder / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
        if args.reshuffle is not None:
            random.Random(args.reshuffle).shuffle(lines)
        folds = [
            one_fold(
                header,
                lines,
                k,
                algorithm=args.algorithm,
                simplify=args.simplify,
                outcome=args.outcome,
            )
            for k in range(FOLDS)
        ]
        results["rulegen"].append([fmean(figures) for figures in zip(*folds)])
        print(line(name, *results["rulegen"][-1]), flush=True)
    print("\nMean accuracy, and geometric-mean size:")
    for learner, tables in results.items():
        accuracy, *sizes = zip(*tables)
        print(
            line(
                learner,
                fmean(accuracy),
                *(geometric_mean(max(n, 1) for n in size) for size in sizes),
            )
        )


if __name__ == "__main__":
    main()
