"""What the drawings of a tree say on each branch."""

import re
from datetime import date, timedelta

import pytest
from pages import each

import rulegen
from rulegen.model.analysis.branches import branch_tests
from rulegen.model.columns.column import Column
from rulegen.model.language.notation import FormulaParser
from rulegen.model.language.words import phrase
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.rules.rules import Rules
from rulegen.model.rules.tree import NodeSpec, Tree, build_tree

pytestmark = pytest.mark.xdist_group("browser")

COLUMNS = {
    "age": Column("age", "numeric"),
    "home": Column("home", "nominal"),
    "day": Column("day", "date"),
}
WEEKDAY = "weekday(day)"
COLUMNS[WEEKDAY] = Column.derived(WEEKDAY, FormulaParser(WEEKDAY, COLUMNS, "test").formula())
BLANK_AGE = Condition.among("age", (), missing=True)


def lower_labels(upper, lower, added=()):
    """Split by `upper`, and its rows by `lower`. Return the labels of that second split."""
    specs = [(0, None), (1, upper), (2, lower), (2, *lower.opposites()), (1, *upper.opposites())]
    tree = build_tree([NodeSpec(depth, test, "A") for depth, test in specs], COLUMNS)
    first = tuple(Rule("R9", (test,), "B", Role.ADDED) for test in added)
    rules = Rules(columns=tuple(COLUMNS.values()), body=Tree(tree.nodes, tree.fallbacks, first))
    tests = branch_tests(rules)
    return [phrase(tests[node.id], COLUMNS) for node in tree.nodes[2:4]]


@pytest.mark.parametrize(
    ("upper", "lower", "labels"),
    [
        (
            Condition.among(WEEKDAY, ["Sat", "Sun"]),
            Condition.among(WEEKDAY, ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat"]),
            ["weekday(day) = Sat", "weekday(day) = Sun"],
        ),
        (Condition("age", up_to=40), Condition("age", up_to=20), ["age ≤ 20", "20 < age ≤ 40"]),
        (
            Condition("age", up_to=40, missing=True),
            Condition("age", up_to=20),
            ["age ≤ 20", "20 < age ≤ 40 or missing"],
        ),
        (
            Condition.among("home", ["own", "rent"]),
            Condition.among("home", ["own"]),
            ["home = own", "home = rent"],
        ),
        (
            Condition.among(WEEKDAY, ["Sat"]),
            Condition("day", up_to="2024-01-31"),
            ["day ≤ 2024-01-31", "day > 2024-01-31"],
        ),
        (
            Condition("day", above="2024-01-05", up_to=None),
            Condition.among(WEEKDAY, ["Sat"]),
            ["weekday(day) = Sat", "weekday(day) ≠ Sat"],
        ),
    ],
)
def test_a_branch_names_only_what_can_arrive(upper, lower, labels):
    assert lower_labels(upper, lower) == labels


def test_blanks_that_an_added_rule_takes_never_arrive():
    splits = Condition.among("home", ["own"]), Condition("age", up_to=20)
    assert lower_labels(*splits) == ["age ≤ 20", "age > 20 or missing"]
    assert lower_labels(*splits, added=[BLANK_AGE]) == ["age ≤ 20", "age > 20"]


def test_a_branch_that_no_row_can_take_keeps_its_test():
    assert lower_labels(Condition("age", up_to=20), Condition("age", up_to=40))[1].startswith(
        "age > 40"
    )


@pytest.mark.parametrize("target", ["tree", "dot", "html"])
def test_each_drawing_shows_the_bounds_from_above(target):
    rows = [{"x": x, "y": "ABC"[x // 30]} for x in range(90)] * 3
    drawn = rulegen.learn(rows).emit(target).partition('id="rules"')[0]
    assert re.search(r"\d (<|&lt;|≤) x (<|&lt;|≤) \d", drawn)


LINES_OF_WORDS = """[...(function* () {
  const texts = document.createTreeWalker(e, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\S+/g)) {
    const range = new Range();
    range.setStart(texts.currentNode, word.index);
    range.setEnd(texts.currentNode, word.index + word[0].length);
    yield [word[0], new Set([...range.getClientRects()].map((box) => box.top)).size];
  }
})()]"""


@pytest.mark.parametrize(("media", "width"), [("screen", 800), ("screen", 390), ("print", 700)])
def test_names_and_dates_stay_whole(opened, media, width):
    name = "date_of_the_latest_credit_review"
    rows = [
        {name: str(date(2024, 1, 1) + timedelta(day)), "y": f"sent-to-committee-{day // 40}"}
        for day in range(200)
    ]
    page = opened(rulegen.learn(rows, algorithm="cart"))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    lines = [pair for card in each(page, ".card", LINES_OF_WORDS) for pair in card]
    assert [name, 1] in lines and [word for word, count in lines if count > 1] == []
    assert not any(each(page, ".card", "e.scrollWidth > e.clientWidth + 10"))
