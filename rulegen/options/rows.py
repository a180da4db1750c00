"""What a row of the table of options holds, and how rows become fields and keywords."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar, cast

from rulegen.errors import RulegenError
from rulegen.options.checks import Check, texts

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    typed: Any  # the type that the command line gives
    metavar: str | None
    help: str
    check: Check | None = None
    needs: tuple[str, str] | None = None  # another option, and the message for its absence
    conflicts: tuple[str, ...] = ()  # options of its group that cannot be given with it
    flag: str = ""  # by default, the name with dashes
    default: Any = None
    heading: str = ""  # in --help


def option(*row: Any, **more: Any) -> Any:
    found = Option(*row, **more)
    return field(default=found.default, metadata={"option": found})


def switch(help: str) -> Any:
    return option(bool, None, help, lambda value, flag: bool(value), default=False)


def several(metavar: str, help: str, check: Check | None = None, **more: Any) -> Any:
    return option(list[str], metavar, help, check or texts, default=(), **more)


@dataclass(frozen=True)
class Options:
    """A group of options."""

    HEADING: ClassVar[str]

    def __post_init__(self) -> None:
        rows = table(type(self))
        for name, row in rows.items():
            if (value := getattr(self, name)) is row.default:
                continue
            if row.check:
                object.__setattr__(self, name, row.check(value, row.flag))
            if row.needs and getattr(self, row.needs[0]) is None:
                raise RulegenError(row.needs[1])
            for other in self.given.keys() & set(row.conflicts) if name in self.given else ():
                raise RulegenError(
                    f"{row.flag} does not go with {rows[other].flag}. Leave one out."
                )

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From those of these keywords that belong to this group. None means the default."""
        return cls(**{name: given[name] for name in table(cls) if given.get(name) is not None})

    @property
    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults, in the form that a rule file records."""
        found = {}
        for name, row in table(type(self)).items():
            value = getattr(self, name)
            if value is not None and (row.default is None or value != row.default):
                found[name] = list(value) if isinstance(value, tuple) else value
        return found


def table(group: type[Options], *names: str) -> dict[str, Option]:
    """The rows of a group by name: all, or just these."""
    rows = {}
    for own in fields(group):
        if own.metadata and (own.name in names or not names):
            row, flag = own.metadata["option"], "--" + own.name.replace("_", "-")
            rows[own.name] = replace(row, flag=row.flag or flag, heading=group.HEADING)
    return rows


def add_parameters(function: Function, added: Iterable[inspect.Parameter]) -> Function:
    """Show these in the signature, in place of the function's `**given`."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    new = [parameter for parameter in added if parameter.name not in signature.parameters]
    function.__signature__ = signature.replace(parameters=own + new)  # type: ignore[attr-defined]
    return function


def keywords(*tables: Mapping[str, Option]) -> Callable[[Function], Function]:
    """Give a function these options, which it receives in its `**given`."""
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=row.default)
        for rows in tables
        for name, row in rows.items()
    ]

    def decorate(function: Function) -> Function:
        signature = inspect.signature(add_parameters(function, added))

        @wraps(function)
        def checked(*args: Any, **given: Any) -> Any:
            signature.bind(*args, **given)  # a misspelt keyword is a TypeError, as usual
            return function(*args, **given)

        return cast(Function, checked)

    return decorate
