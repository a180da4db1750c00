"""The layout of help: a command's common options for --help, and all of them for --help-all."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperArgument

HELP_ALL = "--help-all"
OWN_OPTIONS = "Options"  # the heading of the options that are not in the option table
EXAMPLES_IN_SHORT_HELP = 4
# What --help shows for each command that has many options.
COMMON_OPTIONS = {
    "compile": "--target --ignore --missing --positive --max-rules --simplify --budget --bands"
    " --data --to --output --dialect",
    "workbench": "--target --ignore --missing --positive --max-rules --data --output --holdout"
    " --port --no-browser",
    "predict": "--output --as --reasons",
    "evaluate": "--target --positive --max-rules --simplify --sizes --time --min-accuracy"
    " --fail-on-drift --table --json --output",
    "verify": "--data --db --table --dialect",
    "diff": "--all-regions --max-changed --json --output",
    "edit": "--data --output --move --answer --add --drop --split --grow --merge --name",
    "refresh": "--output --relearn --table --query",
    "gains": "--target --ignore --missing --steps --at --holdout --json",
    "inspect": "--target --nominal --numeric --missing --delimiter --encoding --header --sheet"
    " --date-format --decimal",
}


def arguments_of(command: Any) -> list[Any]:
    return [parameter for parameter in command.params if isinstance(parameter, TyperArgument)]


def options_by_heading(command: Any) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for parameter in command.params:
        if not isinstance(parameter, TyperArgument):
            groups.setdefault(parameter.rich_help_panel or OWN_OPTIONS, []).append(parameter)
    return groups


def usage(command: Any) -> str:
    names = [
        argument.metavar if argument.required else f"[{argument.metavar}]"
        for argument in arguments_of(command)
    ]
    return " ".join(["rulegen", command.name, *names, "[OPTIONS]"])


def write_overview(program: Any, formatter: Any) -> None:
    """Write the help of rulegen itself, which says where to begin and lists the commands."""
    formatter.write("Usage: rulegen COMMAND [ARGUMENTS] [OPTIONS]\n\n")
    formatter.write_text(program.help)
    _write_examples("Begin with a table whose last column is what to predict", program, formatter)
    with formatter.section("Commands"):
        formatter.write_dl(
            [(name, command.help.split("\n\n")[0]) for name, command in program.commands.items()]
        )
    formatter.write_paragraph()
    formatter.write_text(
        "Run 'rulegen COMMAND --help' for a command's options, and 'rulegen --version' for the"
        " version. The exit status is 0 for success, 1 for a failed check, and 2 for bad input."
    )


def write_help(command: Any, formatter: Any, wants_all: bool) -> None:
    formatter.write(f"Usage: {usage(command)}\n\n")
    formatter.write_text(command.help)
    with formatter.section("Arguments"):
        formatter.write_dl([(each.metavar, each.help) for each in arguments_of(command)])
    groups = options_by_heading(command)
    if wants_all or command.name not in COMMON_OPTIONS:
        for heading, options in groups.items():
            _write_options(heading, options, formatter)
        _write_examples("Examples", command, formatter)
        return
    by_flag = {option.opts[0]: option for options in groups.values() for option in options}
    common = [by_flag[flag] for flag in COMMON_OPTIONS[command.name].split()]
    _write_options("Common options", common, formatter)
    _write_examples("Examples", command, formatter, EXAMPLES_IN_SHORT_HELP)
    formatter.write(f"\nFor all {len(by_flag)} options: rulegen {command.name} {HELP_ALL}\n")


def _write_options(heading: str, options: Iterable[Any], formatter: Any) -> None:
    entries = []
    for option in options:
        flags = ", ".join(sorted(option.opts, key=len))
        entries.append((flags if option.is_flag else f"{flags} {option.metavar}", option.help))
    with formatter.section(heading):
        formatter.write_dl(entries, col_max=22)


def _write_examples(heading: str, command: Any, formatter: Any, most: int | None = None) -> None:
    with formatter.section(heading):
        # Examples are never wrapped, so that they can be copied.
        for example in command.epilog.splitlines()[:most]:
            formatter.write(f"  {example}\n")
