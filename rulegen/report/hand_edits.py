"""What an edit by hand removed, and which rules now overlap, leave gaps or can never fire."""

from collections.abc import Iterator
from itertools import islice

from rulegen.model.history.events import ChangedByHand, RemovedByHand
from rulegen.model.language.words import first_few, sentence, word
from rulegen.model.predicates.regions import Space
from rulegen.model.ruleset import RuleSet

MOST_NOTES = 20


def removals(rule_set: RuleSet) -> list[str]:
    """A rule that has the same columns as a removed one may be that one, changed."""
    found, heirs = (
        [],
        [rule for rule in rule_set.rules if rule_set.history.find(ChangedByHand, rule.id)],
    )
    removed = rule_set.history.find(RemovedByHand)
    for old in removed[:MOST_NOTES]:
        said = f"{sentence(old.when, rule_set.column)} -> {word(old.then)}"
        alike = [r for r in heirs if {t.column for t in r.when} == {t.column for t in old.when}]
        heir = max(alike, key=lambda rule: len(set(rule.when) & set(old.when)), default=None)
        heirs = [rule for rule in heirs if rule is not heir]
        found.append(f"{heir.id} was: {said}." if heir else f"Deleted by hand: {said}.")
    if removed[MOST_NOTES:]:
        return [*found, f"And {len(removed) - MOST_NOTES:,} more."]
    return found + [f"Added by hand: {rule.id}." for rule in heirs if removed]


def gaps_and_overlaps(rule_set: RuleSet) -> list[str]:
    space, rules = Space(rule_set.columns), rule_set.all_rules
    found: list[str] = []
    losers: dict[str, list[str]] = {}  # for a rule, the later ones that it takes rows from
    for j, rule in enumerate(rules[:-1]):
        box = space.meet({}, rule.when)
        if box is None:
            found.append(f"{rule.id} can never fire: no row passes its conditions.")
            continue
        earlier = [other for other in rules[:j] if space.meet(box, other.when) is not None]
        if next(space.outside(box, [other.when for other in earlier]), None) is None:
            ids = first_few([other.id for other in earlier], 8)
            found.append(f"{rule.id} can never fire: all its rows go first to {ids}.")
        # Overlap is how a simplified list and fallbacks are meant to work.
        elif not rule.is_fallback and not rule_set.body.ends_in_default:
            for other in earlier:
                losers.setdefault(other.id, []).append(rule.id)
        if len(found) > MOST_NOTES:
            break
    found += (
        f"{own} comes first, and takes rows from {first_few(ids, 8)}."
        for own, ids in losers.items()
    )
    found += islice(_gaps(rule_set, space), MOST_NOTES + 1)
    if len(found) > MOST_NOTES:
        found[MOST_NOTES:] = ["More rules overlap, leave gaps or can never fire."]
    return found


def _gaps(rule_set: RuleSet, space: Space) -> Iterator[str]:
    """Rows that a rule answered before the edit, and that now fall to a fallback."""
    now = [rule.when for rule in rule_set.rules]
    for when in (rule.when for rule in rule_set.history.find(RemovedByHand)):
        if when in now or (box := space.meet({}, when)) is None:
            continue
        for gap in space.outside(box, now):
            fallback = next(f for f in rule_set.fallbacks if space.meet(gap, f.when) is not None)
            rule = f"{sentence(list(gap.values()), rule_set.column)} -> {word(fallback.then)}"
            yield f"A gap now falls to the fallback {fallback.id}: {rule}"
