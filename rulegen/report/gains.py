"""The arithmetic of ID3, set out so that it can be checked by hand."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulegen.interface import how_to, option_name
from rulegen.learner.trees.gains import NodeGains, node_gains
from rulegen.model.columns.column import Column
from rulegen.model.language import words
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.options import LearnOptions
from rulegen.report import layout
from rulegen.table.features import Table

MOST_BRANCHES = 30


def gains(table: Table, options: LearnOptions, steps: bool, target_by_default: bool) -> str:
    """Show each column's gain at the root, or with `steps` at every node, with its branches."""
    outcome, whole = table.response.outcome, table.response.statistics()
    columns = {name: feature.column for name, feature in table.feature.items()}
    target = words.target(outcome.target, target_by_default)
    lines = [f"Target: {target}. Entropy and gain are in bits."]
    for node in node_gains(table, options, steps):
        where = words.sentence(node.when, columns) if node.when else "All rows"
        lines += [
            "",
            f"{where}: {_class_counts(node.statistics, outcome)}; entropy {node.entropy:.4f}",
        ]
        if node.columns:
            lines += _gain_table(node, columns, outcome, steps)
        if steps and node.chosen:
            lines.append(f"→ split on {words.word(node.chosen)}")
        elif steps:
            lines.append(f"→ leaf: {words.word(outcome.answer(node.statistics, whole))}")
    return "\n".join(lines) + "\n"


def _class_counts(statistics: Statistics, outcome: Outcome) -> str:
    counts = zip(outcome.classes, statistics.sums)
    return ", ".join(f"{n:,} {words.word(label)}" for label, n in counts if n)


def _gain_table(
    node: NodeGains, columns: Mapping[str, Column], outcome: Outcome, steps: bool
) -> list[str]:
    rows = [["Column", "Rows" if steps else "", "Entropy", "Gain", "Split entropy", "Gain ratio"]]
    for column in node.columns:
        figures = (node.entropy - column.gain, column.gain, column.split_entropy, column.ratio)
        name = words.word(column.column)
        if not steps and column.branches and column.branches[0][0].bounded:
            name = words.phrase(column.branches[0][0], columns)
        rows.append([name, "", *(f"{abs(figure):.4f}" for figure in figures)])
        if not steps:
            continue
        for test, statistics, entropy in column.branches[:MOST_BRANCHES]:
            counts = _class_counts(statistics, outcome)
            rows.append([f"  {words.phrase(test, columns)}", counts, f"{entropy:.4f}"])
        if column.branches[MOST_BRANCHES:]:
            rows.append([f"  and {len(column.branches) - MOST_BRANCHES:,} more"])
    return layout.table(rows, (0, 1))


def candidates_text(at: str, candidates: Sequence[Mapping[str, Any]]) -> str:
    """Show the best split of each column, for the rows of the rule or inner node `at`."""
    if not candidates:
        return f"No column can split the rows of {at}.\n"
    has_holdout = any(c["branches"][0]["holdout_rows"] is not None for c in candidates)
    rows = [["Column", "Gain", "Branch", "Rows", "Outcome", ""]]
    if has_holdout:
        rows[0] += ["Holdout gain", "Rows", "Outcome"]
    for candidate in candidates:
        start = [words.word(candidate["column"]), words.percent(candidate["gain"])]
        for j, branch in enumerate(candidate["branches"]):
            mark = "" if j or candidate["beyond_chance"] else "!"
            figures = [branch["when"], f"{branch['rows']:,}", branch["outcome"], mark]
            if has_holdout and branch["holdout_rows"] is not None:
                figures.append("" if j else words.percent(candidate["holdout_gain"]))
                figures += [f"{branch['holdout_rows']:,}", branch["holdout_outcome"] or "–"]
            rows.append([*(["", ""] if j else start), *figures])
    split = option_name("split", f"{at}=COLUMN")
    legend = [
        "Gain is the share of the rows' entropy, or variance, that a split removes.",
        "! A column with this many possible splits could gain as much by chance.",
        f"To apply a split: {how_to('edit', option_name('data', placeholder='DATA'), split)}",
    ]
    return "\n".join([*layout.table(rows, (0, 2, 4, 8), 2), "", *legend]) + "\n"
