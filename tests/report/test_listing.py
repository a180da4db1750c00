"""Listings, in every format."""

import csv
import io
import re
import subprocess
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from helpers import LOANS, WEATHER, cli, ids, need
from markdown_it import MarkdownIt
from rich.cells import cell_len
from tables import customers_file

import rulegen
from rulegen.options import EmitOptions
from rulegen.report import plain

HOSTILE = [
    "=1+1",
    "@x",
    "-2+3",
    "a;=1",
    "<script>alert(1)</script>",
    "a|b",
    "*b* [l](u) `c` &amp;",
    'q"\\N',
    "\x1b[31m",
]


def hostile():
    return rulegen.learn([{"=name": v, "+y": v} for v in HOSTILE] * 3, algorithm="id3")


def test_the_listing_is_aligned_wrapped_and_plain_in_a_pipe():
    lines = [
        line
        for line in cli("compile", LOANS, "--target", 1).out.splitlines()
        if re.match(r"R\d", line)
    ]
    assert len({cell_len(line.rstrip(" !")) for line in lines}) == 1
    assert [line.endswith("!") for line in lines] == [False, False, True]
    many = rulegen.learn([{"c": f"value {n}", "y": n % 2} for n in range(40)] * 5)
    assert max(map(cell_len, plain.text(many._rule_set, EmitOptions(width=80)).splitlines())) <= 80
    assert "\x1b" not in hostile().emit()
    assert "\x1b[1m" in plain.text(many._rule_set, EmitOptions(colour=True))


def test_sorting_and_filtering():
    assert ids(cli("compile", WEATHER, "--sort", "coverage", "--class", "NO").out) == [
        "R4",
        "R3",
        "F2",
        "F3",
    ]
    cli("compile", customers_file(), "--simplify", "--no-estimate", "-o", "rules.json")
    for to in ("text", "markdown", "html"):
        sorted_list = cli("compile", "rules.json", "--sort", "coverage", "--to", to).out
        assert "in the order of the Order column" in sorted_list


def test_no_cell_of_the_decision_table_is_a_formula():
    out = hostile().emit("csv")
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(out), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if re.match(r'[\s"]*[=+\-@]', cell)]
    assert "'=1+1" in out


def test_markdown_keeps_text_as_text():
    tokens = MarkdownIt().enable("table").parse(hostile().emit("markdown"))
    cells = [b for a, b in pairwise(tokens) if a.type == "td_open"]
    assert {child.type for cell in cells for child in cell.children} == {"text"}
    assert {"a|b", *HOSTILE[4:7]} <= {"".join(c.content for c in cell.children) for cell in cells}


@pytest.mark.parametrize(
    "model",
    [
        hostile,
        lambda: rulegen.learn(WEATHER, simplify=True),
        lambda: rulegen.learn(WEATHER, max_rules=1),
    ],
)
def test_graphviz_renders_the_dot(model):
    model = model()
    done = subprocess.run(
        [need("dot"), "-Tsvg"], input=model.emit("dot").encode(), capture_output=True, check=True
    )
    drawn = " ".join(ElementTree.fromstring(done.stdout).itertext())
    assert not done.stderr
    assert all(f"{rule.id}: " in drawn for rule in model.rules)
    assert all(value in drawn for value in HOSTILE[4:7] if value in model.classes)


def test_a_line_breaks_between_values():
    model = rulegen.learn([{"c": f"no such service {n}", "y": n % 2} for n in range(10)] * 9)
    for width in (100, 104, 108):
        assert plain.text(model._rule_set, EmitOptions(width=width)).count("no such service ") == 10


def test_a_listing_of_rates_says_who_is_riskiest_and_doubts_two_rows():
    groups = {"tiny": (2, 0), "high": (30, 8), "low": (10, 150)}
    rows = [
        {"x": name, "y": label}
        for name, counts in groups.items()
        for label, count in zip(("bad", "good"), counts)
        for _ in range(count)
    ]
    listing = str(rulegen.learn(rows, positive="bad", algorithm="id3"))
    assert "right" not in listing
    assert [line.endswith("!") for line in listing.splitlines() if " x = " in line] == [
        True,
        False,
        False,
    ]
    # The 2 rows of "tiny", and 18 of the 38 of "high".
    assert "hold 38.6% of the rows where y is bad, about 16 of 42." in " ".join(listing.split())


def test_a_listing_tells_python_users_how_to_recount_in_python():
    rows = [{"x": x, "y": "high" if x > 20 else "low"} for x in (5, 15, 25, 35) * 10]
    listing = str(rulegen.learn(rows, target="y").edit(add="x > 30 -> low"))
    assert "Recount them with: model.recount(DATA)" in listing


def flagged_rows(name="calls", flags=(0, 1), labels=("no", "yes")):
    return [
        {name: calls, "sent_email": flag, "y": labels[calls > 3 and flag == flags[0]]}
        for calls in range(9)
        for flag in flags
    ] * 20


