"""rulegen edit, and rulegen refresh"""

from collections.abc import Callable, Sequence
from pathlib import PurePath

from rulegen import api
from rulegen.check.opening import open_rules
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
    """Apply `revise` to a rule file and report the change. Only a .json output saves it."""
    suffixes = {path: PurePath(path).suffix.lower() for path in outputs or ()}
    for path, suffix in suffixes.items():
        if suffix not in (".json", ".html", ".htm"):
            raise RulegenError(
                f"-o {path}: name a .json file for the rules, or .html for the change."
            )
    saved = [path for path in suffixes if suffixes[path] == ".json"]
    pages = [path for path in suffixes if path not in saved]
    terminal.protect(suffixes, *inputs)
    terminal.protect(pages, rules)
    old = api.Model(open_rules(sources.open_file(rules), will_recount=any(inputs)))
    model = revise(old)
    texts: dict[str | None, str] = dict.fromkeys(saved, model.emit("json"))
    if pages:
        from rulegen.check.affected import count_as_recorded
        from rulegen.check.diff import compare_rules
        from rulegen.report.diff import Diff

        # A URL may hold a password, so the page never names one.
        source = next((name for name in inputs if name and not sources.is_url(name)), "the query")
        difference = model._relearned or count_as_recorded(
            compare_rules(old._rule_set, model._rule_set), source
        )
        texts |= dict.fromkeys(pages, Diff(difference, (rules, saved[0] if saved else "")).html())
    terminal.write({**texts, None: model.changes})
    wrote = [f"Wrote {', '.join(suffixes)}."] if suffixes else []
    unsaved = [] if saved else [f"{'No rule file' if pages else 'Nothing'} was saved: add -o FILE."]
    note(" ".join([f"{summary(model._rule_set)}.", *wrote, *unsaved]))
