import re
from dataclasses import replace

from helpers import WEATHER, cli, edited, examples, refused, save
from hypothesis import given
from strategies import OPTIONS, any_tables
from tables import noise, payments

import rulegen
from rulegen.check.diff import compare_rules
from rulegen.report.difference import swap_table


@examples(80)
@given(any_tables(), OPTIONS, OPTIONS)
def test_diff_reports_a_row_exactly_when_the_labels_differ(table, first, second):
    old = table.learn(**first)
    rows = table.unseen(old)
    table.rows = table.rows[: len(table.rows) * 3 // 4]
    new = table.learn(**second)
    rows += table.unseen(new)
    old, new = old._rule_set, new._rule_set
    difference = compare_rules(old, new)
    regions, both = (
        difference.regions,
        replace(old, columns=(*old.columns, *difference.columns.values())),
    )
    for row in rows:

        def passes(when, row=row, both=both):
            return all(t.passes(both.value(both.column[t.column], row)) for t in when)

        inside = [
            (r.old, r.new) for r in regions if passes(r.when) and not any(map(passes, r.unless))
        ]
        before, after = old.match(row), new.match(row)
        assert inside == [(before, after)] * (before.then != after.then)
    assert compare_rules(old, old.draft(old.body)).equivalent


def test_diff_sees_meaning_and_not_wording():
    out = cli("diff", "old.json", edited(lambda saved: saved["rules"].pop(0)), WEATHER).out
    assert "Equivalent" in out
    assert "Some rows of R1 keep their label but get a different rule id" in out
    out = cli(
        "diff",
        "old.json",
        edited(lambda saved: saved["rules"][0].update(then="no")),
        WEATHER,
        status=1,
    ).out
    assert "4 of 14 rows" in out
    assert re.search(r"outlook = overcast +yes \(R1\) +no \(R1\) +4", out)


def test_diff_sees_a_new_missing_marker():
    table = save("t.csv", "c,y\n" + "a,A\nb,B\nb,B\nb,B\n,A\n" * 9)
    cli("compile", table, "-o", "old.json")
    cli("compile", table, "--missing", "unknown", "-o", "new.json")
    out = cli("diff", "old.json", "new.json", save("new.csv", "c\nunknown\na\n"), status=1).out
    assert re.search(r"c = unknown +B \(F1\) +A \(R1\) +1", out)


def test_too_many_regions_give_way_to_those_with_the_most_rows(monkeypatch):
    rows = noise(400)
    old, new = (rulegen.learn(part, algorithm="id3") for part in (rows[:200], rows[200:]))
    every = old.diff(new, rows)
    for module in ("diff", "affected"):
        monkeypatch.setattr(f"rulegen.check.{module}.MOST_REGIONS", 10)
    assert "too many regions to list" in str(old.diff(new))
    few = old.diff(new, rows)
    assert not few.equivalent
    assert few.changed_rows == every.changed_rows
    assert swap_table(few.difference.impact) == swap_table(every.difference.impact)
    assert [r.rows for r in few.difference.regions] == [
        r.rows for r in every.difference.regions[:10]
    ]


def test_diff_names_a_changed_budget_and_precision():
    rows = payments(1500)
    old = rulegen.learn(rows, positive="yes", budget="6%")
    new = rulegen.learn(rows, positive="yes", precision="30%")
    assert old.diff(new).figures["notes"][:2] == [
        "The budget was 6%, and is now not set.",
        "The required precision was not set, and is now 30.0%.",
    ]


def test_each_interface_is_told_its_own_way_to_see_empty_regions():
    old = rulegen.learn(WEATHER)
    new = old.edit(add="outlook = overcast and humidity = high -> no")
    old.save("old.json")
    new.save("new.json")
    data = save("sunny.csv", "outlook,humidity,windy\nsunny,high,true\n")
    assert "all_regions=True shows them" in str(old.diff(new, data))
    assert "--all-regions shows them" in cli("diff", "old.json", "new.json", data, status=1).out


def test_the_gate_takes_zero_but_not_a_bare_one():
    files = "old.json", edited(lambda saved: saved["rules"][0].update(then="no")), WEATHER
    cli("diff", *files, "--max-changed", "100%")
    for zero in ("0", "0%", "0.0%"):
        cli("diff", *files, "--max-changed", zero, status=1)
        cli("diff", "old.json", "old.json", WEATHER, "--max-changed", zero)
    assert "needs a share" in refused("diff", *files, "--max-changed", "1")
