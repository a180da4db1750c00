"""A person's changes to approved rules. They apply together, or an error leaves all as it was."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from rulegen.check.diff import compare, with_rows
from rulegen.check.observation import recount
from rulegen.errors import RulegenError, note, plural, quietly, quoted, some, suggest
from rulegen.formats.raw import Raw, find_column
from rulegen.model.columns import show
from rulegen.model.conditions import Condition
from rulegen.model.directions import reversals
from rulegen.model.regions import Space, When
from rulegen.model.rules import ADDED, DecisionList, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.thresholds import as_strict, just_below
from rulegen.model.tree import NodeSpec
from rulegen.model.words import first_few, percent, sentence, word
from rulegen.options import EditOptions, ReadOptions
from rulegen.report import layout
from rulegen.revise.parser import Parser, bound_of
from rulegen.revise.unknown import answer_in, on_unknown, typed_answer, with_seen
from rulegen.scoring.inputs import saved_features


def edit(
    old: RuleSet, edits: EditOptions, raw: Raw | None, reading: ReadOptions
) -> tuple[RuleSet, str]:
    """The new rules, and a report of what changed."""
    if not edits.given:
        raise RulegenError(
            "Name an edit: --move, --answer, --add, --cutoff, --name, --note or --on-unknown."
        )
    new, numbers = replace(old, known_whole=old.whole), count(old.last_id + 1)
    if not (new.tree or new.body.ordered):  # a tree's rules without their nodes
        new = new.without_evidence()
    if edits.on_unknown is not None:  # first, as it is then an answer that others may give
        new = replace(new, unknown=typed_answer(edits.on_unknown, new.outcome, "--on-unknown"))
    for text in edits.move:
        new = _move(new, text, numbers)
    for text in edits.answer:
        new = _answer(new, text, numbers)
    for text, number in reversed(list(zip(edits.add, numbers))):
        new = _add(new, text, f"R{number}", numbers)
    for field in ("name", "note"):
        for text in getattr(edits, field):
            rule, said = _rule_and_text(new, text, f"--{field}")
            new = _changed(new, {rule.id: replace(rule, **{field: said})}, numbers)  # type: ignore[arg-type]
    if (unknown := new.unknown) is not None:
        with quietly():
            new = with_seen(new, saved_features(raw, new, reading)) if raw else new
        new = on_unknown(new, unknown, numbers)
    if not any(reversals(old)) and (broken := next(reversals(new), None)):
        raise RulegenError(f"After this edit, {broken} Change the edit, or learn again without it.")
    if raw:
        new = recount(new, raw, reading)
    if edits.cutoff is not None:
        new = _with_cutoff(new, edits.cutoff, numbers)
    return new, _report(old, new, raw, reading)


def _rule_and_text(rule_set: RuleSet, given: str, flag: str) -> tuple[Rule, str]:
    wanted, equals, text = given.partition("=")
    by_id = {rule.id.upper(): rule for rule in rule_set.all_rules}
    if not equals:
        raise RulegenError(f"{flag} needs ID=TEXT, as in R3=…, not {quoted(given)}.")
    if wanted.strip().upper() not in by_id:
        raise RulegenError(
            f"{flag}: there is no rule {quoted(wanted)}. There are: {some(by_id, 200)}."
        )
    return by_id[wanted.strip().upper()], text.strip()


def _marked(rule: Rule, what: str) -> Rule:
    return replace(rule, edited=f"{rule.edited}; {what}" if rule.edited else what)


def _changed(
    rule_set: RuleSet,
    rules: dict[str, Rule],
    numbers: Iterator[int],
    test_of: Callable[[Condition], Condition] = lambda test: test,
    touched: Sequence[tuple[Rule | None, When]] = (),
) -> RuleSet:
    """With these rules by id, and with each test of a tree as `test_of` gives it.

    `touched` has regions whose rows may now get another rule, each from that rule on.
    """
    space, order = (
        Space(rule_set.columns),
        {rule.id: j for j, rule in enumerate(rule_set.all_rules)},
    )

    def evidence(when: When, own: Any, place: int) -> Any:
        regions = (region for rule, region in touched if not rule or order[rule.id] <= place)
        return (
            None if any(space.meet({}, [*when, *region]) is not None for region in regions) else own
        )

    def updated(old: Rule) -> Rule:
        rule = rules.get(old.id, old)
        own = rule.evidence if rule.when == old.when else None
        return replace(rule, evidence=evidence(rule.when, own, order[rule.id]))

    if not (tree := rule_set.tree):
        return replace(
            rule_set,
            body=DecisionList(
                *(tuple(map(updated, own)) for own in (rule_set.rules, rule_set.fallbacks))
            ),
        )
    specs = []
    for node in tree.nodes:
        moved = any(test_of(test) != test for test in node.when)
        own, fallback = (rule and rules.get(rule.id, rule) for rule in node.spec[4:])
        answering = rules.get(node.rule.id, node.rule)
        then = node.then if answering.then == node.rule.then else answering.then
        known = None if moved else evidence(node.when, node.evidence, len(order))
        specs.append(
            NodeSpec(node.depth, node.test and test_of(node.test), then, known, own, fallback)
        )
    return rule_set.with_tree(specs, list(map(updated, tree.added)), numbers)


def _move(rule_set: RuleSet, given: str, numbers: Iterator[int]) -> RuleSet:
    """Wherever the threshold stands, so that no gap opens."""
    name, _, ends = given.rpartition("=")
    if not name or ends.count(":") != 1:
        raise RulegenError(f"--move needs COLUMN=OLD:NEW, as in age=35.5:35, not {quoted(given)}.")
    column = rule_set.column[
        find_column(name.strip(), list(rule_set.column), "--move: the rule file")
    ]
    name = column.name
    bounds = sorted(
        {b for t in rule_set.tests.get(name, ()) for b in (t.above, t.up_to) if b is not None}
    )
    texts = [text.strip() for text in ends.split(":")]
    old, new = (bound_of(text, column) for text in texts)
    if old not in bounds and old is not None and old in map(as_strict, bounds):  # listed as < or ≥
        old, new = just_below(old), None if new is None else just_below(new)
    if old not in bounds:
        strict = [(bound, as_strict(bound)) for bound in bounds]
        have = ", ".join(show(bound if listed is None else listed) for bound, listed in strict)
        raise RulegenError(
            f"--move: {quoted(name)} has no threshold {texts[0]}. It has: {have or 'none'}."
        )
    if new is None or new == old:
        raise RulegenError(
            f"--move: {quoted(texts[1])} is no new threshold for {quoted(name)},"
            f" which is {column.kind}."
        )

    def moved(test: Condition) -> Condition:
        if test.column != name:
            return test
        above, up_to = (new if end == old else end for end in (test.above, test.up_to))
        if above is not None and up_to is not None and above >= up_to:
            raise RulegenError(
                f"--move: {texts[1]} reaches the next threshold of {quoted(name)},"
                f" {show(up_to if above == new else above)}."
                " Stop short of it, or move that one first."
            )
        return replace(test, above=above, up_to=up_to)

    band = Condition(name, above=min(old, new), up_to=max(old, new))
    rules, touched = {}, []
    in_order = rule_set.tree.added if rule_set.tree else rule_set.all_rules
    for rule in rule_set.all_rules:
        if (when := tuple(map(moved, rule.when))) != rule.when:
            rules[rule.id] = _marked(
                replace(rule, when=when), f"{word(name)} moved from {texts[0]} to {texts[1]}"
            )
            if rule in in_order:
                touched.append((rule, [band, *(test for test in when if test.column != name)]))
    return _changed(rule_set, rules, numbers, moved, touched)


def _answered(rule: Rule, then: Any, why: str = "") -> Rule:
    if then == rule.then:
        return rule
    return _marked(replace(rule, then=then), f"answered {word(rule.then)} before{why}")


def _answer(rule_set: RuleSet, given: str, numbers: Iterator[int]) -> RuleSet:
    rule, text = _rule_and_text(rule_set, given, "--answer")
    if (
        rule.is_fallback
        and rule_set.unknown is not None
        and (rule.when or not rule_set.ends_in_default)
    ):
        raise RulegenError(
            f"--answer: {rule.id} gives the answer for unknown values. Use --on-unknown."
        )
    return _changed(
        rule_set, {rule.id: _answered(rule, answer_in(rule_set, text, "--answer"))}, numbers
    )


def _add(rule_set: RuleSet, given: str, rule_id: str, numbers: Iterator[int]) -> RuleSet:
    when, text = Parser(given, rule_set.column).rule()
    if Space(rule_set.columns).meet({}, when) is None:
        raise RulegenError(f"--add: no row can pass {quoted(given)}. Correct its conditions.")
    for test in when:
        column = rule_set.column[test.column]
        known = {v for own in rule_set.tests.get(column.name, ()) for v in own.values}
        known |= {*column.order, *(column.seen.values if column.seen else ())}
        for value in test.values if known and column.kind == "nominal" else ():
            if value not in known:
                note(
                    f"--add: no rule knows {quoted(value)} in {quoted(column.name)}."
                    f" {suggest(value, sorted(known))}"
                )
    rule = Rule(rule_id, when, answer_in(rule_set, text, "--add"), None, edited=ADDED)
    rule_set = _changed(rule_set, {}, numbers, touched=[(None, when)])
    if tree := rule_set.tree:
        return replace(rule_set, body=replace(tree, added=(rule, *tree.added)))
    return replace(rule_set, body=DecisionList((rule, *rule_set.rules), rule_set.fallbacks))


def _with_cutoff(rule_set: RuleSet, cutoff: float, numbers: Iterator[int]) -> RuleSet:
    """Each rule answers by its rate again, unless a person gave it its answer."""
    outcome, whole = rule_set.outcome, rule_set.whole
    outcome = outcome.with_cutoff(cutoff)
    if not (whole and rule_set.body.answered):
        raise RulegenError(
            "--cutoff needs every rule's rate, and some are unknown. Add --data TABLE."
        )
    why = f" the cutoff of {percent(cutoff)}"
    options = {**rule_set.provenance.options, "cutoff": cutoff}
    rule_set = replace(
        rule_set, outcome=outcome, provenance=replace(rule_set.provenance, options=options)
    )

    def follows_rate(rule: Rule) -> bool:
        latest = [part for part in rule.edited.split("; ") if part.startswith((ADDED, "answered"))]
        guard = rule.is_fallback and rule_set.unknown is not None and (rule.when or rule_set.tree)
        return not guard and (not latest or "the cutoff of" in latest[-1])

    rules = {
        rule.id: _answered(rule, outcome.answer(rule.evidence, whole), why)
        for rule in rule_set.all_rules
        if rule.evidence
        and rule.evidence.rows
        and follows_rate(rule)
        and not (rule_set.tree and rule.is_fallback)
    }
    rule_set = _changed(rule_set, rules, numbers)
    if not (tree := rule_set.tree):
        return rule_set
    specs = [
        node.spec._replace(then=outcome.answer(node.evidence, whole))
        if node.children and node.evidence and follows_rate(node.rule)
        else node.spec
        for node in tree.nodes
    ]
    return rule_set.with_tree(specs, tree.added, numbers)


def _report(old: RuleSet, new: RuleSet, raw: Raw | None, reading: ReadOptions) -> str:
    def said(rule: Rule) -> str:
        named = f" ({word(rule.name)})" if rule.name else ""
        return f"{sentence(rule.when, new.column)} -> {word(rule.then)}{named}"

    before, lines = {rule.id: rule for rule in old.all_rules}, []
    for rule in new.all_rules:
        if not (was := before.pop(rule.id, None)):
            lines.append(f"{rule.id} is new: {said(rule)}")
        elif said(was) != said(rule):
            lines += [f"{rule.id} was: {said(was)}", f"{' ' * len(rule.id)} now: {said(rule)}"]
        if was and was.note != rule.note:
            lines.append(f"{rule.id} has the note: {word(rule.note)}")
    lines += (f"{rule.id} is gone: {said(rule)}" for rule in before.values())
    if raw:
        with quietly():
            changed = with_rows(compare(old, new), old, new, raw, reading)
        rows = plural(changed.rows or 0, "row")
        lines += ["", f"The answer changes for {changed.changed_rows:,} of {rows}."]
        lines += layout.table(changed.swaps, (0, 1)) if changed.swaps[1:] else []
    elif unknown := [rule.id for rule in new.body.listed if not rule.evidence]:
        lines += [
            "",
            f"The figures of {first_few(unknown, 12)} are unknown. --data TABLE recounts them.",
        ]
    return "\n".join(lines or ["No rule changes."]) + "\n"
