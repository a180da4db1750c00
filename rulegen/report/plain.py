"""Listings in plain text: the rules and the tree, and the same as Markdown, CSV and dot."""

import re
from dataclasses import replace

from rulegen.emit import captions
from rulegen.emit.render import render
from rulegen.errors import RulegenError
from rulegen.model.columns.column import show
from rulegen.model.language import words
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report import layout
from rulegen.report.listing import HOLDOUT, listing

BOLD, DIM, YELLOW = 1, 2, 33
# Programs read the decision table, so its figures keep these names and this order.
CSV_FIGURES = {
    **{name: name for name in ("rows", "coverage", "accuracy")},
    "accuracy_low": "at least",
    **{name: name for name in ("rate", "lift", "cumulative")},
    "sd": "spread",
    "mean_low": "from",
    "mean_high": "to",
    **{HOLDOUT + name: HOLDOUT + name for name in ("rows", "accuracy", "rate", "mean")},
}


def _conditions(rule: Rule, rule_set: RuleSet) -> str:
    return "\n".join(
        [
            "\nand ".join(words.phrases(rule.when, rule_set.column, layout.GLUE)) or "otherwise",
            *captions.remarks(rule, rule_set),
        ]
    )


def text(rule_set: RuleSet, options: EmitOptions) -> str:
    shown = listing(rule_set, options)
    order = ["Order"] if shown.reordered else []
    headings = (re.sub(r"(?<!At) (?=\w+$)", "\n", text) for text in shown.headings.values())
    rows = [["Rule", "If", "Then", *order, *headings, ""]]
    for entry in shown.entries:
        rule, figures = entry.rule, [entry.text(figure) for figure in shown.headings]
        if shown.reordered:
            figures.insert(0, str(entry.order))
        rows.append(
            [rule.id, _conditions(rule, rule_set), words.word(rule.then), *figures, entry.marks]
        )
    rest = [""] * (len(rows[0]) - 3)
    rows += [
        [rule.id, _conditions(rule, rule_set), words.word(rule.then), *rest]
        for rule in shown.fallbacks
    ]
    if not rule_set.body.ordered and len(rule_set.rules) == 1 and shown.entries:
        rows[1][1] = rows[1][1].replace("otherwise", "always", 1)
    heading, *lines = layout.table(rows, (0, 1, 2), 1, options.width)

    def paint(text: str, style: int | None) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if options.colour and style else text

    return render(
        "text.txt.j2",
        rule_set=rule_set,
        listing=shown,
        heading=paint(heading, BOLD),
        rules=[paint(line, YELLOW if e.weak else None) for line, e in zip(lines, shown.entries)],
        fallbacks=lines[len(shown.entries) :],
        say=lambda text, style=None: paint("\n".join(layout.wrap(text, options.width)), style),
        BOLD=BOLD,
        DIM=DIM,
    )


def escaped(text: str) -> str:
    """Only what could start markup is escaped, so that the source stays readable."""
    return re.sub(
        r"[\\`*\[\]|&~$@#]|<(?! )|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//|\w+:)|(?<=www)\.",
        r"\\\g<0>",
        text,
    )


@words.isolating()
def markdown(rule_set: RuleSet, options: EmitOptions) -> str:
    shown = listing(rule_set, options)
    return render("markdown.md.j2", rule_set=rule_set, listing=shown, md=escaped)


def decision_table(rule_set: RuleSet, options: EmitOptions) -> str:
    return layout.as_csv(decision_rows(rule_set, options))


def decision_rows(
    rule_set: RuleSet, options: EmitOptions, typed: bool = False
) -> list[list[object]]:
    """Under their headings. A `typed` table has booleans, and each rate's interval."""
    shown = listing(rule_set, options)
    names = [column.name for column in rule_set.used]
    # Sets are spelt out, as a table that is read back knows no order and no training values.
    columns = {c.name: c if c.formula else replace(c, seen=None, order=()) for c in rule_set.used}
    order = {rule.id: number for number, rule in enumerate(rule_set.all_rules, 1)}
    figures = {entry.rule.id: entry.figures for entry in shown.entries}
    headings = {name: text for name, text in CSV_FIGURES.items() if name in shown.headings}
    for own in figures.values() if typed and "rate" in headings else ():
        own["low"], own["high"] = own.get("rate_interval") or (None, None)
        headings |= {"low": "rate from", "high": "rate to"}
    edits = ["edited"] if any(rule_set.history.edited(rule) for rule in rule_set.all_rules) else []
    head = [
        "rule",
        "order",
        *(words.definition(column) or column.name for column in rule_set.used),
        rule_set.outcome.target,
        *headings.values(),
        "name",
        "note",
        *edits,
    ]
    rows: list[list[object]] = [list(head)]
    for rule in [*(entry.rule for entry in shown.entries), *shown.fallbacks]:
        tests = {test.column: words.phrase(test, columns) for test in rule.when}
        numbers = (figures.get(rule.id, {}).get(heading) for heading in headings)
        label = show(rule.then) if isinstance(rule.then, bool) and not typed else rule.then
        cells = [tests.get(name, "") for name in names]
        rows.append(
            [
                rule.id,
                order[rule.id],
                *cells,
                label,
                *(n and round(n, 4) for n in numbers),
                rule.name,
                rule.note,
                *(rule_set.history.edited(rule) for _ in edits),
            ]
        )
    return rows


def tree(rule_set: RuleSet, options: EmitOptions) -> str:
    if not rule_set.tree:
        raise RulegenError("These rules are an ordered list, so they have no tree. Use --to text.")
    return render("tree.txt.j2", rule_set=rule_set, nodes=rule_set.tree.nodes)


def _dot(*lines: str) -> str:
    """Graphviz reads backslashes and HTML entities in a label, and no string over 16 kB."""
    parts = [part for line in lines for part in layout.wrap(line, 40)]
    safe = (re.sub(r'[\\"]', r"\\\g<0>", part).replace("&", "&amp;") for part in parts)
    shown = list(safe) if len(parts) <= 40 else [*list(safe)[:40], "…"]
    return '"' + "\\n".join(shown) + '"'


@words.isolating()
def dot(rule_set: RuleSet, options: EmitOptions) -> str:
    nodes = rule_set.tree.nodes if rule_set.tree else ()
    number = {id(node): j for j, node in enumerate(nodes)}
    parents = {number[id(child)]: j for j, node in enumerate(nodes) for child in node.children}
    return render("dot.dot.j2", rule_set=rule_set, nodes=nodes, parents=parents, label=_dot)
