"""rulegen compile"""

from typing import Any

from rulegen import pipeline
from rulegen.check.observe import recount
from rulegen.cli import flags, terminal
from rulegen.data import sources
from rulegen.data.raw import Reading
from rulegen.data.training import Selection
from rulegen.db.urls import is_database
from rulegen.emit import targets, words
from rulegen.emit.dialects import find_dialect
from rulegen.emit.settings import Settings
from rulegen.errors import RulegenError, note
from rulegen.learner.options import Options
from rulegen.pipeline import gather


def run(
    source: str, to: str | None, output: str | None, data: str | None, given: dict[str, Any]
) -> None:
    screen = {} if output else {"width": terminal.width(), "colour": terminal.colour()}
    settings = gather(Settings, flags.renames(given) | screen)
    target, reading = targets.choose(to, output, settings), gather(Reading, given)
    find_dialect(settings.dialect)  # a slip should not cost the time of learning
    terminal.protect(output, data, given["holdout"], given["template"])
    file = None if is_database(source) else sources.open_file(source)
    saved = file is not None and file.holds_rules
    terminal.protect(output, None if saved and target is targets.TARGETS["json"] else source)
    if file and saved:
        unused = flags.COLUMNS + flags.LEARNING + flags.DATABASE
        flags.refuse_unused(
            given, unused, f"is for learning, but {file.name} holds finished rules. Leave it out."
        )
        rule_set = pipeline.load(file, will_recount=bool(data))
        if data:
            rule_set = recount(rule_set, sources.read(data, reading), reading)
    elif data:
        raise RulegenError(
            "--data recounts a rule file. To score new rules on other rows, use --holdout."
        )
    else:
        selection, options = gather(Selection, given), gather(Options, given)
        rule_set = pipeline.learn(
            file or source, selection, reading, options, given["table"], given["query"]
        )
    terminal.write(pipeline.emit(rule_set, target, settings, reading), output)
    note(words.summary(rule_set) + (f". Wrote {output}." if output else "."))
