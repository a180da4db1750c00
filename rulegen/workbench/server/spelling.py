"""The page's spelling of the options and steps that messages name."""

from rulegen.interface import Interface, Step


class Page(Interface):
    """An option is named in words, as the label of its field is."""

    def option(self, name: str, value: object = None, placeholder: str = "") -> str:
        label = name.replace("_", " ")
        if value is None or value is True:
            return f"“{label}”"
        shown = ", ".join(map(str, value)) if isinstance(value, list) else value
        return f"“{label} {shown}”"

    def step(self, step: Step, file: str | None, options: list[str]) -> str:
        return " and ".join(options) if step == "edit" else "Learn again, under Columns"
