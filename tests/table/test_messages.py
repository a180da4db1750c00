"""In Python, messages about reading a table name options by keyword."""

import pickle

import pytest
from helpers import save

import rulegen
from rulegen.errors import RulegenError
from rulegen.table.cells import UnreadableCell

PLAIN = "x,w,y\n1,1,A\n2,1,B\n"


@pytest.mark.parametrize(
    ("table", "given", "option", "advice"),
    [
        (PLAIN, {"delimiter": "::"}, "delimiter", "delimiter: '::' is not usable"),
        (PLAIN, {"encoding": "nope"}, "encoding", "encoding: 'nope' is unknown"),
        (PLAIN, {"sheet": 1}, "sheet", "it has no sheet"),
        (PLAIN, {"target": "y", "weight": "y"}, "weight", "weight: 'y' is the target"),
        (PLAIN, {"count": "w", "weight": "w"}, "count", "count: 'w' is used twice"),
        (PLAIN, {"derive": "w = x / 2"}, "derive", "derive: 'w' cannot name a new value"),
        ('x,y\n"1,234",A\n"2,500",B\n', {}, "decimal", "is a point, or decimal=','"),
        ("d,y\n01/02/2024,A\n03/04/2024,B\n", {}, "date_format", "date_format='%d/%m/%Y'"),
        ("x,y\nint,text\n1,A\n2,B\n3,A\n", {}, "rows", "rows='3:'"),
    ],
)
def test_an_error_names_its_option_by_keyword(table, given, option, advice):
    with pytest.raises(RulegenError) as raised:
        rulegen.learn(save("t.csv", table), **given)
    assert raised.value.option == option
    assert advice in str(raised.value)
    assert "--" not in str(raised.value)


def test_an_unreadable_time_costs_only_the_hours(caplog):
    rulegen.learn(save("t.csv", "at,y\n2024-01-05 25:00,A\n2024-01-06 10:00,B\n"))
    assert "not '2024-01-05 25:00'. The hours of this column are not used." in caplog.text


def test_an_unreadable_cell_keeps_its_problem_apart_from_the_advice():
    error = pickle.loads(pickle.dumps(UnreadableCell("t.csv, line 2: no number")))
    assert error.problem == "t.csv, line 2: no number"
    assert str(error) == "t.csv, line 2: no number. Correct the cell, or leave it empty."


@pytest.mark.parametrize(
    ("first", "unlabelled"), [(",EUR,", 0), ("north,n/a,", 1), ("north,7,", 1)]
)
def test_a_row_of_units_is_not_counted_as_a_row_without_an_outcome(first, unlabelled):
    rows = [f"north,{amount},{'AB'[amount > 20]}" for amount in range(40)]
    model = rulegen.learn(save("t.csv", "\n".join(["region,amount,y", first, *rows])))
    assert (model._rule_set.whole.rows, model._rule_set.whole.unlabelled) == (40, unlabelled)
