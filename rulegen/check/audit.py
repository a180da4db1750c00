"""Say which hand-edited rules overlap, or can never fire."""

from rulegen.errors import note
from rulegen.model.regions import Space
from rulegen.model.rules import RuleSet

MOST_NOTES = 20


def audit(rule_set: RuleSet) -> None:
    space, rules, found = Space(rule_set.columns), rule_set.everything, []
    for j, rule in enumerate(rules[:-1]):
        box = space.meet({}, rule.when)
        if box is None:
            found.append(f"{rule.id} can never fire: no row passes its conditions.")
            continue
        earlier = [other for other in rules[:j] if space.meet(box, other.when) is not None]
        ids = ", ".join(other.id for other in earlier[:8]) + ", …" * (len(earlier) > 8)
        if next(space.outside(box, [other.when for other in earlier]), None) is None:
            found.append(f"{rule.id} can never fire: all its rows go first to {ids}.")
        # Overlap is how a simplified list and fallbacks are meant to work.
        elif earlier and not rule.is_fallback and not rule_set.options.get("simplify"):
            found.append(f"{rule.id} overlaps {ids}; the earlier rule wins.")
        if len(found) > MOST_NOTES:
            found[-1] = "More rules overlap or can never fire."
            break
    for line in found:
        note(line)
