"""The report of `refresh`: what became of each rule, and why."""

from collections import Counter

from rulegen.emit import captions
from rulegen.errors import plural
from rulegen.model.regions import Space
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.words import amount, first_few, sentence, word
from rulegen.report import layout


def refresh_text(old: RuleSet, now: RuleSet, new: RuleSet) -> str:
    """`now` is the old rules, counted on the new rows."""
    space, after = Space(new.columns), {rule.id: rule for rule in new.body.listed}
    before = {rule.id for rule in old.all_rules}
    added = [rule for rule in after.values() if rule.id not in before]

    def evidence(rule: Rule, rule_set: RuleSet) -> str:
        figures = rule_set.figures(rule)
        if not figures.get("rows"):
            return "no rows" if figures else "–"
        said = (
            captions.record(rule, rule_set)
            if "correct" in figures
            else f"mean {amount(figures['mean'])}"
        )
        return f"{said} on {captions.rows(rule.evidence)}"

    rows, verdicts = [["Rule", "Verdict", "Answer", "Then", "Now"]], Counter[str]()
    for was, rule in zip(old.body.listed, now.body.listed):
        verdict, answer = "kept", word(rule.then)
        if rule.id not in after:
            heirs = [own.id for own in added if space.meet({}, rule.when + own.when) is not None]
            verdict = f"replaced by {first_few(heirs, 4)}" if heirs and new.tree else "replaced"
        elif after[rule.id].then != rule.then:
            verdict, answer = "changed", f"{answer} -> {word(after[rule.id].then)}"
        elif rule.edited:
            fails = (
                rule.evidence
                and now.whole
                and now.outcome.refutes(rule.then, rule.evidence, now.whole)
            )
            verdict = "kept (edited) ! the new rows go against it" if fails else "kept (edited)"
        verdicts[verdict.split()[0]] += 1
        rows.append([rule.id, verdict, answer, evidence(was, old), evidence(rule, now)])
    counts = ", ".join(
        f"{verdicts[verdict]} {verdict}" for verdict in ("kept", "changed", "replaced")
    )
    lines = [f"{plural(len(rows) - 1, 'rule')}: {counts}, and {len(added)} new."]
    if now.body.answered and new.body.answered:
        fits = (own.outcome.describe_fit(own.body.answered or ()) for own in (now, new))
        lines.append("On the new rows: {} before, {} after.".format(*fits))
    lines += ["", *layout.table(rows, range(5))]
    if added:
        table = [
            [r.id, sentence(r.when, new.column), word(r.then), evidence(r, new)] for r in added
        ]
        lines += ["", *layout.table([["New", "If", "Answer", "Now"], *table], range(4), 1)]
    return "\n".join(lines) + "\n"
