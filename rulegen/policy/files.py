"""Read the file of a decision table, with the options that are aimed at it."""

from contextvars import copy_context

from rulegen.errors import RulegenError
from rulegen.formats import sources
from rulegen.formats.raw import RawTable
from rulegen.interface import Interface, Step, how_to, option_name, speaking
from rulegen.options import PolicyOptions, ReadOptions

POLICY_OPTIONS = {"header": "policy_header", "rows": "policy_rows", "sheet": "policy_sheet"}


class _AboutPolicy(Interface):
    """The user's interface, except that advice on reading names the policy's own options."""

    def __init__(self) -> None:
        self._outer = copy_context()

    def option(self, name: str, value: object = None, placeholder: str = "") -> str:
        name = POLICY_OPTIONS.get(name, name)
        return self._outer.run(option_name, name, value, placeholder=placeholder)

    def step(self, step: Step, file: str | None, options: list[str]) -> str:
        return self._outer.run(how_to, step, *options, file=file)


def read_sheet(file: sources.File, options: PolicyOptions) -> RawTable:
    given = {
        name: options.given[keyword]
        for name, keyword in POLICY_OPTIONS.items()
        if keyword in options.given
    }
    try:
        with speaking(_AboutPolicy()):
            return sources.read(file, ReadOptions(**given, every_row=True, is_policy=True))
    except RulegenError as error:
        error.option = POLICY_OPTIONS.get(error.option or "", error.option)
        raise
