"""Listings in plain text: the rules and the tree, and the same as Markdown, CSV and dot."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from rulegen.emit import captions
from rulegen.emit.options_line import OptionsLine
from rulegen.emit.render import render
from rulegen.errors import RulegenError
from rulegen.interface import option_name
from rulegen.model.columns.column import show
from rulegen.model.language import words
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report import layout
from rulegen.report.decisions import counted_decisions
from rulegen.report.document import (
    Block,
    Bullets,
    Document,
    Heading,
    Markdown,
    Paragraph,
    Table,
    escape_markdown,
    text_lines,
)
from rulegen.report.findings import findings
from rulegen.report.listing import HOLDOUT, Listing, listing
from rulegen.report.short_listing import AUDIT_HEADING, AUDIT_REMARK, score, short_listing

BOLD, DIM, YELLOW = 1, 2, 33  # ANSI styles
WIDEST = 100  # columns of a listing, however wide the terminal
HEADING_WIDTH = 12  # a longer heading is wrapped, to keep its column narrow
FALLBACKS = "Fallbacks, in order, for a new value or a blank that fits no rule:"
# Programs read the decision table, so its figures keep these names and this order.
CSV_FIGURES = {
    **{name: name for name in ("rows", "coverage", "accuracy")},
    "accuracy_low": "at least",
    **{name: name for name in ("rate", "lift", "cumulative")},
    "sd": "spread",
    "mean_low": "from",
    "mean_high": "to",
    **{HOLDOUT + name: HOLDOUT + name for name in ("rows", "accuracy", "rate", "mean")},
    "labelled": "with outcome",
}


def _rule_cells(
    rule_set: RuleSet, shown: Listing, conditions: Callable[[Rule], str]
) -> list[list[str]]:
    """Return the headings, a row for each entry, and then a short row for each fallback."""

    def answer(rule: Rule) -> str:
        if rule_set.outcome.classes or isinstance(rule.then, str):
            return words.word(rule.then)
        return words.grouped(rule.then)

    order = ["Order"] if shown.reordered else []
    rows = [["Rule", "If", "Then", *order, *shown.headings.values()]]
    for entry in shown.entries:
        rule, order = entry.rule, [str(entry.order)] if shown.reordered else []
        figures = map(entry.text, shown.headings)
        rows.append([rule.id, conditions(rule), answer(rule), *order, *figures])
    return rows + [[rule.id, conditions(rule), answer(rule)] for rule in shown.fallbacks]


def _narrow(headings: Sequence[str]) -> list[str]:
    return ["\n".join(layout.wrap(heading, HEADING_WIDTH)) for heading in headings]


def _rule_lines(rows: Sequence[Sequence[str]], width: int) -> list[str]:
    """Lay out the headings and the rules. Rules too wide for a column go under their figures."""
    if layout.fits(rows, 1, width):
        return layout.table(rows, (0, 1, 2), 1, width)
    heading, *figures = layout.table([[row[0], *row[3:]] for row in rows])
    lines = [heading]
    for first_line, (_, conditions, answer, *_) in zip(figures, rows[1:]):
        opening = "" if conditions.partition("\n")[0] in ("always", "otherwise") else "if "
        rule = f"{opening}{conditions}\nthen {answer.replace(' ', layout.GLUE)}"
        wrapped = layout.wrap(rule, width - len(layout.INDENT), layout.INDENT)
        lines.append(f"\n{layout.INDENT}".join([first_line, *wrapped]))
    return lines


def _finding_lines(finding: str, width: int) -> list[str]:
    """Wrap a finding, so that a command at its end can still be copied and run."""
    if option_name("drop") not in finding or len(finding) <= width:
        return layout.wrap(finding, width)
    sentence, _, command = finding.partition(": ")
    # A shell joins lines at a backslash, even inside a list of ids. Python needs none in brackets.
    joint = "\n" if command.endswith(")") else "\\\n"
    lines = [""]
    for piece in re.findall("[^ ,]+[ ,]*", command):
        if lines[-1] and len(lines[-1] + piece) >= width:
            lines.append("")
        lines[-1] += piece
    return [f"{sentence}:", joint.join(lines)]


def text(rule_set: RuleSet, options: EmitOptions) -> str:
    width = min(options.width, WIDEST)

    def conditions(rule: Rule) -> str:
        is_only_rule = not rule_set.body.ordered and rule_set.rules == (rule,)
        tests = "\nand ".join(words.phrases(rule.when, rule_set.column, layout.GLUE))
        tests = tests or ("always" if is_only_rule else "otherwise")
        return "\n".join([tests, *captions.remarks(rule, rule_set)])

    def paint(text: str, style: int | None) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if options.colour and style else text

    def wrap(text: str, style: int | None = None) -> str:
        return paint("\n".join(layout.wrap(text, width)), style)

    shown, audit = short_listing(rule_set, options)
    head, *rows = _rule_cells(rule_set, shown, conditions)
    for row, entry in zip(rows, shown.entries):
        row.append(entry.marks)
    heading, *lines = _rule_lines([[*_narrow(head), ""], *rows], width)
    rules = [
        paint(line, YELLOW if entry.weak else None) for line, entry in zip(lines, shown.entries)
    ]
    options_line = OptionsLine.of(rule_set)
    closing = [*options_line.caveats, f"Fingerprint: {rule_set.fingerprint}."]
    summary, *comparison = score(rule_set)
    advice = [line for finding in findings(rule_set) for line in _finding_lines(finding, width)]
    paragraphs = [
        [wrap(summary, BOLD), *map(wrap, comparison)],
        text_lines(counted_decisions(rule_set)),
        list(map(wrap, shown.remarks)),
        [paint(heading, BOLD), *rules],
        [wrap(FALLBACKS), *lines[len(rules) :]] if shown.fallbacks else [],
        [wrap(AUDIT_HEADING, BOLD), wrap(AUDIT_REMARK)] if audit.rows else [],
        text_lines(replace(audit, head=_narrow(audit.head))),
        advice,
        [
            *(wrap(line, DIM) for line in shown.legend),
            *(paint(line, DIM) for line in options_line.wrapped(width)),
            *(wrap(line, DIM) for line in closing),
        ],
    ]
    return Document([Paragraph(lines) for lines in paragraphs]).text()


@words.isolating()
def markdown(rule_set: RuleSet, options: EmitOptions) -> str:
    def conditions(rule: Rule) -> str:
        lines = [words.sentence(rule.when, rule_set.column), *captions.notes(rule, rule_set)]
        name = escape_markdown(words.isolated(words.printable(rule.name).strip()))
        cell = escape_markdown("\n".join(lines))
        return Markdown(f"**{name}**\n{cell}" if rule.name else cell)

    shown, audit = short_listing(rule_set, options)
    head, *rows = _rule_cells(rule_set, shown, conditions)
    rules, fallbacks = rows[: len(shown.entries)], rows[len(shown.entries) :]
    for row, entry in zip(rules, shown.entries):
        row[0] = f"{entry.rule.id} {entry.marks}".rstrip()
    options_line = OptionsLine.of(rule_set)
    fingerprint = Markdown(f"Fingerprint: `{rule_set.fingerprint}`.")
    record = [options_line.text, *options_line.caveats, fingerprint]
    audit_section: list[Block] = [Heading(AUDIT_HEADING, 2), Paragraph([AUDIT_REMARK]), audit]
    blocks: list[Block] = [
        Heading(f"Rules for {words.word(rule_set.outcome.target)}"),
        Paragraph(score(rule_set)),
        counted_decisions(rule_set),
        Paragraph(shown.remarks),
        Table(head, rules, left=(0, 1, 2)),
        Paragraph([FALLBACKS] if fallbacks else []),
        Table(["Fallback", "If", "Then"], fallbacks, left=(0, 1, 2)),
        Bullets([*shown.legend, *record]),
        *(audit_section if audit.rows else []),
        Bullets(findings(rule_set) if audit.rows else []),
    ]
    return Document(blocks).markdown()


def decision_table(rule_set: RuleSet, options: EmitOptions) -> str:
    return layout.as_csv(decision_rows(rule_set, options))


def decision_rows(
    rule_set: RuleSet, options: EmitOptions, typed: bool = False
) -> list[list[object]]:
    """Return the headings and a row for each rule. If `typed`, for a sheet rather than for CSV."""
    shown, history = listing(rule_set, options), rule_set.history
    # Sets are spelt out, as a table that is read back knows no order and no training values.
    columns = {c.name: c if c.formula else replace(c, seen=None, order=()) for c in rule_set.used}
    order = {rule.id: number for number, rule in enumerate(rule_set.all_rules, 1)}
    figures = {entry.rule.id: entry.figures for entry in shown.entries}
    headings = {name: text for name, text in CSV_FIGURES.items() if name in shown.headings}
    if typed and "rate" in headings:
        for values in figures.values():
            values["low"], values["high"] = values.get("rate_interval") or (None, None)
            headings |= {"low": "rate from", "high": "rate to"}
    inputs = [words.definition(column) or column.name for column in rule_set.used]
    head = ["rule", "order", *inputs, rule_set.outcome.target, *headings.values()]
    rows: list[list[object]] = [[*head, "name", "note", "edited"]]
    for rule in [*(entry.rule for entry in shown.entries), *shown.fallbacks]:
        tests = {test.column: words.phrase(test, columns) for test in rule.when}
        answer = show(rule.then) if isinstance(rule.then, bool) and not typed else rule.then
        row = [rule.id, order[rule.id], *(tests.get(name, "") for name in columns), answer]
        numbers = (figures.get(rule.id, {}).get(figure) for figure in headings)
        rounded = (number and round(number, 4) for number in numbers)
        rows.append([*row, *rounded, rule.name, rule.note, history.edited(rule)])
    has_edits = any(map(history.edited, rule_set.all_rules))
    return rows if has_edits else [row[:-1] for row in rows]


def tree(rule_set: RuleSet, options: EmitOptions) -> str:
    if not rule_set.tree:
        instead = option_name("to", "text")
        raise RulegenError(f"These rules are an ordered list, so they have no tree. Use {instead}.")
    return render("tree.txt.j2", rule_set=rule_set, nodes=rule_set.tree.nodes)


def _dot_label(*lines: str) -> str:
    """Quote a label. Graphviz reads backslashes and HTML entities, and no string over 16 kB."""
    parts = [part for line in lines for part in layout.wrap(line, 40)]
    parts = [*parts[:40], "…"] if len(parts) > 40 else parts
    escaped = (re.sub(r'[\\"]', r"\\\g<0>", part).replace("&", "&amp;") for part in parts)
    return '"' + "\\n".join(escaped) + '"'


@words.isolating()
def dot(rule_set: RuleSet, options: EmitOptions) -> str:
    nodes = rule_set.body.nodes
    parents = {child.id: j for j, node in enumerate(nodes) for child in node.children}
    return render("dot.dot.j2", rule_set=rule_set, nodes=nodes, parents=parents, label=_dot_label)


@words.isolating()
def brief(rule_set: RuleSet, options: EmitOptions) -> list[Block]:
    """Return the score and the table of rules, which is what a notebook shows of a model."""

    def conditions(rule: Rule) -> str:
        sentence = words.sentence(rule.when, rule_set.column)
        return f"{words.printable(rule.name)}\n{sentence}" if rule.name else sentence

    shown, _ = short_listing(rule_set, options)
    head, *rows = _rule_cells(rule_set, shown, conditions)
    return [
        Heading(f"Rules for {words.word(rule_set.outcome.target)}"),
        Paragraph(score(rule_set)),
        Paragraph(shown.remarks),
        Table(head, rows[: len(shown.entries)], left=(0, 1, 2)),
    ]
