"""What a row of the table of options holds, and how rows become fields and keywords."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self, TypeVar

from rulegen.errors import RulegenError
from rulegen.interface import option_label, option_name
from rulegen.options.checks import Check, texts

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    typed: Any  # the type that the command line gives
    metavar: str | None
    help: str
    check: Check | None = None
    for_one_class: bool = False  # it needs the option "positive"
    conflicts: tuple[str, ...] = ()  # options of its group that cannot be given with it
    default: Any = None
    heading: str = ""  # in the command's help
    field_type: Any = Any  # the type of its field in the group


def option(*row: Any, **more: Any) -> Any:
    """Declare a field of a group. The arguments are those of `Option`."""
    declared = Option(*row, **more)
    return field(default=declared.default, metadata={"option": declared})


def switch(help: str) -> Any:
    return option(bool, None, help, lambda value, name: bool(value), default=False)


def several(metavar: str, help: str, check: Check | None = None, **more: Any) -> Any:
    return option(list[str], metavar, help, check or texts, default=(), **more)


@dataclass(frozen=True)
class Options:
    """A group of options."""

    HEADING: ClassVar[str]

    def __post_init__(self) -> None:
        for name, row in table(type(self)).items():
            if getattr(self, name) is not row.default:
                try:
                    self._check(name, row)
                except RulegenError as error:
                    raise RulegenError(str(error), name) from None

    def _check(self, name: str, row: Option) -> None:
        spelt = option_label(name)
        if row.check:
            object.__setattr__(self, name, row.check(getattr(self, name), spelt))
        if row.for_one_class and getattr(self, "positive", None) is None:
            positive = option_name("positive", placeholder="LABEL")
            raise RulegenError(f"{spelt} is about one class. Name it with {positive}.")
        for other in row.conflicts if name in self.given else ():
            if other in self.given:
                raise RulegenError(f"{spelt} does not go with {option_name(other)}. Leave one out.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Make the group from those of these keywords that belong to it. None is the default."""
        return cls(**{name: given[name] for name in table(cls) if given.get(name) is not None})

    @property
    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, in the form that a rule file records."""
        changed = {}
        for name, row in table(type(self)).items():
            value = getattr(self, name)
            if value is not None and (row.default is None or value != row.default):
                changed[name] = list(value) if isinstance(value, tuple) else value
        return changed


def table(group: type[Options], *names: str) -> dict[str, Option]:
    """The rows of a group by name: all, or just these."""
    return {
        declared.name: replace(
            declared.metadata["option"], heading=group.HEADING, field_type=declared.type
        )
        for declared in fields(group)
        if declared.metadata and (declared.name in names or not names)
    }


def add_parameters(function: Function, added: Iterable[inspect.Parameter]) -> Function:
    """Show these in the signature, in place of the function's `**given`."""
    signature = inspect.signature(function)
    *declared, _ = signature.parameters.values()
    new = [parameter for parameter in added if parameter.name not in signature.parameters]
    function.__signature__ = signature.replace(parameters=declared + new)  # type: ignore[attr-defined]
    return function
