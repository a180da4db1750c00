"""The report of an edit or a refresh, from the changes that the rule set holds."""

from collections import Counter
from collections.abc import Sequence

from rulegen.emit import captions
from rulegen.emit.wording import describe_breach, wording
from rulegen.errors import plural
from rulegen.model.history.log import Changes, Reason
from rulegen.model.language.words import amount, first_few, percent, sentence, word
from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.report import layout
from rulegen.report.difference import swap_table

REMARKS = {
    Reason.REFUTED: " ! the new rows go against it",
    Reason.DRIFTED: ", though its rows differ",
}


def changes_text(rule_set: RuleSet) -> str:
    if not (changes := rule_set.history.changes):
        return ""
    lines = (_edit if changes.drifted is None else _refresh)(rule_set, changes)
    return "\n".join(lines) + "\n"


def _edit(rule_set: RuleSet, changes: Changes) -> list[str]:
    lines, was, now = [], changes.settings, rule_set.settings
    if now.cutoff != was.cutoff:
        old = "the table's rate" if was.cutoff is None else percent(was.cutoff)
        lines.append(f"The cutoff was {old}, and is now {percent(now.cutoff)}.")
    if now.on_unknown is not None and now.on_unknown != was.on_unknown:
        lines.append(f"A new value or an unexpected blank now gets {word(now.on_unknown)}.")
    lines += _rule_by_rule(changes.before.rules, rule_set.all_rules, rule_set) or [
        "No rule changes."
    ]
    if changes.flows:
        pairs, evidence = _pairs(rule_set, changes), list(changes.flows.values())
        swaps = swap_table(pairs, [own.rows for own in evidence], rule_set.outcome, evidence)
        lines += ["", _changed_rows(rule_set, changes)]
        lines += layout.table(swaps, (0, 1)) if swaps[1:] else []
    elif unknown := [rule.id for rule in rule_set.body.listed if not rule_set.statistics(rule)]:
        ids = first_few(unknown, 12)
        lines += ["", f"The figures of {ids} are unknown. --data TABLE recounts them."]
    if rule_set.task.has_limits:
        unknown_load = "Whether the limits of the alerts still hold is unknown until then."
        answered = rule_set.answered
        lines += (
            [f"! {describe_breach(b)}" for b in rule_set.breaches()] if answered else [unknown_load]
        )
    return lines


def _rule_by_rule(olds: Sequence[Rule], news: Sequence[Rule], rule_set: RuleSet) -> list[str]:
    def said(rule: Rule) -> str:
        named = f" ({word(rule.name)})" if rule.name else ""
        return f"{sentence(rule.when, rule_set.column)} -> {word(rule.then)}{named}"

    assert rule_set.history.changes
    earlier = rule_set.history.changes.before.history
    before, lines = {rule.id: rule for rule in olds}, []
    for rule in news:
        if not (was := before.pop(rule.id, None)):
            lines.append(f"{rule.id} is new: {said(rule)}")
        elif said(was) != said(rule):
            lines += [f"{rule.id} was: {said(was)}", f"{' ' * len(rule.id)} now: {said(rule)}"]
        elif rule_set.history.overruled(rule) not in (None, earlier.overruled(was)):
            lines.append(f"{rule.id} keeps its answer, which is now a person's.")
        if was and was.note != rule.note:
            lines.append(f"{rule.id} has the note: {word(rule.note)}")
    return lines + [f"{rule.id} is gone: {said(rule)}" for rule in before.values()]


def _pairs(rule_set: RuleSet, changes: Changes) -> list[tuple[Rule, Rule]]:
    before, after = (
        {r.id: r for r in rules} for rules in (changes.before.rules, rule_set.all_rules)
    )
    return [(before[old], after[new]) for old, new in changes.flows]


def _changed_rows(rule_set: RuleSet, changes: Changes) -> str:
    rows = [own.rows for own in changes.flows.values()]
    moved = sum(n for n, (old, new) in zip(rows, _pairs(rule_set, changes)) if old.then != new.then)
    return f"The answer changes for {moved:,} of {plural(sum(rows), 'row')}."


