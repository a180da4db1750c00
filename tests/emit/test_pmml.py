"""What is particular to PMML. `test_agreement.py` has its answers on random tables."""

from datetime import date
from xml.etree import ElementTree

import pytest
from accented import accented
from helpers import WEATHER, cli, edited, need, refused, save
from pmml_engines import ENGINES, in_engine
from tables import chain, customers_file

import rulegen
from rulegen.scoring.probes import as_written, probe_rows


@pytest.mark.parametrize("program", ENGINES)
def test_blanks_markers_padding_and_edges_mean_what_they_mean_elsewhere(program):
    need("java")
    data = customers_file()
    marked = {"missing": ["charges=-999", "plan=none"]}
    tree = rulegen.learn(data, **marked)
    models = [
        tree,
        rulegen.learn(data, simplify=True, on_unknown="refer", **marked),
        rulegen.learn(data, "charges", on_unknown=-1, outcome="quantity"),
        tree.edit(
            data, add=["charges < 0 -> left", "signup >= 2024-06-01 and active = true -> left"]
        ),
        rulegen.load(edited(lambda saved: saved["rules"].pop(0))),
        rulegen.learn(chain(60), algorithm="id3"),
        rulegen.learn(WEATHER, max_rules=1),
    ]
    inputs = []
    for model in models:
        probes, used = probe_rows(model._rule_set), model._rule_set.used
        texts = [column for column in used if column.kind == "nominal"]
        # Every third turn has no padding, and those turns go through the spellings of a blank.
        unpadded = as_written([row for row in probes for _ in range(3)], used)[::3]
        padded = [row | own for row, own in zip(probes, as_written(probes, texts))]
        inputs.append(probes + unpadded + padded)
        inputs[-1] += [
            row | {"signup": f"{row['signup']} 23:30:00"} for row in probes if row.get("signup")
        ][:30]
        for cell in (-0.0, -999, "-999.0", "n/a", "#DIV/0!", float("nan"), float("inf")):
            inputs[-1] += [row | {"charges": cell} for row in probes[::25]]
    documents = [model.emit("pmml") for model in models]
    for model, rows, found in zip(models, inputs, in_engine(program, documents, inputs)):
        for row, own in zip(rows, found, strict=True):
            rule = model._rule_set.match(row)
            assert isinstance(own, dict), (row, own)
            assert (own["rule_id"], own["prediction"]) == (rule.id, rule.then), row


@pytest.mark.parametrize("program", ENGINES)
def test_both_spellings_of_an_accent_match(program):
    model, rows = accented()
    [answers] = in_engine(program, [model.emit("pmml")], [rows])
    assert [answer["rule_id"] for answer in answers] == [rule.id for rule in model.explain(rows)]


def test_text_where_a_number_or_date_belongs_is_an_error():
    cases = {
        "1,5": (1.5, 2.5),
        "31/03/2024": (date(2024, 1, 1), date(2024, 9, 9)),
        "maybe": (True, False),
    }
    models = [
        rulegen.learn([{"x": a, "y": "A"}, {"x": b, "y": "B"}] * 9) for a, b in cases.values()
    ]
    found = in_engine(
        ENGINES[0], [model.emit("pmml") for model in models], [[{"x": text}] for text in cases]
    )
    assert all(own.startswith("Error") for [own] in found)


def test_names_and_notes_stay_text():
    note = '--> ]]> <Node score="x"/> &amp;\x01'
    cli("compile", edited(lambda saved: saved["rules"][0].update(note=note)), "-o", "rules.pmml")
    [remark] = ElementTree.parse("rules.pmml").iterfind(".//{*}Extension")
    assert remark.get("value") == f"Note: {note[:-1]}\\x01"


@pytest.mark.parametrize("place", range(3))
def test_a_character_that_xml_cannot_hold_is_refused(place):
    name, value, label = (text + "\x02z" * (j == place) for j, text in enumerate("xab"))
    model = rulegen.learn([{name: value, "y": label}, {name: "other", "y": "c"}] * 9)
    with pytest.raises(rulegen.RulegenError, match=r"cannot hold the character U\+0002"):
        model.emit("pmml")


def test_a_column_named_like_an_output_needs_another_name_for_the_answer():
    table = save("t.csv", "rule_id,y\n" + "a,A\nb,B\n" * 9)
    assert "--as NAME" in refused("compile", table, "--to", "pmml")
    assert 'name="risk_probability(A)"' in cli("compile", table, "--to", "pmml", "--as", "risk").out


def test_what_pmml_lacks_is_said():
    table = save("t.csv", "x;y\n" + "1,5;A\n2,5;B\n" * 9)
    assert "Give it numbers" in cli("compile", table, "--to", "pmml").err
    done = cli("compile", edited(lambda saved: saved["rules"].pop(0)), "--to", "pmml")
    assert "no probabilities" in done.err
    assert "probability" not in done.out
