"""An option takes effect or is refused, from the command and from Python alike."""

import inspect
import json

import pytest
from helpers import cli, save
from tables import customers

import rulegen
from rulegen.cli.spelling import CommandLine
from rulegen.interface import speaking
from rulegen.options import ColumnOptions, LearnOptions
from rulegen.options.command_line import flag
from rulegen.options.rows import table

OPTIONS = table(LearnOptions) | table(ColumnOptions)
# A new row of the table fails here until it has a value that should matter.
VALUES = {
    "algorithm": "c45",
    "simplify": True,
    "max_depth": 1,
    "min_leaf": 100,
    "min_gain": 0.3,
    "max_rules": 2,
    "positive": "left",
    "cutoff": 0.99,
    "bands": "call 20%, write 30%, wait",
    "budget": "10%",
    "precision": 0.7,
    "value": "calls",
    "start_from": "policy.json",
    "outcome": "quantity",
    "count": "calls",
    "weight": "calls",
    "exposure": "calls",
    "cost": "left=9",
    "order": "plan=max,basic,pro,Basic",
    "increasing": "plan",
    "decreasing": "charges",
    "split_first": "calls",
    "target": "active",
    "only": "plan",
    "ignore": "plan",
    "nominal": "calls",
    "numeric": "plan",
    "missing": "pro",
    "derive": "left = churn contains left",
    "group": "plan",
    "time": "charges",
}
WAYS = [{}, {"simplify": True}, {"positive": "left"}, {"algorithm": "id3"}, {"algorithm": "cart"}]


def meaning(text):
    return {key: json.loads(text)[key] for key in ("rules", "fallbacks")}


@speaking(CommandLine())
def from_python(given):
    try:
        return meaning(rulegen.learn("t.csv", **given).emit("json"))
    except rulegen.RulegenError as error:
        return f"Error: {error}"


def from_the_command(given):
    words = [flag(n) + ("" if v is True else f"={v}") for n, v in given.items()]
    done = cli("compile", "t.csv", "--to", "json", *words, status=None)
    return done.err.splitlines()[-1] if done.status else meaning(done.out)


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.sweep
def test_every_learning_option_changes_the_rules_or_is_refused(way):
    save("t.csv", customers(400, noise=0.25))
    policy = save("policy.sql", "CASE WHEN calls > 4 THEN 'left' ELSE 'stayed' END")
    rulegen.load(policy, "t.csv").save("policy.json")
    plain = from_python(way)
    assert isinstance(plain, dict)
    for name in OPTIONS.keys() - way.keys():
        given = way | {name: VALUES[name]}
        assert from_the_command(given) == from_python(given) != plain, given


def test_the_table_gives_the_keywords():
    assert OPTIONS.keys() <= inspect.signature(rulegen.learn).parameters.keys()
    by_fit = {"outcome", "count", "weight", "exposure"}
    assert table(LearnOptions).keys() - by_fit <= rulegen.RuleClassifier().get_params().keys()
    with pytest.raises(TypeError, match="max_dpth"):
        rulegen.learn("t.csv", max_dpth=3)
