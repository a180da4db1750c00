"""A rule, and rules that are tried in order."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import takewhile
from typing import Any, ClassVar

from rulegen.model.columns.column import Label
from rulegen.model.predicates.conditions import Condition


class Role(StrEnum):
    """Why a rule is there. Rules are tried in this order of roles."""

    ADDED = "added"  # a person wrote it
    GUARD = "guard"  # in a list, it catches unknown values before the learned rules can
    LEARNED = "learned"
    FALLBACK = "fallback"  # it answers a row that fits no rule of a tree
    DEFAULT = "default"  # the ordinary last rule of a list


@dataclass(frozen=True, slots=True)
class Rule:
    """If every condition in `when` passes, answer `then`."""

    id: str
    when: tuple[Condition, ...]
    then: Label
    role: Role = Role.LEARNED
    name: str = ""
    note: str = ""

    @property
    def is_fallback(self) -> bool:
        """Whether users know it as a fallback, with an id that starts with F."""
        return self.role not in (Role.ADDED, Role.LEARNED)


class Body:
    """What a tree and a list have in common."""

    @cached_property
    def fingerprints(self) -> dict[tuple[tuple[str, str], ...], str]:
        """A cache, by the columns' formulas. An edit makes many rule sets that share one body."""
        return {}


@dataclass(frozen=True)
class DecisionList(Body):
    """Rules that may overlap, so the first match wins."""

    rules: tuple[Rule, ...]
    fallbacks: tuple[Rule, ...]  # the last has no conditions

    ordered: ClassVar[bool] = True
    nodes: ClassVar[tuple[Any, ...]] = ()  # so that code for trees needs no case for lists

    @property
    def ends_in_default(self) -> bool:
        """False where these were once a tree's rules, so that a row which fits none is unusual."""
        return self.fallbacks[-1].role is Role.DEFAULT

    @property
    def added(self) -> tuple[Rule, ...]:
        """The rules that stand first. Where these were once a tree's, its guards are among them."""
        roles = (Role.ADDED,) if self.ends_in_default else (Role.ADDED, Role.GUARD)
        return tuple(takewhile(lambda rule: rule.role in roles, self.rules))

    @property
    def listed(self) -> tuple[Rule, ...]:
        """The rules that have figures of their own in a listing."""
        return self.rules + self.fallbacks

    @property
    def in_order(self) -> tuple[Rule, ...]:
        """The rules that can take rows from those after them."""
        return self.listed
