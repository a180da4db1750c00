"""The Workbench object: it gives what `Model.edit` gives, whatever it has cached."""

import csv
import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import rulegen
from rulegen import RulegenError
from rulegen.errors import holding_notes
from rulegen.learner.data import cached_histograms, cached_tallies, memory
from rulegen.learner.data.recent import Recent
from rulegen.model.columns.column import Column
from rulegen.model.predicates.conditions import Condition
from rulegen.revise import cached_table
from rulegen.table.features import feature_of
from rulegen.table.response import Response
from rulegen.workbench.workspace import Workspace

BAD = {"target": "bad", "positive": "yes", "ignore": ["loss"]}
LOSS = {"target": "loss", "ignore": ["bad"]}
RECIPES = {
    "classes": {"target": "bad", "ignore": ["loss"]},
    "rate": BAD,
    "weights": BAD | {"weight": "size"},
    "counts": BAD | {"count": "size"},
    "quantity": LOSS,
    "exposure": LOSS | {"exposure": "size"},
    "cart": BAD | {"algorithm": "cart", "max_rules": 5},
    "list": BAD | {"simplify": True},
    "alerts": BAD | {"budget": "20%", "value": "income"},
    "bands": BAD | {"bands": "decline 20%, refer 20%, approve"},
}


def loans(seed=0, rows=500, unlabelled=0.0):
    draw, table = random.Random(seed), []
    for number in range(rows):
        debt, home = draw.randrange(60), draw.choice(["own", "rent", "mortgage"])
        risk = 0.05 + 0.5 * (debt > 35) + 0.3 * (home == "rent")
        has_outcome = draw.random() >= unlabelled
        table.append(
            {
                "debt": debt if draw.random() > 0.1 else None,
                "home": home,
                "income": round(draw.uniform(10, 90), 2),
                "insured": draw.randrange(2),
                "branch": f"b{number % 40}",
                "day": f"2024-{1 + number * 12 // rows:02}-{1 + number % 28:02}",
                "size": draw.randrange(1, 4),
                "loss": round(100 * risk + 30 * draw.random(), 3) if has_outcome else None,
                "bad": ("yes" if draw.random() < risk else "no") if has_outcome else None,
            }
        )
    return table


