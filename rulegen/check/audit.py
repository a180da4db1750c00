"""Open a rule file, and say which hand-edited rules overlap or can never fire."""

from rulegen.data.sources import File
from rulegen.errors import RulegenError, note
from rulegen.model.directions import reversals
from rulegen.model.regions import Space
from rulegen.model.ruleset import RuleSet
from rulegen.model.words import first_few
from rulegen.rulefile.reading import parse

MOST_NOTES = 20


def open_rules(file: File, will_recount: bool = False) -> RuleSet:
    if not file.holds_rules:
        raise RulegenError(
            f"{file.name} is not a rule file. Make one with: rulegen compile DATA -o rules.json"
        )
    rule_set = parse(file.data, file.name)
    edited = rule_set.provenance.edited
    if rule_set.whole is None:
        said = [f"{file.name} was edited, so the first match wins."] if edited else []
        if not will_recount:
            said.append(
                f"{'Its figures are' if edited else f'The figures of {file.name} are'} unknown."
            )
            said.append(f"Recount them with: rulegen compile {file.name} --data DATA")
        if said:
            note(" ".join(said))
        audit(rule_set)
    return rule_set


def audit(rule_set: RuleSet) -> None:
    space, rules, found = Space(rule_set.columns), rule_set.all_rules, []
    for j, rule in enumerate(rules[:-1]):
        box = space.meet({}, rule.when)
        if box is None:
            found.append(f"{rule.id} can never fire: no row passes its conditions.")
            continue
        earlier = [other for other in rules[:j] if space.meet(box, other.when) is not None]
        ids = first_few([other.id for other in earlier], 8)
        if next(space.outside(box, [other.when for other in earlier]), None) is None:
            found.append(f"{rule.id} can never fire: all its rows go first to {ids}.")
        # Overlap is how a simplified list and fallbacks are meant to work.
        elif earlier and not rule.is_fallback and not rule_set.ends_in_default:
            found.append(f"{rule.id} overlaps {ids}; the earlier rule wins.")
        if len(found) > MOST_NOTES:
            found[-1] = "More rules overlap or can never fire."
            break
    for line in [*found, *reversals(rule_set)]:
        note(line)
