"""Read and write the text that says where a column is split, as in `debt:20,30,missing`."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from rulegen.errors import RulegenError, option_error, quoted, suggest
from rulegen.model.columns.column import Column, show
from rulegen.model.language.notation import unescaped
from rulegen.model.language.parser import NO_COMMA, typed_bound
from rulegen.model.language.values import TRUTHS, value_of
from rulegen.model.language.words import END_ISOLATE, ISOLATE, word
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import Comparison
from rulegen.model.predicates.thresholds import as_strict

MISSING = "missing"
# One value, in quotes or bare, and the comma or bar that ends it.
VALUE = re.compile(
    r"""\s*(?:(?P<quoted>"(?:[^"]|"")*"|'(?:[^']|'')*')|(?P<bare>[^,|]*?))\s*(?P<end>[,|]|\Z)"""
)
Group = list[Any]  # of categories, where None stands for the blanks


class AskedSplit(NamedTuple):
    """The branches that a text asks for. The rows decide whether the others get one."""

    tests: list[Condition]  # of the branches that take values, in order
    others: Condition | None = None  # passes the categories that the text does not name
    missing_apart: bool = False


def is_blank(name: str) -> Condition:
    return Condition.among(name, (), missing=True)


def split_text(column: Column, cuts_or_groups: Sequence[Any], missing_apart: bool = False) -> str:
    """Write `COLUMN:AT` so that it reads back as these cuts, or these groups of categories.

    A cut is the `up_to` of the branch below it. In a group, None stands for the blanks.
    """
    ending = [MISSING] if missing_apart else []
    if column.is_ordered:
        return f"{column.name}:{','.join([*map(_cut_text, sorted(cuts_or_groups)), *ending])}"
    groups = [list(group) for group in cuts_or_groups if group]
    text = "|".join([*(",".join(map(_value_text, group)) for group in groups), *ending])
    known = {*column.order, *(column.seen.values if column.seen else ())}
    known.update(value for group in groups for value in group)
    # The text may happen to spell other categories. A bar at its end tells it apart from them.
    while (plain := _plain_group(text, known)) and (missing_apart or [plain] != groups):
        text += "|"
    return f"{column.name}:{text}"


def _cut_text(cut: Any) -> str:
    strict = as_strict(cut)
    return show(cut) if strict is None else f"<{show(strict)}"


def _value_text(value: Any) -> str:
    if value is None:
        return MISSING
    text = word(value).removeprefix(ISOLATE).removesuffix(END_ISOLATE)
    needs_quotes = text.casefold() == MISSING or "|" in text or "\\" in text
    return f'"{text}"' if needs_quotes and not text.startswith('"') else text


def read_split(column: Column, at: str, seen: Sequence[str]) -> AskedSplit:
    """Read the text after the colon. `seen` has the categories of the table."""
    if column.is_ordered:
        return _ranges(column, at)
    known: Sequence[Any] = (False, True) if column.kind == "boolean" else column.order or seen
    if column.kind == "boolean" and "|" not in at and MISSING not in at.casefold():
        groups = [[False]]  # there is only one way to part two values
    elif plain := _plain_group(at, set(known)):
        groups = [plain]
    else:
        groups = _groups(column, at, known)
    named = [value for group in groups for value in dict.fromkeys(group)]
    if len(set(named)) < len(named):
        twice = next(value for value in named if named.count(value) > 1)
        raise option_error("split", f"{_value_text(twice)} is in two groups. Keep it in one.")
    missing_apart = any(set(group) == {None} for group in groups)
    tests = [
        Condition.among(column.name, set(group) - {None}, missing=None in group)
        for group in groups
        if set(group) != {None}
    ]
    if not tests:
        return AskedSplit([Condition(column.name)], missing_apart=True)
    if is_ranked(column):
        tests = _runs(column, tests)
    others = set(known).difference(*(test.values for test in tests))
    return AskedSplit(tests, Condition.among(column.name, others), missing_apart)


