"""Bring a file of version 1 or 2 up to date. Nothing else knows their keys and sentences."""

import re
from typing import Any

from rulegen.model.columns.column import NUMBER
from rulegen.model.language.words import word
from rulegen.model.predicates.thresholds import just_below
from rulegen.rulefile.items import Item

ANSWERED = r"answered (.+?) before( the cutoff of [\d.<>]+%)?"


def migrate(top: Item) -> None:
    file, options = top.value, top.get("options", {})
    for key in ("last_id", "edited_by_hand"):
        if key in options.of(dict):
            file[key] = options.value.pop(key)
    seen, names = options.get("seen", {}).of(dict), []
    for column in top.get("columns").each():
        names.append(name := column.get("name").of(str))
        column.value.update({"seen": seen[name]} if name in seen else {})
    rules, fallbacks = (top.get(key).each() for key in ("rules", "fallbacks"))
    for rule in (*rules, *fallbacks):
        _read_edits(rule, names, top)
    for rule in rules:
        if rule.get("id", "").of(str).startswith("F"):
            rule.value["role"] = "guard"
    if options.value.get("simplify") and fallbacks:
        fallbacks[-1].value["role"] = "default"


def _read_edits(rule: Item, names: list[str], top: Item) -> None:
    """These versions kept only the sentence. A cutoff is no longer an edit of rules."""
    sentence = rule.get("edited", "").of(str)

    def take(pattern: str) -> list[re.Match[str]]:
        nonlocal sentence
        whole_part = re.compile(f"(?:^|; ){pattern}(?=; |$)")
        matches, sentence = list(whole_part.finditer(sentence)), whole_part.sub("", sentence)
        return matches

    for name in names if sentence else ():
        for match in take(rf"{re.escape(word(name))} moved from (\S+) to (\S+?)"):
            old, new = (float(end) if NUMBER.fullmatch(end) else end for end in match.groups())
            rule.value.setdefault("moved", []).append({"column": name, "from": old, "to": new})
            top.value.setdefault("decided", []).append(_band(rule, name, old, new))
    labels = {word(label): label for label in top.get("classes").of(list)}
    for text in [match[1] for match in take(ANSWERED) if not match[2]][:1]:
        is_amount = not labels and NUMBER.fullmatch(text)
        rule.value["overruled"] = (
            float(text) if is_amount else labels.get(text, rule.get("then").value)
        )
    if take("added"):
        rule.value["role"] = "added"
    if sentence:
        rule.value["by_hand"] = True


def _band(rule: Item, name: str, *ends: Any) -> dict[str, Any]:
    """The rule's rows between where a threshold was and where it is."""
    tests = [test.of(dict) for test in rule.get("when").each()]
    bounds = [test.get(key) for test in tests for key in ("above", "up_to")]
    if isinstance(ends[1], float) and just_below(ends[1]) in bounds:  # listed as < or ≥
        ends = tuple(map(just_below, ends))
    low, high = sorted(ends, key=lambda end: (isinstance(end, str), end))
    others = [test for test in tests if test.get("column") != name]
    return {"when": [*others, {"column": name, "above": low, "up_to": high}]}
