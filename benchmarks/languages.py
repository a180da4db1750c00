"""Verify a rule file in each language, and time one row there.

usage: languages.py RULES

The time is the mean over the probe rows of `verify`, which reach every rule, in 20 turns.
"""

import sys
import time

import rulegen
from rulegen.check import toolchains
from rulegen.scoring.probes import answered_probes

TURNS = 20
SUFFIXES = {"java": ".java", "go": ".go", "csharp": ".cs", "javascript": ".mjs"}


def main(path):
    model = rulegen.load(path)
    rows, rules = zip(*answered_probes(model._rule_set))
    print(f"{len(model.rules):,} rules, {len(rows):,} rows\n")
    print("| Target | One row | Compiling and running |\n|---|--:|--:|")
    for to, suffix in SUFFIXES.items():
        start = time.perf_counter()
        found = toolchains.run(model.emit(to), suffix, model._rule_set, rows, TURNS)
        if found.replies != [(rule.id, rule.then) for rule in rules] or found.warnings:
            sys.exit(f"{to} differs from the rules, or warns")
        each = 1e6 * found.seconds / TURNS / len(rows)
        print(f"| {to} | {each:.1f} µs | {time.perf_counter() - start:.0f} s |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
