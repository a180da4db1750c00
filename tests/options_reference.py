"""Build docs/reference/options.md from the option table and the commands."""

import typer

from rulegen.cli.commands import app
from rulegen.cli.help import OWN_OPTIONS, arguments_of, options_by_heading, usage

INTRODUCTION = """\
# Commands and options

<!-- Generated. To write it again: UPDATE=1 pytest tests/cli/test_help.py -->

This page lists each command with its own options, and then the groups of options that commands
share. In a terminal, `rulegen COMMAND --help` shows a command's common options, and
`rulegen COMMAND --help-all` shows all of them.

In [Python](python.md), a shared option is a keyword: `--max-rules 8` is `max_rules=8`. An option
without a value is `True`, and an option that may be repeated takes a list.

The exit status is 0 for success, 1 for a failed check, and 2 for bad input or usage."""


def commands():
    return typer.main.get_command(app).commands


def reference():
    parts = [INTRODUCTION, "## Commands"]
    for command in commands().values():
        parts += command_section(command)
    parts.append("## Shared options")
    for heading, options in shared_options().items():
        rows = [
            [flags(option), code(option.name), *description(option), ", ".join(command_names)]
            for option, command_names in options.values()
        ]
        columns = ["Flag", "Python keyword", "Value", "Default", "Meaning", "Commands"]
        parts += [f"### {heading}", table(columns, rows)]
    return "\n\n".join(parts) + "\n"


def command_section(command):
    arguments = [[code(each.metavar), prose(each.help)] for each in arguments_of(command)]
    parts = [f"### {command.name}", code(usage(command)), command.help]
    parts.append(table(["Argument", "Meaning"], arguments))
    groups = options_by_heading(command)
    if rows := [[flags(option), *description(option)] for option in groups.pop(OWN_OPTIONS, [])]:
        parts.append(table(["Flag", "Value", "Default", "Meaning"], rows))
    links = [f"[{heading}](#{heading.lower().replace(' ', '-')})" for heading in groups]
    return [*parts, f"`{command.name}` also takes options from: {', '.join(links)}."]


def shared_options():
    """Return each option of the table with the commands that take it, by heading and keyword."""
    groups = {}
    for command in commands().values():
        for heading, options in options_by_heading(command).items():
            for option in options if heading != OWN_OPTIONS else ():
                group = groups.setdefault(heading, {})
                _, command_names = group.setdefault(option.name, (option, []))
                command_names.append(command.name)
    return groups


def description(option):
    """Return the cells for an option's value, default and meaning."""
    meaning, _, default = option.help.partition(" Default: ")
    if option.is_flag:
        return ["", "off", prose(meaning)]
    return [code(option.metavar), prose(default.removesuffix(".")) or "none", prose(meaning)]


def flags(option):
    return ", ".join(map(code, option.opts))


def code(text):
    return f"`{text}`"


def prose(text):
    """Set flags as code, and escape what Markdown would read as emphasis."""
    words = []
    for word in text.replace("*", r"\*").split():
        flag = word.rstrip(".,:")
        words.append(word.replace(flag, code(flag)) if word.startswith("--") else word)
    return " ".join(words)


def table(columns, rows):
    lines = [[cell.replace("|", r"\|") for cell in row] for row in rows]
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in [columns, ["---"] * len(columns), *lines]
    )
