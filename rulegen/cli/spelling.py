"""The command line's spelling of the options and steps that messages name."""

from rulegen.interface import Interface, Step
from rulegen.options.command_line import flag


class CommandLine(Interface):
    def option(self, name: str, value: object = None, placeholder: str = "") -> str:
        if isinstance(value, list):
            return " ".join(self.option(name, item) for item in value)
        if value is None or value is True:
            return f"{flag(name)} {placeholder}".rstrip()
        is_punctuation = value in (".", ",")  # without quotes, it would look like part of the text
        return f'{flag(name)} "{value}"' if is_punctuation else f"{flag(name)} {value}"

    def step(self, step: Step, file: str | None, options: list[str]) -> str:
        rules = file or "RULES"
        return {
            "learn": "rulegen compile DATA -o rules.json",
            "recount": f"rulegen compile {rules} --data DATA",
            "import": f"rulegen compile {rules} --data DATA -o rules.json",
            "edit": f"rulegen edit {rules} {' '.join(options)}",
        }[step]