def _refresh(rule_set: RuleSet, changes: Changes) -> list[str]:
    def is_listed(rule: Rule) -> bool:
        return rule.role is not Role.FALLBACK or not rule_set.tree

    def now(rule: Rule, side: int) -> str:
        own = [evidence for ids, evidence in changes.flows.items() if ids[side] == rule.id]
        return _record(rule, total(own), rule_set) if own else "no rows"

    after, moved = {rule.id: rule for rule in rule_set.body.listed}, []
    rows, verdicts = [["Rule", "Verdict", "Answer", "Then", "Now"]], Counter[str]()
    for was in filter(is_listed, changes.before.rules):
        answer, rule, remark = word(was.then), after.pop(was.id, None), ""
        if not rule:
            heirs = [new for old, new in changes.flows if old == was.id]
            verdict, remark = "replaced", f" by {first_few(heirs, 4)}" if heirs else ""
        elif rule.then != was.then:
            verdict, answer = "changed", f"{answer} -> {word(rule.then)}"
        elif set(rule.when) != set(was.when):
            verdict, remark = "changed", ": moved"
            moved.append((was, rule))
        else:
            verdict, remark = "kept", " (edited)" if rule_set.history.edited(rule) else ""
            if reason := changes.reasons.get(was.id):
                remark += REMARKS.get(reason, "")
        verdicts[verdict] += 1
        figures = (
            _record(was, changes.before.statistics(was), rule_set),
            now(rule, 1) if rule else now(was, 0),
        )
        rows.append([was.id, verdict + remark, answer, *figures])
    counts = ", ".join(f"{verdicts[own]} {own}" for own in ("kept", "changed", "replaced"))
    lines = [f"{plural(len(rows) - 1, 'rule')}: {counts}, and {len(after)} new."]
    lines += [*_effect(rule_set, changes), "", *layout.table(rows, range(5))]
    if after:
        new = [
            [r.id, sentence(r.when, rule_set.column), word(r.then), now(r, 1)]
            for r in after.values()
        ]
        lines += ["", *layout.table([["New", "If", "Answer", "Now"], *new], range(4), 1)]
    if moved:
        lines += [
            "",
            *_rule_by_rule([was for was, _ in moved], [own for _, own in moved], rule_set),
        ]
    if upholding := [rule.id for rule in after.values() if rule_set.history.upholds_edit(rule)]:
        lines += ["", f"Added so that rows keep the answer of an edit: {', '.join(upholding)}."]
    olds, news = (
        [r for r in own if not is_listed(r)] for own in (changes.before.rules, rule_set.fallbacks)
    )
    fallbacks = _rule_by_rule(olds, news, rule_set)
    return [*lines, "", *fallbacks] if fallbacks else lines


def _effect(rule_set: RuleSet, changes: Changes) -> list[str]:
    what = "rules and their figures" if changes.before == rule_set.snapshot else "rules"
    found = (
        []
        if changes.drifted
        else [f"These rows differ no more than chance explains, so the {what} stay."]
    )
    if sides := list(zip(*_pairs(rule_set, changes))):
        answered = [
            [(r.then, own) for r, own in zip(side, changes.flows.values())] for side in sides
        ]
        found += [f"Before: {describe_breach(b)}" for b in rule_set.breaches(answered[0])]
        fits = map(wording(rule_set).describe_fit, answered)
        found += [
            "On the new rows: {} before, {} after.".format(*fits),
            _changed_rows(rule_set, changes),
        ]
    return found


def _record(rule: Rule, evidence: Statistics | None, rule_set: RuleSet) -> str:
    if not (evidence and evidence.rows):
        return "no rows" if evidence else "–"
    figures = rule_set.outcome.figures(rule.then, evidence, evidence)
    said = (
        wording(rule_set).describe(figures)
        if "correct" in figures
        else f"mean {amount(figures['mean'])}"
    )
    return f"{said} on {captions.rows(evidence)}"
