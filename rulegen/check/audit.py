"""Open a rule file, and say which hand-edited rules overlap or can never fire."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from rulegen.errors import RulegenError, note
from rulegen.formats.sources import File, open_file
from rulegen.model.directions import reversals
from rulegen.model.regions import Space
from rulegen.model.ruleset import RuleSet
from rulegen.model.words import first_few, sentence, word
from rulegen.options import LearnOptions
from rulegen.rulefile.reader import parse

MOST_NOTES = 20


def open_rules(file: File, will_recount: bool = False) -> RuleSet:
    if not file.holds_rules:
        source = f"{file.name} --data DATA" if file.name.lower().endswith(".sql") else "DATA"
        raise RulegenError(
            f"{file.name} is not a rule file. Make one with: rulegen compile {source} -o rules.json"
        )
    rule_set, edited, before = parse(file.read(), file.name)
    if rule_set.whole is None:
        said = [f"{file.name} was edited, so the first match wins."] if edited else []
        if not will_recount:
            said.append(
                f"{'Its figures are' if edited else f'The figures of {file.name} are'} unknown."
            )
            said.append(f"Recount them with: rulegen compile {file.name} --data DATA")
        if said:
            note(" ".join(said))
        audit(rule_set, before)
    return rule_set


def with_policy(options: LearnOptions) -> LearnOptions:
    """With the rules that --start-from names in place of their path."""
    if (policy := options.start_from) is None:
        return options
    if not isinstance(policy, RuleSet):
        policy = open_rules(open_file(policy), will_recount=True)
    if not (policy.body.ends_in_default and policy.outcome.classes):
        raise RulegenError(
            "--start-from takes an ordered list for classes, such as an imported policy. Write"
            " other rules as SQL, and import that."
        )
    return replace(options, start_from=policy)


def audit(rule_set: RuleSet, before: RuleSet | None) -> None:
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
    found += islice(_gaps(rule_set, before, space) if before else (), MOST_NOTES + 1)
    if len(found) > MOST_NOTES:
        found[MOST_NOTES:] = ["More rules overlap, leave gaps or can never fire."]
    for line in [*found, *reversals(rule_set)]:
        note(line)


def _gaps(rule_set: RuleSet, before: RuleSet, space: Space) -> Iterator[str]:
    """Rows that a rule answered before the edit, and that now fall to a fallback."""
    now = [rule.when for rule in rule_set.rules]
    for when in (rule.when for rule in before.rules):
        if when in now or (box := space.meet({}, when)) is None:
            continue
        for gap in space.outside(box, now):
            fallback = next(f for f in rule_set.fallbacks if space.meet(gap, f.when) is not None)
            rule = f"{sentence(list(gap.values()), rule_set.column)} -> {word(fallback.then)}"
            yield f"A gap now falls to the fallback {fallback.id}: {rule}"
