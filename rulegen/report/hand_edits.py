"""What an edit of the rule file by hand removed, changed and added."""

from rulegen.check.gaps import MOST_NOTES
from rulegen.model.history.events import ChangedByHand, RemovedByHand
from rulegen.model.language.words import sentence, word
from rulegen.model.ruleset import RuleSet


def removals(rule_set: RuleSet) -> list[str]:
    """Describe each removed rule. A new rule on the same columns is taken to be it, changed."""
    removed = rule_set.history.find(RemovedByHand)
    new = [rule for rule in rule_set.rules if rule_set.history.find(ChangedByHand, rule.id)]
    lines = []
    for old in removed[:MOST_NOTES]:
        text = f"{sentence(old.when, rule_set.column)} -> {word(old.then)}"
        alike = [r for r in new if {t.column for t in r.when} == {t.column for t in old.when}]
        successor = max(alike, key=lambda rule: len(set(rule.when) & set(old.when)), default=None)
        new = [rule for rule in new if rule is not successor]
        lines.append(f"{successor.id} was: {text}." if successor else f"Deleted by hand: {text}.")
    if removed[MOST_NOTES:]:
        return [*lines, f"And {len(removed) - MOST_NOTES:,} more."]
    return lines + [f"Added by hand: {rule.id}." for rule in new if removed]
