"""The Python API among frames, notebooks and pickles."""

import pickle
from datetime import date

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import ROOT, WEATHER, cli, module, save
from tables import customers_file

import rulegen
from rulegen.cli.spelling import CommandLine
from rulegen.interface import speaking


def typed_pandas(path):
    frame = pd.read_csv(path, parse_dates=["signup"]).convert_dtypes()
    return frame.astype({"plan": "category"}).set_axis(range(5, 605))


FRAMES = {
    "pandas": lambda path: pd.read_csv(path, parse_dates=["signup"]),
    "nullable pandas": typed_pandas,
    "polars": lambda path: pl.read_csv(
        path, try_parse_dates=True, schema_overrides={"plan": pl.Categorical}
    ),
    "arrow": lambda path: pa.Table.from_pandas(typed_pandas(path), preserve_index=False),
    "dicts": lambda path: typed_pandas(path).to_dict("records"),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_gives_the_rules_and_answers_of_its_file(kind):
    path = customers_file()
    frame, wanted = FRAMES[kind](path), rulegen.learn(path, no_estimate=True)
    assert rulegen.learn(frame, no_estimate=True).rules == wanted.rules
    assert wanted.predict(frame) == wanted.predict(path)


def test_generated_python_takes_rows_from_pandas():
    model = rulegen.learn(customers_file())
    predict = module(model.emit("python")).predict
    assert [predict(row) for _, row in typed_pandas("customers.csv").iterrows()] == model.predict(
        "customers.csv"
    )


def test_types_are_honoured():
    frame = pd.DataFrame(
        {
            "code": pd.Categorical([1, 2, 3] * 9),
            "digits": ["1", "2", "2"] * 9,
            "day": [date(2024, 1, 1)] * 27,
            "y": [True, False, True] * 9,
        }
    )
    model = rulegen.learn(frame)
    assert [column.kind for column in model._rule_set.columns] == ["nominal", "nominal", "date"]
    assert repr(model.predict([{"code": 2.0}, {"code": "3"}])) == "[False, True]"


def test_a_model_shows_itself_gives_records_and_pickles():
    model = rulegen.learn([{"<b>": v, "y": v} for v in "ab"] * 9)
    assert "&lt;b&gt; = a" in model._repr_html_()
    assert pd.DataFrame(model.records())[["id", "rows"]].to_numpy().tolist() == [
        ["R1", 9],
        ["R2", 9],
    ]
    assert pickle.loads(pickle.dumps(model)).emit("python") == model.emit("python")


def test_what_a_frame_hides_gets_a_note(caplog):
    frame = pd.read_csv(WEATHER, sep="\t")
    rulegen.learn(frame.set_index("windy"))
    rulegen.learn([{"a": 1, "y": 0}, {"A": 2, "y": 1}], "y")
    assert "The index 'windy'" in caplog.text
    assert "no key 'a', 'A'" in caplog.text
    assert rulegen.learn(frame.set_axis(range(5), axis=1), target=4).classes == ["no", "yes"]
    with pytest.raises(rulegen.RulegenError, match="RuleClassifier"):
        rulegen.learn(frame, frame.play)


def test_bad_calls():
    model = rulegen.learn(WEATHER)
    assert model.predict([]) == []
    for call in (
        lambda: model.predict({"outlook": "sunny"}),
        lambda: rulegen.learn([]),
        lambda: rulegen.learn(WEATHER, max_depth="3"),
    ):
        with pytest.raises(rulegen.RulegenError):
            call()


def test_only_these_names_are_public():
    assert [name for name in dir(rulegen) if name[0] != "_"] == sorted(rulegen.__all__)
    assert all(callable(getattr(rulegen, name)) for name in rulegen.__all__)


@speaking(CommandLine())
def test_the_methods_print_what_the_commands_print():
    old, new = rulegen.learn(customers_file()), rulegen.learn("customers.csv", max_rules=3)
    old.save("old.json")
    new.save("new.json")
    data = customers_file("new.csv", seed=1)
    assert str(old.evaluate(data)) == cli("evaluate", "old.json", data).out
    assert str(old.diff(new, data)) == cli("diff", "old.json", "new.json", data, status=1).out
    assert str(old.verify(data=data)) == cli("verify", "old.json", "--data", data).out
    assert str(old.recount(data)) == cli("compile", "old.json", "--data", data).out
    assert old.evaluate(pd.read_csv(data)).figures["rows"] == 600
    assert (old.diff(old).equivalent, old.diff(new).equivalent) == (True, False)
    save("new.py", new.emit("python"))
    assert (new.verify("new.py").passed, old.verify("new.py").passed) == (True, False)


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_the_pickles_of_the_first_release_load():
    model, classifier = (
        pickle.loads((ROOT / f"tests/fixtures/version-1-{name}.pickle").read_bytes())
        for name in ("model", "classifier")
    )
    X = pd.read_csv(WEATHER, sep="\t")
    y = X.pop("play")
    assert model.predict(X) == classifier.predict(X).tolist() == y.tolist()
    assert classifier.get_params() == rulegen.RuleClassifier(max_rules=5).get_params()
