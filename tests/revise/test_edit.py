import random
from pathlib import Path

import pytest
from helpers import PENGUINS, ROOT, WEATHER, cli, examples, in_node, module, on, refused, save
from hypothesis import given
from strategies import OPTIONS, tables
from tables import customers_file

import rulegen
from rulegen.model.language.parser import ConditionParser
from rulegen.model.language.words import is_flag, sentence
from rulegen.model.predicates.conditions import as_written

KNOCK_OUT = "humidity = high and windy = true -> no"
TEXT_TARGETS = ("text", "tree", "markdown", "csv", "html", "python", "javascript", "sql")


@pytest.fixture
def ages():
    """Approved between 30 and 50, and above that only with a job."""
    rows = [
        {"age": age, "job": job, "y": "yes" if age > 30 and (age <= 50 or job == "y") else "no"}
        for age in range(18, 70)
        for job in "yyn"
    ]
    rulegen.learn(rows).save("rules.json")
    return rows


def test_a_threshold_moves_wherever_it_stands(ages):
    old = rulegen.load("rules.json")
    new = old.edit(ages, move="age=30:35")
    assert "30" not in "".join(rule.when for rule in new.rules)
    assert [r.id for r in new.rules] == [r.id for r in old.rules]
    assert not any(rule.is_fallback for rule in new.explain(ages))
    assert "The answer changes for 15 of 156 rows." in new.changes
    for target in TEXT_TARGETS:
        assert "age moved from 30 to 35" in new.recount(ages).emit(target), target


def test_without_data_only_the_touched_figures_become_unknown(ages):
    old = rulegen.load("rules.json")
    for was, now in zip(old.rules, old.edit(move="age=50:55").rules):
        assert now.rows == (None if "50" in was.when else was.rows)
    named = old.edit(name="R1=Young", note="R1=By law")
    assert (named.fingerprint, named.rules[0].rows) == (old.fingerprint, old.rules[0].rows)
    assert (named.rules[0].name, named.rules[0].note) == ("Young", "By law")


def test_an_added_rule_is_tried_first_and_the_tree_stays():
    new = rulegen.learn(WEATHER).edit(WEATHER, add=KNOCK_OUT)
    row = {"outlook": "overcast", "humidity": "high", "windy": True}
    assert [(rule.id, rule.then, rule.rows) for rule in new.explain([row])] == [("R6", "no", 3)]
    drawn = new.emit("tree")
    assert drawn.index("R6") < drawn.index("outlook = overcast")
    assert sum(rule.rows for rule in new.rules) == 14


def test_a_cutoff_answers_by_the_rates_again():
    old = rulegen.learn(customers_file(noise=0.2), positive="left")
    for rule in old.edit(cutoff=0.2).rules:
        assert rule.then == ("left" if rule.rate >= 0.2 else "stayed")


def test_a_quantity_takes_a_number():
    old = rulegen.learn(PENGUINS, "body_mass_g", missing="NA")
    assert old.edit(answer="R1=3333").rules[0].then == 3333
    with pytest.raises(rulegen.RulegenError, match="heavy"):
        old.edit(answer="R1=heavy")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (["--answer", "R9=no"], "no rule 'R9'. There are: 'R1', 'R2'"),
        (["--answer", "R1=yse"], "'yes'"),
        (["--move", "height=1:2"], "'age'"),
        (["--move", "age=31:35"], "no threshold 31. It has: 30, 50."),
        (["--move", "age=30:55"], "reaches the next threshold of 'age', 50"),
        (["--move", "age=30"], "COLUMN=OLD:NEW"),
        (["--add", "age < old -> no"], "expected a number here.\n  age < old -> no\n        ^"),
        (["--add", "__import__('os') -> no"], "no function"),
        (["--add", "age < 20 and age > 30 -> no"], "no row can pass"),
        (["--cutoff", "0.2"], "--positive"),
    ],
)
def test_a_bad_edit_undoes_the_good_ones(ages, edit, message):
    before = Path("rules.json").read_bytes()
    assert message in refused("edit", "rules.json", "--name", "R1=A", *edit, "-o", "rules.json")
    assert Path("rules.json").read_bytes() == before


def test_an_edit_cannot_break_a_direction():
    rows = [{"x": x, "y": "bad" if x > 50 else "good"} for x in range(100)]
    model = rulegen.learn(rows, positive="bad", increasing="x")
    with pytest.raises(rulegen.RulegenError, match="After this edit"):
        model.edit(rows, add="x > 90 -> good")


@examples(120)
@given(tables(), OPTIONS)
def test_every_listed_condition_parses_back(table, options):
    rule_set = table.learn(**options)._rule_set
    for rule in (rule for rule in rule_set.all_rules if rule.when):
        text = sentence(rule.when, rule_set.column)
        parser = ConditionParser(text, rule_set.column, "add", rule_set.tests)
        parsed = as_written(parser.predicate())
        assert len(parsed) == len(rule.when), text
        for read, listed in zip(parsed, rule.when):
            if is_flag(rule_set.column[listed.column]):  # `> 0` is listed as `= 1`, which is exact
                assert read.column == listed.column, text
                for value in (0, 1, None):
                    assert read.passes(value) == listed.passes(value), text
            else:
                assert read == listed, text


