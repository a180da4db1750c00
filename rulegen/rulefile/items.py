"""JSON whose values know where they stand, so that every fault is named with its place."""

import json
import re
from collections.abc import Collection
from itertools import accumulate, pairwise
from typing import Any, NoReturn, TypeVar

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.interface import option_name
from rulegen.model import limits

TYPE_NAMES = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    list: "a list in [ ]",
    dict: "an object in { }",
}

T = TypeVar("T")


class Item:
    def __init__(self, value: Any, where: str) -> None:
        self.value, self.where = value, where

    def fail(self, problem: str) -> NoReturn:
        raise RulegenError(f"{self.where}: {problem}")

    def of(self, kind: type) -> Any:
        if type(self.value) is not kind:
            self.fail(f"expected {TYPE_NAMES[kind]}, found {quoted(self.value)}.")
        return self.value

    def among(self, choices: Collection[T]) -> T:
        for choice in choices:
            if choice == self.value:
                return choice
        return self.fail(f"expected one of {', '.join(map(str, choices))}.")

    def number(self) -> float:
        if type(self.value) not in (int, float) or abs(self.value) > 1e150:
            self.fail(f"expected a number without quotes, found {quoted(self.value)}.")
        return float(self.value) + 0.0

    def optional_number(self, key: str) -> float | None:
        return None if self.get(key, None).value is None else self.get(key).number()

    def get(self, key: str, default: Any = ...) -> "Item":
        if key not in self.of(dict) and default is ...:
            self.fail(f'"{key}" is missing. Add it.')
        return Item(self.value.get(key, default), f'{self.where}, "{key}"')

    def each(self) -> list["Item"]:
        return [Item(v, f"{self.where} item {i}") for i, v in enumerate(self.of(list), 1)]

    def items(self) -> list[tuple[str, "Item"]]:
        return [(key, self.get(key)) for key in self.of(dict)]

    def allow(self, keys: Collection[str]) -> None:
        for key in self.of(dict):
            if key not in keys:
                self.fail(f"unknown key {quoted(key)}. {suggest(key, sorted(keys))}")


def load_json(data: bytes, name: str) -> Any:
    if len(data) > limits.RULE_FILE_BYTES:
        raise RulegenError(
            f"{name}: over the {limits.RULE_FILE_BYTES >> 20} MB limit for a rule file. "
            f"Compile it again with {option_name('max_rules')}."
        )

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) < len(pairs):
            keys = sorted(key for key, _ in pairs)
            twice = next(a for a, b in pairwise(keys) if a == b)
            raise ValueError(f"the key {quoted(twice)} appears twice in {quoted(result)}")
        return result

    brackets = re.sub(rb'"(?:[^"\\]++|\\.)*+"?|[^\[\]{}"]++', b"", data)
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)
    if any(depth > limits.RULE_FILE_NESTING for depth in depths):
        raise RulegenError(
            f"{name}: brackets nest past the limit of {limits.RULE_FILE_NESTING}, "
            "so this is not a rule file. Check the file's name."
        )
    try:
        value = json.loads(data, object_pairs_hook=unique)
        # Half a surrogate pair, NaN and Infinity all parse, yet could not be written again.
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except json.JSONDecodeError as error:
        place, problem = f"{name}, line {error.lineno}, column {error.colno}", error.msg
    except ValueError as error:
        place, problem = name, str(error)
    else:
        return value
    raise RulegenError(
        f"{place}: not a valid JSON rule file ({problem.removesuffix(' at')}). If it was cut short"
        " or edited, correct it there or compile it again."
    )