@pytest.fixture
def saved(tmp_path):
    def save(rows, name="loans.csv"):
        with open(tmp_path / name, "w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return str(tmp_path / name)

    return save


def random_edit(draw, model):
    rule_set = model._rule_set
    rule = draw.choice(rule_set.rules or rule_set.all_rules)
    part = draw.choice(rule_set.body.nodes or rule_set.all_rules).id
    answer = draw.choice(rule_set.all_rules).then
    cuts = [t for r in rule_set.rules for t in r.when if t.column == "debt" and t.up_to is not None]
    split = draw.choice(["debt", "income:50", "home:own", "insured", "debt:20,40,missing"])
    added = draw.choice([f"income < {draw.randrange(15, 40)}", "home = own and debt > 50"])
    edits = [
        {"add": f"{added} -> {answer}"},
        {"add": f"income / size > {draw.randrange(60, 80)} -> {answer}"},
        {"drop": rule.id},
        {"answer": f"{rule.id}={answer}"},
        {"name": f"{rule.id}=Rule {draw.random()}"},
        {"move": f"debt={draw.choice(cuts).up_to if cuts else 1}:{draw.randrange(10, 50)}"},
        {"cutoff": draw.choice([0.2, 0.6])},
        {"on_unknown": answer},
    ]
    if rule_set.tree:
        edits += [{"split": f"{part}={split}"}] * 4
        edits += [{"grow": part}, {"merge": f"{rule.id},{draw.choice(rule_set.rules).id}"}]
    return draw.choice(edits)


def outcome_of(action, *given, **named):
    try:
        return action(*given, **named)
    except RulegenError as error:
        return str(error)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.sweep
def test_any_sequence_gives_what_editing_without_a_cache_gives(recipe, seed, saved, monkeypatch):
    if seed:  # the paths of a large table, with caches so small that they keep dropping entries
        monkeypatch.setattr(memory, "LARGE", 10)
        monkeypatch.setattr(memory, "LONG", 200)
        monkeypatch.setattr(cached_histograms, "ROW_BYTES", 6000)
        monkeypatch.setattr(cached_tallies, "MOST_STATISTICS", 8)
    draw = random.Random(f"{recipe}{seed}")
    path, other = saved(loans(seed, unlabelled=0.1 * seed)), saved(loans(9, 200), "other.csv")
    bench = rulegen.Workbench(path, holdout=other, no_estimate=True, **RECIPES[recipe])
    models, position = [bench.model], 0
    for _ in range(16):
        chance = draw.random()
        if chance < 0.2 and position:
            bench.undo()
            position -= 1
        elif chance < 0.5 and position < len(models) - 1:
            bench.redo()
            position += 1
        else:
            edit = random_edit(draw, models[position])
            expected = outcome_of(models[position].edit, path, **edit)
            refusal = outcome_of(bench.edit, **edit)
            assert refusal == (expected if isinstance(expected, str) else None), edit
            if not refusal:
                position += 1
                models[position:] = [expected]
        step, model = bench._workspace.current, models[position]
        assert step.rule_set == model._rule_set
        recounted = model.recount(other)._rule_set.counts
        assert step.on_holdout.counts.statistics == recounted.statistics
        assert step.on_holdout.counts.audit == recounted.audit
    if nodes := bench.model._rule_set.body.nodes:
        at = draw.choice(nodes).id
        expected = outcome_of(models[position].gains, path, at, holdout=other)
        assert outcome_of(bench.gains, at) == expected


def test_both_sides_agree_with_a_count_by_hand(saved):
    rows = loans()
    workspace = Workspace(saved(rows), None, BAD | {"holdout": "25%", "max_rules": 1})
    workspace.edit({"split": "R1=home:rent"})
    step, held_lines = workspace.current, set(workspace.tables.holdout.lines.tolist())
    by_hand = Counter((line in held_lines, r["home"] == "rent") for line, r in enumerate(rows, 2))
    assert len(held_lines) == 125
    for rule in step.rule_set.rules:
        is_rent = rule.when[0].passes("rent")
        assert step.rule_set.rows(rule) == by_hand[False, is_rent]
        assert step.on_holdout.rows(rule) == by_hand[True, is_rent]
        names, sample = workspace.sample(rule.id, 5)
        assert [row[names.index("home")] == "rent" for row in sample] == [is_rent] * 5


@pytest.mark.parametrize(
    "options", [*RECIPES.values(), BAD | {"group": "branch"}, BAD | {"time": "day"}]
)
@pytest.mark.sweep
def test_a_saved_model_keeps_back_the_rows_that_learning_did(options, saved, tmp_path):
    path = saved(loans(unlabelled=0.05))
    learned = Workspace(path, None, options | {"holdout": "25%", "no_estimate": True})
    model = rulegen.learn(path, holdout="25%", no_estimate=True, **options)
    assert learned.current.model.emit() == model.emit()
    model.save(tmp_path / "rules.json")
    opened = Workspace(path, rulegen.load(tmp_path / "rules.json"), {"holdout": "25%"})
    assert opened.tables.holdout.lines.tolist() == learned.tables.holdout.lines.tolist()


def test_undoing_a_change_of_target_brings_the_old_holdout_back(saved):
    workspace = Workspace(saved(loans()), None, BAD | {"holdout": "25%"})
    first, lines = workspace.current, workspace.tables.holdout.lines.tolist()
    with ThreadPoolExecutor(1) as pool:
        learning = pool.submit(workspace.learned, LOSS | {"holdout": "25%"})
        before = workspace.preview({"add": "income < 20 -> yes"})
    assert (workspace.current, workspace.version) == (first, 0)
    workspace.push(learning.result())
    assert workspace.current.model.target == "loss"
    assert workspace.tables.holdout.lines.tolist() != lines
    workspace.undo()
    assert workspace.tables.holdout.lines.tolist() == lines
    assert workspace.preview({"add": "income < 20 -> yes"}).on_holdout == before.on_holdout


@pytest.mark.parametrize("recipe", ["rate", "bands"])
def test_edits_that_move_no_row_read_and_count_nothing(recipe, saved, monkeypatch):
    bench = rulegen.Workbench(saved(loans()), holdout="25%", no_estimate=True, **RECIPES[recipe])
    rule = bench.model.rules[-1]
    bench.edit(note=f"{rule.id}=Checked")
    for owner, name in (
        (Response, "tally"),
        (cached_table, "saved_features"),
        (cached_table, "saved_response"),
    ):
        monkeypatch.delattr(owner, name)
    bench.edit(name=f"{rule.id}=Steady")
    assert json.loads(bench.model.emit("json"))["rules"][-1]["name"] == "Steady"


def test_the_columns_for_completion_have_their_categories(saved):
    workspace = Workspace(saved(loans()), None, BAD | {"only": ["debt"]})
    columns = {column.name: column for column in workspace.table_columns()}
    assert "bad" not in columns and columns["income"].kind == "numeric"
    assert columns["home"].seen.values == ("mortgage", "own", "rent")


def test_gains_offers_the_columns_that_were_not_learned_on_but_not_ignored_ones(saved):
    options = BAD | {"only": ["insured"], "ignore": ["lo*", "in*e"], "max_rules": 1}
    bench = rulegen.Workbench(saved(loans(rows=2000)), holdout="25%", **options)
    splits = bench.gains("R1")
    assert splits[0]["column"] == "debt" and splits[0]["holdout_gain"] > 0.05
    assert not {"loss", "income", "bad"} & {split["column"] for split in splits}
    bench.edit(split=splits[0]["split"])
    assert [r.rows for r in bench.model.rules] == [b["rows"] for b in splits[0]["branches"]]


def test_a_condition_passes_the_same_rows_of_a_long_column():
    cells = ["a", "b", None, "c"] * 6000
    feature = feature_of(Column("kind", "nominal"), cells)
    for test in (Condition.among("kind", "ac"), Condition("kind", ("b",), missing=True)):
        assert feature.passes(test).tolist() == list(map(test.passes, cells))


def test_rules_that_saw_the_whole_table_get_a_warning_about_the_holdout(saved):
    model = rulegen.learn(path := saved(loans()), no_estimate=True, **BAD)
    with holding_notes() as notes:
        rulegen.Workbench(path, model, holdout="25%")
    assert any("not new to them" in line.message for line in notes)


def test_what_cannot_be_done_is_refused_by_name(saved):
    bench = rulegen.Workbench(path := saved(loans()), holdout="0%", **BAD)
    assert bench._workspace.current.on_holdout is None
    assert outcome_of(bench.undo) == "There is nothing to undo."
    assert outcome_of(bench.redo) == "There is nothing to redo."
    assert "Give an edit" in outcome_of(bench.edit)
    assert "Export the table" in outcome_of(rulegen.Workbench, "sqlite:///loans.db", table="loans")
    assert "rulegen.load" in outcome_of(rulegen.Workbench, path, "rules.json")
    with pytest.raises(RulegenError, match="max_rules= is for learning") as refusal:
        rulegen.Workbench(path, bench.model, max_rules=3)
    assert refusal.value.option == "max_rules"
    assert "has been read" in outcome_of(bench._workspace.learned, BAD | {"delimiter": ";"})


def test_a_policy_keeps_the_target_that_it_was_imported_with(saved, tmp_path):
    path, rows = saved(loans()), loans()
    (tmp_path / "policy.sql").write_text("CASE WHEN debt > 35 THEN 'yes' ELSE 'no' END")
    policy = rulegen.load(tmp_path / "policy.sql", path, target="bad")
    assert "target= is for learning" in outcome_of(rulegen.Workbench, path, policy, target="loss")
    bench = rulegen.Workbench(path, policy)
    bench.edit(add="home = rent -> yes")
    assert bench.model.rules[0].rows == sum(row["home"] == "rent" for row in rows)


def test_a_cache_drops_what_was_used_longest_ago():
    cache = Recent(5, len)
    for text in ("ab", "cd", "ab", "ef"):
        cache.get(text, text.upper)
    assert [cache.find(text) for text in ("ab", "cd", "ef")] == ["AB", None, "EF"]
    assert cache.get("long", lambda: "too long") == "too long" and cache.total <= 5