@pytest.mark.parametrize("simplify", [False, True])
@on("sqlite", "duckdb", "postgres")
def test_unknown_values_get_their_own_answer_everywhere(engine, simplify):
    plain = rulegen.learn(WEATHER, simplify=simplify, algorithm=None if simplify else "id3")
    model = rulegen.learn(WEATHER, simplify=simplify, on_unknown="refer")
    known = {"outlook": "sunny", "humidity": "high", "windy": False}
    rows = [known, known | {"outlook": "foggy"}, known | {"humidity": None}]
    wanted = ["no", "refer", "refer"]
    assert model.predict(rows) == plain.edit(on_unknown="refer").predict(rows) == wanted
    for layout in ("flat", "nested"):
        assert list(map(module(model.emit("python", layout=layout)).predict, rows)) == wanted
    assert [label for _, label in in_node([model.emit("javascript")], [rows])[0]] == wanted
    engine.load({"outlook": "nominal", "humidity": "nominal", "windy": "boolean"}, rows)
    case = model.emit("sql", dialect=engine.dialect)
    assert [row[0] for row in engine.run(f"SELECT (\n{case}) FROM t ORDER BY n")] == wanted
    assert "foggy" in str(plain.evaluate(rows))


@pytest.mark.parametrize("saved", sorted(ROOT.glob("tests/fixtures/*.json")), ids=lambda p: p.stem)
def test_a_saved_file_of_any_version_can_be_edited(saved):
    old = rulegen.load(saved)
    rule = old.rules[-1]
    cli("edit", saved, "--add", f"{rule.when} -> {old.rules[0].then}", "-o", "new.json")
    new = rulegen.load("new.json")
    assert (new.rules[0].when, new.rules[0].then) == (rule.when, old.rules[0].then)
    assert [r.id for r in new.rules[1:]] == [r.id for r in old.rules]
    cli("verify", "new.json")


def test_diff_gives_the_swap_sets():
    old = rulegen.learn(WEATHER)
    words = " ".join(str(old.diff(old.edit(add=KNOCK_OUT), WEATHER)).split())
    assert "Was Now Rows Actually no Actually yes yes no 1 0 1" in words


@pytest.mark.parametrize("joined", ["and", "AND", "And"])
def test_conditions_are_joined_in_any_letter_case(ages, joined):
    new = rulegen.load("rules.json").edit(add=f"job = n {joined} age > 40 OR missing -> no")
    assert new.rules[0].when == "job = n and (age > 40 or missing)"


@pytest.mark.parametrize("joined", ["&", "&&", ";", ""])
def test_a_condition_is_never_taken_for_part_of_a_value(ages, joined):
    assert "join conditions with 'and'" in refused(
        "edit", "rules.json", "--add", f"job = n {joined} age > 40 -> no"
    )


def test_a_known_value_may_hold_such_a_word():
    rows = [{"kind": kind, "y": kind} for kind in ("Rock AND Roll", "Folk")] * 5
    new = rulegen.learn(rows).edit(add="kind = Rock AND Roll -> Rock AND Roll")
    assert new.explain(rows)[0].id == new.rules[0].id


def test_a_new_cutoff_gets_a_new_audit():
    table = customers_file()
    model = rulegen.learn(table, positive="left", simplify=True)
    rates = sorted(rule.rate for rule in model.rules)
    edited = model.edit(table, cutoff=(rates[-1] + rates[-2]) / 2)
    assert edited.fingerprint != model.fingerprint
    audit, recounted = (m._rule_set.counts.audit for m in (edited, edited.recount(table)))
    assert audit == recounted != model._rule_set.counts.audit
    assert not model.edit(cutoff=0.99)._rule_set.counts.audit


@pytest.mark.parametrize("seed", range(6))
def test_weighted_rules_still_open_after_a_drop_without_data(seed):
    draw = random.Random(seed)
    rows = [{"x": x, "w": draw.random() + 0.1, "y": "ab"[x > 50]} for x in range(100)]
    learned = rulegen.learn(rows, weight="w", simplify=True)
    learned.edit(rows, add="x > 90 -> a").save("added.json")
    added = rulegen.load("added.json")
    added.edit(drop=added.rules[0].id).save("dropped.json")
    assert rulegen.load("dropped.json").fingerprint == learned.fingerprint


def test_a_value_that_only_the_table_shows_needs_no_quotes():
    rows = [{"x": x, "team": ["sales/ads", "legal"][x % 2], "y": "ab"[x > 50]} for x in range(100)]
    edited = rulegen.learn(rows).edit(rows, add="team = sales/ads -> a")
    assert edited.rules[0].rows == 50


def test_a_text_answer_among_numbers_is_refused_with_an_example():
    cli("compile", save("t.csv", "x,y\n" + "a,1\nb,0\n" * 20), "-o", "rules.json")
    message = " ".join(refused("edit", "rules.json", "--on-unknown", "unsure").split())
    assert "must have one type. Use a number such as -1." in message
