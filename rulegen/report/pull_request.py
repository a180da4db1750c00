"""The report of `diff` as Markdown, for a pull request."""

from collections.abc import Sequence

from rulegen.model.language import words
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.report.difference import Difference
from rulegen.report.plain import escaped
from rulegen.report.revisions import revisions

MOST_LINES = 100  # of a table, as a comment's length is limited


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    if not rows[1:]:
        return []
    head, *lines = (f"| {' | '.join(map(escaped, row))} |" for row in rows[: MOST_LINES + 1])
    more = ["", f"And {len(rows) - 1 - MOST_LINES:,} more."] if rows[MOST_LINES + 1 :] else []
    return ["", head, "|---" * len(rows[0]) + "|", *lines, *more]


def _said(rule: Rule | None, rule_set: RuleSet) -> str:
    if not rule:
        return ""
    remarks = "".join(f" ({words.printable(own)})" for own in (rule.name, rule.note) if own)
    when = words.sentence(rule.when, rule_set.column)
    return f"{rule.id}: {when} → {words.word(rule.then)}{remarks}"


@words.isolating()
def markdown(difference: Difference) -> str:
    old, new = (side.rule_set for side in difference.sides)
    changed = [
        [own.verdict, _said(own.old, old), _said(own.new, new), words.printable(own.reason)]
        for own in revisions(old, new)
        if own.verdict != "kept"
    ]
    summary = difference.text().split("\n\n")[0].splitlines()
    lines = [f"### Change to the rules for {escaped(words.word(new.outcome.target))}", ""]
    lines += [
        escaped(" ".join(summary)),
        *_table([["Rule", "Before", "After", "Reason"], *changed]),
    ]
    lines += [*_table(difference.swaps), ""]
    lines += (f"- {escaped(text)}" for text in difference.figures["notes"])
    return "\n".join([*lines, f"- Fingerprint: `{old.fingerprint}` → `{new.fingerprint}`", ""])
