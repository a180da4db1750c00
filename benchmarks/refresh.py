"""How much a refresh keeps, and how it scores beside learning afresh.

Each TSV table has its class last. Of every five rows, two are learned from, two refresh the rules,
and one tests them.
"""

import argparse
import csv
import logging
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import rulegen

Rows = list[dict[str, str]]


def accuracy(model: rulegen.Model, rows: Rows) -> float:
    return 100 * float(model.evaluate(rows).figures["accuracy"])


def compared(
    old: rulegen.Model, now: Rows, test: Rows, skipped: str = "", simplify: bool = False
) -> tuple[float, float]:
    """The share of the old rows whose rule is kept, and the points gained on learning afresh."""
    new = old.refresh(now)
    rules, same = [r for r in old.rules if r.id != skipped], {rule[:3] for rule in new.rules}
    kept = sum(r.rows or 0 for r in rules if r[:3] in same) / sum(r.rows or 0 for r in rules)
    return kept, accuracy(new, test) - accuracy(rulegen.learn(now, simplify=simplify), test)


def cases(rows: Rows) -> Iterator[tuple[str, tuple[float, float]]]:
    before, now, test = (
        [r for j, r in enumerate(rows) if j % 5 in own] for own in ((0, 1), (2, 3), (4,))
    )
    tree = rulegen.learn(before)
    yield "Nothing changed, tree", compared(tree, now, test)
    yield (
        "Nothing changed, list",
        compared(rulegen.learn(before, simplify=True), now, test, simplify=True),
    )
    yield "A tree from 150 rows", compared(rulegen.learn(before[:150]), now, test)

    rule = min(tree.rules, key=lambda own: max((ratio := 10 * (own.coverage or 1)), 1 / ratio))
    labels = Counter(row[tree.target] for row in before).most_common()
    turned = {tree.target: next(label for label, _ in labels if label != str(rule.then))}
    now, test = (
        [row | turned if own.id == rule.id else row for row, own in zip(part, tree.explain(part))]
        for part in (now, test)
    )
    yield "One rule's rows change class", compared(tree, now, test, rule.id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--reshuffle", type=int, nargs="+", default=[0], help="0 keeps the order")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    found = defaultdict(list)
    for seed in given.reshuffle:
        for path in given.tables:
            with path.open(encoding="utf-8", newline="") as file:
                rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
            if seed:
                random.Random(seed).shuffle(rows)
            for name, figures in cases(rows):
                found[name].append(figures)
    for name, own in found.items():
        kept, gained = map(fmean, zip(*own))
        print(f"| {name} | {kept:.0%} | {gained:+.2f} |")


if __name__ == "__main__":
    main()
