"""The report of an edit or a refresh, from the record that the new rule set holds."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rulegen.check.flows import Impact, recorded_impact
from rulegen.check.rule_changes import RuleChange, Verdict, rule_changes
from rulegen.emit import captions
from rulegen.emit.task_wording import describe_breach
from rulegen.emit.wording import wording
from rulegen.errors import plural
from rulegen.interface import option_name
from rulegen.model.history.events import AnswerGiven
from rulegen.model.history.log import Changes, Reason
from rulegen.model.language.words import amount, first_few, percent, sentence, word
from rulegen.model.outcomes.base import Statistics
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.report.difference import swap_table
from rulegen.report.document import Block, Document, Paragraph, Table, text_lines
from rulegen.report.reasons import describe_broken_limits, describe_reshaping, falls_through

REMARKS = {
    Reason.REFUTED: " ! the new rows go against it",
    Reason.DRIFTED: ", though its rows differ",
}


def changes_text(rule_set: RuleSet) -> str:
    if not (step := rule_set.history.changes):
        return ""
    describe = _edit if step.drifted is None else _refresh
    return Document(describe(rule_set, step, rule_changes(step.before, rule_set, step))).text()


def _edit(rule_set: RuleSet, step: Changes, changes: list[RuleChange]) -> list[Block]:
    edits, was, now = [], step.settings, rule_set.settings
    if now.cutoff != was.cutoff:
        old_cutoff = "the table's rate" if was.cutoff is None else percent(was.cutoff)
        edits.append(f"The cutoff was {old_cutoff}, and is now {percent(now.cutoff)}.")
    if now.on_unknown is not None and now.on_unknown != was.on_unknown:
        edits.append(f"A new value or an unexpected blank now gets {word(now.on_unknown)}.")
    edits += describe_reshaping(step)
    edits += list(_rule_by_rule(changes, rule_set)) or ["No rule changes."]
    effects = []
    if impact := recorded_impact(rule_set):
        effects = [_changed_rows(impact), *text_lines(swap_table(impact))]
    elif uncounted := [rule.id for rule in rule_set.body.listed if not rule_set.statistics(rule)]:
        ids, option = first_few(uncounted, 12), option_name("data", placeholder="TABLE")
        effects = [f"The figures of {ids} are unknown. {option} recounts them."]
    limits = [f"! {describe_breach(breach)}" for breach in rule_set.breaches()]
    if rule_set.task.has_limits and not rule_set.answered:
        limits = ["Whether the limits still hold is unknown until the rules are recounted."]
    if not effects:
        return [Paragraph(edits + limits)]
    return [Paragraph(edits), Paragraph(effects + limits)]


def _rule_by_rule(changes: Iterable[RuleChange], rule_set: RuleSet) -> Iterator[str]:
    def spell(rule: Rule) -> str:
        name = f" ({word(rule.name)})" if rule.name else ""
        return f"{sentence(rule.when, rule_set.column)} -> {word(rule.then)}{name}"

    for change in changes:
        old, new = change.old, change.new
        if old and new:
            if change.new_conditions or change.new_answer or old.name != new.name:
                yield f"{new.id} was: {spell(old)}"
                yield f"{' ' * len(new.id)} now: {spell(new)}"
            elif any(isinstance(edit, AnswerGiven) for edit in change.edits):
                yield f"{new.id} keeps its answer, which is now locked against refreshes."
            if old.note != new.note:
                yield f"{new.id} has the note: {word(new.note)}"
        elif rule := new or old:
            yield f"{rule.id} is {'new' if new else 'gone'}: {spell(rule)}"
            if change.reason is Reason.ADDED:
                yield f"{rule.id} is tried first, before the earlier rules."


def _changed_rows(impact: Impact) -> str:
    return f"The answer changes for {impact.changed_rows:,} of {plural(impact.rows, 'row')}."


def _refresh(rule_set: RuleSet, step: Changes, changes: list[RuleChange]) -> list[Block]:
    impact = recorded_impact(rule_set) or Impact([], None)
    old_rules_now, new_rules_now = (
        impact.statistics_by_rule("old"),
        impact.statistics_by_rule("new"),
    )
    listed = [change for change in changes if not change.is_tree_fallback]

    def on_new_rows(rule: Rule, statistics: dict[Rule, Statistics]) -> str:
        return _record(rule, statistics[rule], rule_set) if rule in statistics else "no rows"

    by_old_id, verdict_rows = {change.old.id: change for change in listed if change.old}, []
    for old in step.before.rules:
        if change := by_old_id.get(old.id):
            new, answer = change.new, word(old.then)
            if new and change.new_answer:
                answer += f" -> {word(new.then)}"
            then = _record(old, step.before.statistics(old), rule_set)
            now = on_new_rows(new, new_rules_now) if new else on_new_rows(old, old_rules_now)
            verdict_rows.append([old.id, _verdict(change, rule_set, step), answer, then, now])
    added = [change.new for change in listed if change.new and not change.old]
    added_rows = [
        [r.id, sentence(r.when, rule_set.column), word(r.then), on_new_rows(r, new_rules_now)]
        for r in added
    ]
    counts = Counter(change.verdict for change in listed)
    summary = (
        f"{plural(len(verdict_rows), 'rule')}: {counts[Verdict.KEPT]} kept,"
        f" {counts[Verdict.CHANGED]} changed, {counts[Verdict.DROPPED]} replaced,"
        f" and {counts[Verdict.ADDED]} new."
    )
    moved = [change for change in listed if change.new_conditions and not change.new_answer]
    upholding = ", ".join(rule.id for rule in added if rule_set.history.upholds_edit(rule))
    upheld = [f"Added so that rows keep the answer of an edit: {upholding}."] if upholding else []
    fallbacks = [change for change in changes if change.is_tree_fallback]
    return [
        Paragraph([summary, *_effect(rule_set, step, impact)]),
        Table(
            ["Rule", "Verdict", "Answer", "On the old rows", "On the new rows"],
            verdict_rows,
            left=range(5),
        ),
        Table(["New", "If", "Answer", "On the new rows"], added_rows, left=range(4), wrapped=1),
        Paragraph(list(_rule_by_rule(moved, rule_set))),
        Paragraph(upheld),
        Paragraph(list(_rule_by_rule(fallbacks, rule_set))),
    ]


def _verdict(change: RuleChange, rule_set: RuleSet, step: Changes) -> str:
    if falls_through(change, step):
        return f"dropped: its rows go to {change.successors[0]}"
    if not change.new:
        successors = list(change.successors)
        return f"replaced by {first_few(successors, 4)}" if successors else "replaced"
    if change.verdict is Verdict.CHANGED:
        return (
            "changed: new conditions"
            if change.new_conditions and not change.new_answer
            else "changed"
        )
    kept = "kept (edited)" if rule_set.history.edited(change.new) else "kept"
    return kept + REMARKS.get(change.reason, "") if change.reason else kept


def _effect(rule_set: RuleSet, step: Changes, impact: Impact) -> Iterator[str]:
    if not step.drifted:
        what = "rules and their figures" if step.before == rule_set.snapshot else "rules"
        yield f"The new rows differ no more than chance explains, so the {what} stay the same."
    if impact.flows:
        before, after = impact.answered("old"), impact.answered("new")
        yield from describe_broken_limits(step)
        fit = wording(rule_set).describe_fit
        yield f"Old rules: {fit(before, 'the new rows')}."
        yield f"Refreshed rules: {fit(after, 'the new rows')}."
        yield _changed_rows(impact)


def _record(rule: Rule, statistics: Statistics | None, rule_set: RuleSet) -> str:
    """Say how a rule did on some rows, as in "93.5% right on 77 rows"."""
    if not statistics:
        return "–"
    if not statistics.volume:
        return "no rows"
    rows = captions.rows(statistics)
    if not statistics.rows:
        return f"outcome unknown for {rows}"
    if statistics.unlabelled:
        rows = captions.all_rows(statistics)
    figures = rule_set.outcome.figures(rule.then, statistics, statistics)
    if rule_set.outcome.classes:
        return f"{wording(rule_set).describe(figures)} on {rows}"
    return f"mean {amount(figures['mean'])} on {rows}"
