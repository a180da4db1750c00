import re
from dataclasses import replace

from helpers import WEATHER, cli, edited, examples, save
from hypothesis import given
from strategies import OPTIONS, any_tables
from tables import noise

import rulegen
from rulegen.check.diff import compare


@examples(80)
@given(any_tables(), OPTIONS, OPTIONS)
def test_diff_reports_a_row_exactly_when_the_labels_differ(table, first, second):
    old = table.learn(**first)
    rows = table.unseen(old)
    table.rows = table.rows[: len(table.rows) * 3 // 4]
    new = table.learn(**second)
    rows += table.unseen(new)
    old, new = old._rule_set, new._rule_set
    found = compare(old, new)
    regions, both = found.regions, replace(old, columns=(*old.columns, *found.columns.values()))
    for row in rows:

        def passes(when, row=row, both=both):
            return all(t.passes(both.value(both.column[t.column], row)) for t in when)

        inside = [
            (r.old, r.new) for r in regions if passes(r.when) and not any(map(passes, r.unless))
        ]
        before, after = old.match(row), new.match(row)
        assert inside == [(before, after)] * (before.then != after.then)
    assert compare(old, old.without_evidence()).equivalent


def test_diff_sees_meaning_and_not_wording():
    out = cli("diff", "old.json", edited(lambda saved: saved["rules"].pop(0)), WEATHER).out
    assert "Equivalent" in out
    assert "another rule id: those of R1" in out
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
    assert (few.changed_rows, few.swaps) == (every.changed_rows, every.swaps)
    assert [r.rows for r in few.regions] == [r.rows for r in every.regions[:10]]