def is_ranked(column: Column) -> bool:
    """Check whether its categories have an order to keep. Weekdays and months wrap around."""
    return bool(column.order and not column.formula)


def _ranges(column: Column, at: str) -> AskedSplit:
    texts = [text.strip() for text in re.split("[,|]", at)]
    cut_texts = [text for text in texts if text.casefold() != MISSING]
    if len(cut_texts) > 1 and any(re.match(r"0\d\d(?![\d-])", text) for text in cut_texts):
        raise option_error(
            "split",
            f"commas separate the cuts in {quoted(at)}. Write each number without commas, as in"
            " 1000.",
        )
    ends = [None, *sorted({read_cut(column, text) for text in cut_texts}), None]
    tests = [Condition(column.name, above=low, up_to=high) for low, high in pairwise(ends)]
    return AskedSplit(tests, missing_apart=len(cut_texts) < len(texts))


def read_cut(column: Column, text: str) -> Any:
    """Read one cut. Its own value goes to the branch below, unless it is written as `<18`."""
    if (bound := typed_bound(text.removeprefix("<").strip(), column)) is None:
        if column.kind == "date":
            advice = "Write a day such as 2024-03-31."
        else:
            advice = NO_COMMA if "," in text else "Write a number such as 1250.5."
        problem = f"{quoted(text)} is not a threshold for {quoted(column.name)}."
        raise option_error("split", f"{problem} {advice}")
    if text.startswith("<"):
        return Condition.of(Comparison(column.name, "<", bound)).up_to
    return bound


def _plain_group(at: str, known: Collection[Any]) -> Group | None:
    """Return the categories if the text is just one, or a list of them, whatever they contain."""
    values = [at] if at in known else re.split(r"\s*,\s*", at)
    return values if all(value in known for value in values) else None


def _groups(column: Column, at: str, known: Sequence[Any]) -> list[Group]:
    text = re.sub(r"[\s|]+\Z", "", at.replace(ISOLATE, "").replace(END_ISOLATE, ""))
    groups: list[Group] = [[]]
    known_values = dict.fromkeys(known)
    for match in VALUE.finditer(text):
        if in_quotes := match["quoted"]:
            quote = in_quotes[0]
            spelt = unescaped(in_quotes[1:-1].replace(quote * 2, quote))
            groups[-1].append(_category(column, spelt, known_values))
        elif match["bare"].casefold() == MISSING:
            groups[-1].append(None)
        else:
            groups[-1].append(_category(column, match["bare"], known_values))
        if not match["end"]:
            break
        if match["end"] == "|":
            groups.append([])
    return groups


def _category(column: Column, text: str, known: Collection[Any]) -> Any:
    value: Any = text
    if not text:
        raise option_error("split", "a value is left out. Write groups as in home:own,free|rent.")
    if column.kind == "boolean":
        value = TRUTHS.get(text.lower(), text)
    elif column.formula and column.order:
        with suppress(RulegenError):
            value = value_of(text, column)
    if value not in known:
        hint = suggest(text, [show(category) for category in known])
        raise option_error("split", f"{quoted(column.name)} has no {quoted(text)}. {hint}")
    return value


def _runs(column: Column, tests: list[Condition]) -> list[Condition]:
    """Extend each group of ordered categories down to the end of the group below it."""
    runs, start = [], 0
    for test in sorted(tests, key=lambda test: max(map(column.order.index, test.values))):
        values = column.arranged(test.values)
        first, last = values[0], values[-1]
        if column.order.index(first) < start:
            raise option_error(
                "split",
                f"{quoted(column.name)} has an order, so {quoted(first)} and {quoted(last)} can"
                " share a branch only if it also has all the values between them.",
            )
        end = column.order.index(last) + 1
        runs.append(replace(test, values=tuple(sorted(column.order[start:end]))))
        start = end
    return runs