def test_a_tree_is_listed_from_its_largest_rule_after_the_score():
    model = rulegen.learn(customers_file())
    rows = {rule.id: rule.rows for rule in model.rules}
    listing = model.emit()
    assert [rows[id] for id in ids(listing) if id in rows] == sorted(rows.values(), reverse=True)
    assert ids(model.emit(sort="order"))[: len(rows)] == list(rows)
    assert "baseline" in listing.splitlines()[0]


@pytest.mark.parametrize("length", [10, 48, 85])
@pytest.mark.parametrize("options", [{}, {"simplify": True}, {"positive": "yes"}])
def test_a_long_name_stays_whole_within_100_columns(length, options):
    name = ("number_of_calls_" * 6)[:length]
    model = rulegen.learn(flagged_rows(name), no_estimate=True, **options)
    listing = plain.text(model._rule_set, EmitOptions(width=200))
    assert max(map(cell_len, listing.splitlines())) <= 100
    assert name in listing


def test_a_flag_is_listed_by_its_value_and_a_typed_value_stays_exact():
    rulegen.learn(flagged_rows(), no_estimate=True).save("rules.json")
    model = rulegen.load("rules.json")
    for value in (0, 1):
        assert f"sent_email = {value}" in model.emit()
        edited = model.edit(add=f"sent_email = {value} -> yes")
        [test] = edited._rule_set.rules[0].when
        assert [number for number in (-1, 0, 0.5, 1, 2) if test.passes(number)] == [value]


def test_an_added_rule_on_a_flag_counts_only_the_rows_that_equal_its_value():
    model = rulegen.learn(flagged_rows(), no_estimate=True)
    rows = flagged_rows(flags=(0, -1, 1, 2, 3))
    added = model.edit(rows, add="sent_email = 1 -> yes").rules[0]
    assert (added.when, added.rows) == ("sent_email = 1", len(rows) // 5)


@pytest.mark.parametrize("flags", [(0, 1, 2), (0, -1), (0, 0.5, 1)])
@pytest.mark.parametrize("has_outcome", [True, False])
@pytest.mark.parametrize("action", ["recount", "edit", "refresh"])
def test_a_table_with_another_value_ends_a_flag(action, has_outcome, flags):
    model = rulegen.learn(flagged_rows(), no_estimate=True)
    revise = getattr(model, action)
    options = {"name": "R1=First"} if action == "edit" else {}
    assert "sent_email = 1" in revise(flagged_rows(), **options).emit()
    # With fewer rows and no drift, a refresh keeps the rules and their figures.
    rows = flagged_rows(flags=flags)[:270]
    for row in rows:
        if row["sent_email"] not in (0, 1):
            is_case = row["calls"] > 3 and row["sent_email"] < 0
            row["y"] = ("yes" if is_case else "no") if has_outcome else None
    listing = revise(rows, **options).emit()
    assert "sent_email > 0" in listing and "sent_email = " not in listing


@pytest.mark.parametrize("values", [(0, 1, 2), (0, 2), (0, 0.5, 1)])
def test_other_numbers_are_no_flag(values):
    listing = rulegen.learn(flagged_rows(flags=values), no_estimate=True).emit()
    assert "sent_email ≤ " in listing and "sent_email = " not in listing


def test_a_flag_stops_being_one_when_a_refresh_learns_from_another_value():
    model = rulegen.learn(flagged_rows(), no_estimate=True)
    assert "sent_email = 0" in model.refresh(flagged_rows()).emit()
    changed = flagged_rows(flags=(0, 1, 2))
    changed = [row | {"y": "yes"} if row["sent_email"] == 2 else row for row in changed]
    assert "sent_email ≤ 0" in model.refresh(changed).emit()


def test_sentences_name_the_column_of_a_numeric_label():
    model = rulegen.learn(flagged_rows(labels=(0, 1)), positive=1, no_estimate=True)
    assert "100.0% of the rows where y is 1" in " ".join(model.emit().split())


@pytest.mark.parametrize("to", ["text", "markdown"])
def test_the_audit_has_its_own_section(to):
    listing = rulegen.learn(flagged_rows(), simplify=True, no_estimate=True).emit(to)
    rules, audit = listing.split("Audit: what each rule adds")
    assert "if dropped" in audit and "if dropped" not in rules


@pytest.mark.parametrize("limits", [{}, {"budget": "60%"}])
def test_a_listing_says_once_how_many_cases_are_caught(limits):
    rows = flagged_rows()
    model = rulegen.learn(rows, positive="yes", no_estimate=True, **limits)
    answers = [answer for row, answer in zip(rows, model.predict(rows)) if row["y"] == "yes"]
    caught = f"Caught: {answers.count('yes'):,} of {len(answers):,} cases"
    assert model.emit().count(caught) == 1


def test_the_expected_rate_names_its_band():
    model = rulegen.learn(flagged_rows(), positive="yes", bands="decline 22%, approve")
    assert "in the band approve on new rows" in repr(model)


def test_the_share_of_a_numeric_class_calls_it_a_class():
    model = rulegen.learn(flagged_rows(labels=(0, 1)), positive=1, no_estimate=True)
    assert "100.0% in class 1" in model.emit("python")
