"""The "provenance" key of a rule file: what learning the same rules again would take."""

from typing import Any

from rulegen.errors import RulegenError
from rulegen.model.recipe import Provenance, StartingRules
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.options.command_line import in_effect
from rulegen.options.rows import table
from rulegen.rulefile import keys
from rulegen.rulefile.items import Item


def write_provenance(rule_set: RuleSet) -> dict[str, Any]:
    provenance = rule_set.recipe.provenance
    recorded = {
        "reading": dict(provenance.reading),
        "file_roles": list(provenance.file_roles),
        "start_from": provenance.start_from and provenance.start_from._asdict(),
        "holdout_share": provenance.holdout_share,
    }
    recorded = {key: value for key, value in recorded.items() if value}
    if provenance.changed or rule_set.history.changes:
        recorded["changed"] = provenance.changed
    return {"provenance": recorded} if recorded else {}


def read_provenance(top: Item) -> Provenance:
    item = top.get("provenance", {})
    item.allow(Provenance._fields)
    share = item.optional_number("holdout_share")
    if share is not None and not 0 < share < 1:
        item.get("holdout_share").fail("expected a share between 0 and 1.")
    return Provenance(
        reading=_reading(item.get("reading", {})),
        file_roles=tuple(role.among(keys.ROLES) for role in item.get("file_roles", []).each()),
        start_from=_starting_rules(item.get("start_from", {})),
        holdout_share=share,
        # Earlier releases recorded only that there was an edit or a refresh, and not its effect.
        changed=item.get("changed", "changes" in top.value).of(bool),
    )


def _reading(item: Item) -> tuple[tuple[str, Any], ...]:
    item.allow(tuple(table(ReadOptions)))
    for name, setting in item.items():
        is_sheet_position = name == "sheet" and type(setting.value) is int
        setting.of(int if is_sheet_position else table(ReadOptions)[name].typed)
    try:
        return tuple(in_effect(ReadOptions.of(item.value).given).items())
    except RulegenError as error:
        return item.fail(str(error))


def _starting_rules(item: Item) -> StartingRules | None:
    if not item.of(dict):
        return None
    item.allow(StartingRules._fields)
    return StartingRules(item.get("file", "").of(str), item.get("fingerprint").of(str))
