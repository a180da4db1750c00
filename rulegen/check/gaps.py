"""Warnings about rules that an edit by hand made overlap, leave gaps or never fire."""

from collections.abc import Iterator
from itertools import islice

from rulegen.model.history.events import RemovedByHand
from rulegen.model.language.words import first_few, sentence, word
from rulegen.model.predicates.regions import Space
from rulegen.model.ruleset import RuleSet

MOST_NOTES = 20


def gaps_and_overlaps(rule_set: RuleSet) -> list[str]:
    space, rules = Space(rule_set.columns), rule_set.all_rules
    warnings: list[str] = []
    shadowed: dict[str, list[str]] = {}  # for a rule, the later ones that it takes rows from
    for j, rule in enumerate(rules[:-1]):
        box = space.meet({}, rule.when)
        if box is None:
            warnings.append(f"{rule.id} can never fire: no row passes its conditions.")
            continue
        earlier = [other for other in rules[:j] if space.meet(box, other.when) is not None]
        if next(space.outside(box, [other.when for other in earlier]), None) is None:
            ids = first_few([other.id for other in earlier], 8)
            warnings.append(f"{rule.id} can never fire: all its rows go first to {ids}.")
            if any(other.then != rule.then for other in earlier) and not rule.is_fallback:
                warnings[-1] += (
                    " Their answers differ, so the rules are probably in the wrong order."
                )
        # Overlap is how a simplified list and fallbacks are meant to work.
        elif not rule.is_fallback and not rule_set.body.ends_in_default:
            for other in earlier:
                shadowed.setdefault(other.id, []).append(rule.id)
        if len(warnings) > MOST_NOTES:
            break
    warnings += (
        f"{winner} comes first, and takes rows from {first_few(ids, 8)}."
        for winner, ids in shadowed.items()
    )
    warnings += islice(_gaps(rule_set, space), MOST_NOTES + 1)
    if len(warnings) > MOST_NOTES:
        warnings[MOST_NOTES:] = ["More rules overlap, leave gaps or can never fire."]
    return warnings


def _gaps(rule_set: RuleSet, space: Space) -> Iterator[str]:
    """Describe the rows that a rule answered before the edit, and that now fall to a fallback."""
    now = [rule.when for rule in rule_set.rules]
    for when in (rule.when for rule in rule_set.history.find(RemovedByHand)):
        if when in now or (box := space.meet({}, when)) is None:
            continue
        for gap in space.outside(box, now):
            fallback = next(f for f in rule_set.fallbacks if space.meet(gap, f.when) is not None)
            rule = f"{sentence(list(gap.values()), rule_set.column)} -> {word(fallback.then)}"
            yield f"A gap now falls to the fallback {fallback.id}: {rule}"
