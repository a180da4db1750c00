"""The report of learning rules again with their recorded options."""

from rulegen.check.diff import Difference
from rulegen.emit import captions
from rulegen.emit.options_line import OptionsLine
from rulegen.errors import plural
from rulegen.model.language.words import percent, sentence, word
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.report.difference import changed_readings, swap_table
from rulegen.report.document import Document, Paragraph, Table
from rulegen.report.layout import wrap

WIDTH = 100


def relearning_text(difference: Difference) -> str:
    old, new = difference.old, difference.new
    gone, added = _only_in(old, new), _only_in(new, old)
    opening = [
        "The rules were learned again with their recorded options.",
        *OptionsLine.of(new).wrapped(WIDTH),
    ]
    summaries = [f"Before: {captions.summary(old)}.", f"Now: {captions.summary(new)}."]
    effect = [
        f"Rules: {len(new.body.listed) - len(added):,} the same, {len(gone):,} gone and"
        f" {len(added):,} new. The rules are renumbered, so an id may now name another rule.",
        _changed_rows(difference),
        *changed_readings(difference),
    ]
    blocks: list[Paragraph | Table] = [
        Paragraph(opening),
        Paragraph(wrap("\n".join(summaries), WIDTH)),
        Paragraph(effect),
        swap_table(difference.impact),
        _rule_table("Gone", gone, old),
        _rule_table("New", added, new),
        Paragraph(_dropped_labels(old, new)),
    ]
    return Document(blocks).text()


def _only_in(rule_set: RuleSet, other: RuleSet) -> list[Rule]:
    """Return the rules whose conditions and answer no rule of the other rule set has."""
    shared = {(frozenset(rule.when), rule.then) for rule in other.body.listed}
    return [
        rule for rule in rule_set.body.listed if (frozenset(rule.when), rule.then) not in shared
    ]


def _changed_rows(difference: Difference) -> str:
    if difference.equivalent:
        return "Every possible row keeps its answer."
    if not ((impact := difference.impact) and impact.rows):
        return "The old rules cannot read these rows, so the changed answers were not counted."
    share = percent(impact.changed_rows / impact.rows)
    rows = f"{impact.changed_rows:,} of {plural(impact.rows, 'row')}"
    return f"The answer changes for {rows} ({share})."


def _rule_table(heading: str, rules: list[Rule], rule_set: RuleSet) -> Table:
    rows = [[rule.id, sentence(rule.when, rule_set.column), word(rule.then)] for rule in rules]
    return Table([heading, "If", "Answer"], rows, left=range(3), wrapped=1)


def _dropped_labels(old: RuleSet, new: RuleSet) -> list[str]:
    """List the names and notes that only the old rules have. Starting rules keep theirs."""
    kept = {(rule.id, rule.name, rule.note) for rule in new.all_rules}
    return [
        f"The {kind} of the old {rule.id} is not carried over: {word(text)}"
        for rule in old.all_rules
        if (rule.id, rule.name, rule.note) not in kept
        for kind, text in (("name", rule.name), ("note", rule.note))
        if text
    ]
