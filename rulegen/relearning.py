"""Learn rules afresh from new rows, with the options that the old rules record."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from rulegen.check.affected import count_as_recorded, count_on_table
from rulegen.check.diff import Difference, compare_rules
from rulegen.check.opening import open_rules
from rulegen.db.urls import is_database
from rulegen.emit.options_line import recorded_options
from rulegen.errors import RulegenError, holding_notes, note, progress, quoted
from rulegen.formats import sources
from rulegen.interface import option_name
from rulegen.learning import Learning
from rulegen.model.history.events import RowsDecided, RuleDropped, SplitChosen
from rulegen.model.history.log import History
from rulegen.model.language.words import first_few
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.options import DatabaseOptions, ReadOptions
from rulegen.options.rows import table
from rulegen.revise.recount import changes_between
from rulegen.revise.rows import new_rows


class Relearned(NamedTuple):
    difference: Difference  # between the old rules and the new ones
    unseen: Sample | None  # what the new rules made of the holdout


def relearn(old: RuleSet, data: Any, reading: ReadOptions, database: DatabaseOptions) -> Relearned:
    """Learn from `data` as `old` was learned. Options in `reading` replace the recorded ones."""
    _check_repeatable(old)
    in_database = is_database(data, database)
    if isinstance(data, str | os.PathLike) and not in_database:
        data = sources.open_file(data)
    options = {k: v for k, v in recorded_options(old).items() if k not in table(ReadOptions)}
    if in_database and (share := options.get("holdout")):
        raise RulegenError(
            f"These rules were learned with {option_name('holdout', share)}, which needs a file or"
            " a frame. Export the rows, or learn from the database with the other options on the"
            " Options line of the listing.",
            "relearn",
        )
    if old.expected and old.expected.method == "holdout" and "holdout" not in options:
        note("The old rules were scored on a separate holdout table, which is not read again.")
    options |= _reading_options(old, data, reading) | database.given
    # Other values in the target must not turn classes into a quantity, or the reverse.
    options["outcome"] = "classes" if old.outcome.classes else "quantity"
    if in_database:
        learning = Learning.of(options | _role_options(old, {}))
        new, unseen = learning.run(data)
        return Relearned(_counted_in_database(compare_rules(old, new), data, learning), unseen)
    progress("reading")
    raw = sources.read(data, ReadOptions.of(options))
    learning = Learning.of(options | _role_options(old, raw.roles))
    new, unseen = learning.from_table(raw)
    difference = compare_rules(old, new)
    with holding_notes(), suppress(RulegenError):  # the report says if nothing could be counted
        difference = count_on_table(difference, raw, learning.reading)
    return Relearned(difference, unseen)


def _check_repeatable(old: RuleSet) -> None:
    """Refuse rules that were not learned, and rules whose edits would be lost."""
    relearning = option_name("relearn", True)
    if not old.is_learned:
        raise RulegenError(
            f"{relearning} repeats the learning of rules, but these come from an import. Leave it"
            " out to check them against the new rows, or add alerts to a policy by learning with"
            f" {option_name('start_from', placeholder='RULES')}.",
            "relearn",
        )
    if edits := _edits(old):
        raise RulegenError(
            f"{relearning} would lose these edits: {first_few(edits, 12)}. Leave it out to refresh"
            " the rules and keep the edits. To give them up, learn from the new rows with the"
            " options on the Options line of the listing.",
            "relearn",
        )


def _starting_history(old: RuleSet) -> tuple[History, set[str]]:
    """Return the history and rule ids of any starting rules, whose file must be unchanged."""
    if not (start := old.recipe.provenance.start_from):
        return History(), set()
    if not start.file:
        problem = "rules that were given in Python, and not as a file"
    elif not os.path.isfile(start.file):
        problem = f"{quoted(start.file)}, which cannot be found from this folder"
    else:
        with holding_notes():  # learning opens the file again, and gives its notes then
            rules = open_rules(sources.open_file(start.file), will_recount=True)
        if rules.fingerprint == start.fingerprint:
            return rules.history, {rule.id for rule in rules.rules}
        problem = f"{quoted(start.file)}, which has changed since"
    raise RulegenError(
        f"Learning started from {problem}. The starting rules had the fingerprint"
        f" {start.fingerprint}."
        f" Learn from the new rows with {option_name('start_from', placeholder='RULES')} and the"
        " other options on the Options line of the listing.",
        "relearn",
    )


def _edits(old: RuleSet) -> list[str]:
    """Name the edits that were made after learning. Those of starting rules are not lost."""
    start_history, start_ids = _starting_history(old)
    history = old.history.without(lambda event: event in start_history.events)
    edits = [
        f"{rule.id} ({history.edited(rule)})"
        for rule in old.all_rules
        if history.edited(rule) and (history.about(rule.id) or rule.id not in start_ids)
    ]
    edits += (f"{event.id} (split or merged)" for event in history.find(SplitChosen))
    edits += (f"{event.rule_id} (dropped)" for event in history.find(RuleDropped))
    if history.edited_by_hand:
        edits.append("the changes that were typed into the rule file")
    if history.find(RowsDecided) and not edits:
        edits.append("the answers that an earlier edit gave to some rows")
    return list(dict.fromkeys(edits))


def _role_options(old: RuleSet, file_roles: dict[str, str]) -> dict[str, Any]:
    """Ask for the old weights by name, unless the new file has them built in, as ARFF can."""
    columns = {role: getattr(old.outcome, role) for role in ("count", "weight")}
    return {role: None if file_roles.get(role) == name else name for role, name in columns.items()}


def _reading_options(old: RuleSet, data: Any, reading: ReadOptions) -> dict[str, Any]:
    """Combine the given options of reading with the recorded ones that apply to this source."""
    recorded, applicable = dict(old.recipe.provenance.reading), {"date_format", "decimal"}
    if isinstance(data, sources.File) and not data.is_parquet:
        applicable |= {"sheet"} if data.is_workbook else {"delimiter", "encoding"}
        if not (reading.header or reading.no_header):
            applicable |= {"header", "no_header"}
    if "rows" in recorded and not reading.rows:
        note(
            f"{option_name('rows', recorded['rows'])} chose lines of the earlier file, so it is not"
            " applied to the new rows. Give it again if it should be."
        )
    return {name: recorded[name] for name in recorded.keys() & applicable} | reading.given


def _counted_in_database(difference: Difference, url: Any, learning: Learning) -> Difference:
    """Count the changed answers in the database, if it still has the columns of the old rules."""
    old, new = difference.old, difference.new
    derived = tuple(c for c in old.used if c.formula and c.name not in new.column)
    wider = replace(new, columns=(*new.columns, *derived))
    for column in (*old.used, *old.sources_of(old.used)):
        now = wider.column.get(column.name)
        if not now or (now.kind, now.formula) != (column.kind, column.formula):
            return difference
    with holding_notes(), new_rows(wider, url, learning.reading, learning.database) as rows:
        history = History(changes=changes_between(old, new, rows))
    counted = count_as_recorded(replace(difference, new=replace(new, history=history)), rows.source)
    return replace(counted, new=new)
