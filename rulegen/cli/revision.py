"""rulegen edit, and rulegen refresh"""

from collections.abc import Callable, Sequence
from pathlib import PurePath

from rulegen import api
from rulegen.check.audit import open_rules
from rulegen.cli import terminal
from rulegen.emit.captions import summary
from rulegen.errors import RulegenError, note
from rulegen.formats import sources


def run(
    rules: str,
    outputs: Sequence[str] | None,
    inputs: Sequence[str | None],
    revise: Callable[[api.Model], api.Model],
) -> None:
    """Without an output, it only shows what would change."""
    for output in outputs or ():
        if PurePath(output).suffix.lower() != ".json":
            raise RulegenError(f"-o {output}: a rule file is written here, so name a .json file.")
    terminal.protect(outputs or (), *inputs)
    model = revise(api.Model(open_rules(sources.open_file(rules), will_recount=any(inputs))))
    terminal.write({**dict.fromkeys(outputs or (), model.emit("json")), None: model.changes})
    saved = f"Wrote {', '.join(outputs)}." if outputs else "Nothing was saved: add -o FILE."
    note(f"{summary(model._rule_set)}. {saved}")
