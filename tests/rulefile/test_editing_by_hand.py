import re

import pytest
from helpers import WEATHER, cli, edited, ids, in_node, module, refused, save

import rulegen


def test_an_edit_wins_and_its_figures_are_unknown_until_recounted():
    def change(saved):
        saved["rules"].insert(0, {"when": [{"column": "windy", "in": [True]}], "then": "no"})

    done = cli("compile", edited(change))
    assert ids(done.out) == ["R6", "R1", "R2", "R3", "R4", "R5", "F1", "F2", "F3"]
    assert "%" not in done.out
    assert "R6 comes first, and takes rows from R1, R4, R5." in done.err
    assert "R3 can never fire" in done.err
    python = module(cli("compile", "new.json", "--to", "python").out)
    assert python.predict({"outlook": "overcast", "windy": True, "humidity": ""}) == "no"
    with pytest.raises(ValueError, match="no counted rows"):
        python.predict_proba({"outlook": "overcast", "windy": True, "humidity": ""})
    cli("verify", "new.json")
    cli("compile", "new.json", "--data", WEATHER, "-o", "new.json")
    model = rulegen.load("new.json")
    assert [(r.id, r.rows, r.correct) for r in model.rules[:2]] == [("R6", 6, 3), ("R1", 2, 2)]
    done = cli("compile", "new.json")
    assert not re.search("edited|unknown", done.err)
    assert done.out.count("Edited: changed by hand") == 1
    new_value = {"outlook": "sunny", "windy": False, "humidity": "damp"}
    assert model.predict_proba([new_value]) == [{"no": 2 / 3, "yes": 1 / 3}]  # the sunny days
    assert "WHEN 'F2' THEN 0.6667" in model.emit("sql", select="t")


def test_a_gap_is_reported_as_a_rule():
    def tighten(saved):
        saved["rules"][0]["when"].append({"column": "windy", "in": [True], "missing": True})

    said = cli("compile", edited(tighten)).err
    assert "A gap now falls to the fallback F3: outlook = overcast and windy ≠ true -> yes" in said
    out = cli("diff", "old.json", "new.json", WEATHER).out
    assert "2 rows move from a rule to a fallback: R1 to F3" in out


def test_reordered_classes_and_a_misspelt_value_are_noticed():
    assert "unknown" in cli("compile", edited(lambda saved: saved["classes"].reverse())).out
    misspelt = edited(lambda saved: saved["rules"][0]["when"][0].update({"in": ["Overcast"]}))
    assert "never has 'Overcast'" in cli("compile", misspelt, "--data", WEATHER).err


def test_recounting_a_tree_keeps_it():
    cli("compile", WEATHER, "-o", "rules.json")
    new = save(
        "t.tsv", WEATHER.read_text() + "foggy\thot\thigh\tTRUE\tyes\nsunny\thot\t\tTRUE\tmaybe\n"
    )
    cli("compile", "rules.json", "--data", new, "-o", "rules.json")
    out = cli("compile", "rules.json", "--to", "tree").out
    assert "93.8% right on 16 rows" in out
    assert "outlook = sunny (6 rows)" in out


@pytest.mark.parametrize(
    "to", ["text", "tree", "python", "sql", "json", "javascript", "markdown", "csv", "dot", "html"]
)
def test_a_name_and_a_note_are_kept_as_text(to, sqlite):
    note = 'Agreed\nby risk\r"""*/ </script> \\'
    done = cli(
        "compile",
        edited(lambda saved: saved["rules"][0].update(name="Cloudy\rx", note=note)),
        "--to",
        to,
    )
    assert all(word in done.out for word in ("Cloudy", "Agreed", "by risk"))
    assert "edited" not in done.err
    row = {"outlook": "overcast", "windy": True, "humidity": "high"}
    if to == "python":
        assert module(done.out).explain(row).note == note
    if to == "javascript":
        assert in_node([done.out], [[row]]) == [[["R1", "yes"]]]
    if to == "sql":
        sqlite.load({"outlook": "nominal", "windy": "boolean", "humidity": "nominal"}, [row])
        assert sqlite.run(f"SELECT {done.out} FROM t") == [("yes",)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"then": "yse"}, "rule R1, \"then\": 'yse' is not one of the classes"),
        ({"thne": "no"}, "unknown key 'thne'. Closest match: 'then'"),
        ({"id": "R2"}, "must be unique"),
        ({"when": [{"column": "outlok", "in": []}]}, "Closest match: 'outlook'"),
        ({"when": [{"column": "outlook", "above": 1}]}, "is nominal, so test it with"),
        ({"when": [{"column": "windy", "in": ["true"]}]}, "expected true or false"),
        ({"when": [{"column": "outlook", "in": ["?"]}]}, "counts as missing"),
    ],
)
def test_a_bad_edit_is_named(change, message):
    assert message in refused("compile", edited(lambda saved: saved["rules"][0].update(change)))


def test_a_file_without_its_tree_keeps_its_figures():
    model = rulegen.load(edited(lambda saved: saved.pop("tree")))
    assert model.rules == rulegen.load("old.json").rules
    new_value = {"outlook": "foggy", "windy": True, "humidity": "high"}
    assert model.predict_proba([new_value]) == [{"no": 5 / 14, "yes": 9 / 14}]
    assert [rule.rows for rule in model.fallbacks] == [0, 0, 0]
