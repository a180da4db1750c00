"""rulegen gains: the arithmetic of ID3, set out so that it can be checked by hand."""

from typing import Any

from rulegen.cli import terminal
from rulegen.data import sources
from rulegen.data.raw import Array, Reading
from rulegen.data.table import Table
from rulegen.data.training import Selection, training_table
from rulegen.emit import layout, words
from rulegen.learner.gains import Working, workings
from rulegen.learner.options import Options
from rulegen.pipeline import gather

MOST_BRANCHES = 30


def gains(data: str, steps: bool, given: dict[str, Any]) -> None:
    reading = gather(Reading, given)
    table = training_table(sources.read(data, reading), gather(Selection, given), reading)
    lines = [
        f"Target: {words.word(table.target)}"
        + " (the last column, by default)" * table.target_by_default
        + ". Entropy and gain are in bits."
    ]
    for working in workings(table, gather(Options, given), steps):
        where = words.sentence(working.when) if working.when else "All rows"
        lines += ["", f"{where}: {_mix(working.counts, table)}; entropy {working.entropy:.4f}"]
        lines += _table(working, table, steps) if working.offers else []
        if steps:
            lines.append(
                f"→ split on {words.word(working.chosen)}"
                if working.chosen
                else f"→ leaf: {words.word(working.label)}"
            )
    terminal.write("\n".join(lines) + "\n")


def _mix(counts: Array, table: Table) -> str:
    return ", ".join(
        f"{n:,} {words.word(label)}" for label, n in zip(table.classes, counts.tolist()) if n
    )


def _table(working: Working, table: Table, steps: bool) -> list[str]:
    rows = [["Column", "Rows" * steps, "Entropy", "Gain", "Split entropy", "Gain ratio"]]
    for offer in working.offers:
        figures = (working.entropy - offer.gain, offer.gain, offer.spread, offer.ratio)
        tests = [test for test, _, _ in offer.branches]
        name = (
            words.phrase(tests[0])
            if tests and tests[0].bounded and not steps
            else words.word(offer.column)
        )
        rows.append([name, "", *(f"{abs(figure):.4f}" for figure in figures)])
        for test, counts, entropy in offer.branches[: MOST_BRANCHES * steps]:
            rows.append(
                [f"  {words.phrase(test)}", _mix(counts, table), f"{entropy:.4f}", "", "", ""]
            )
        if steps and offer.branches[MOST_BRANCHES:]:
            rows.append([f"  and {len(offer.branches) - MOST_BRANCHES:,} more", *[""] * 5])
    return layout.table(rows, (0, 1))
