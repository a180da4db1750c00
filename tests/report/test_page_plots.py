"""What the pages draw, against a count of the rows that each rule answers."""

import json
import statistics
from collections import Counter, defaultdict
from itertools import accumulate
from pathlib import Path

import pytest
from helpers import WEATHER, cli, read_rows, refused, save
from pages import column, each, overflows, share
from tables import customers, customers_file

import rulegen

pytestmark = pytest.mark.xdist_group("browser")


def outcomes(model, data, target="churn"):
    """For each rule's id, the outcomes of its rows."""
    found = defaultdict(list)
    for rule, row in zip(model.explain(data), read_rows(data)):
        found[rule.id].append(row[target])
    return found


def rate(labels):
    return labels.count("left") / len(labels)


def drawn(page, part, side="left"):
    """Where it stands on the screen in each rule's plot, from 0 to 1."""
    at = f"e.getBoundingClientRect().{side}"
    if part != "band":
        at += " + e.getBoundingClientRect().width / 2"
    scale = "e.parentElement.getBoundingClientRect()"
    where = f"[e.closest('tr').id, ({at} - {scale}.left) / {scale}.width]"
    return dict(each(page, f".range .{part}", where))


def test_rates_and_the_gains_curve(opened):
    data, unseen = customers_file(noise=0.15), customers_file("new.csv", seed=1, noise=0.15)
    model = rulegen.learn(data, positive="left")
    page, samples = opened(model, holdout=unseen), [outcomes(model, d) for d in (data, unseen)]
    end = share(each(page, "thead .plot span")[1])
    ranked = sorted(samples[0], key=lambda rule: -rate(samples[0][rule]))
    for sample, part, line in zip(
        samples, ("dot", "later"), each(page, "polyline", "e.getAttribute('points')")
    ):
        assert drawn(page, part) == pytest.approx(
            {k: rate(v) / end for k, v in sample.items()}, abs=0.01
        )
        rows = accumulate(len(sample[rule]) / 6 for rule in ranked)
        cases = list(accumulate(sample[rule].count("left") for rule in ranked))
        expected = [n for x, y in zip(rows, cases) for n in (x, 100 - 100 * y / cases[-1])]
        assert [float(n) for n in line.replace(",", " ").split()] == pytest.approx(
            [0, 100, *expected], abs=0.01
        )
    for rule, interval in zip(ranked, column(page, "95% interval")):
        ends = [drawn(page, "band", side)[rule] * end for side in ("left", "right")]
        assert ends == pytest.approx([share(text) for text in interval.split("–")], abs=0.011)

    flags = list(zip(model.predict(data), (row["churn"] for row in read_rows(data))))
    flagged, cases = (sum(pair[j] == "left" for pair in flags) for j in (0, 1))
    [point] = each(page, "#cutoff", "[e.style.left, e.style.bottom]")
    expected = [flagged / 600, flags.count(("left", "left")) / cases]
    assert list(map(share, point)) == pytest.approx(expected, abs=0.001)
    riskiest = [rate(samples[0][rule]) for rule in ranked for _ in samples[0][rule]][:60]
    assert share(each(page, "#top tbody .number")[2]) == pytest.approx(
        sum(riskiest) / cases, abs=0.001
    )


def test_each_node_has_its_rows_and_class_shares(opened):
    data = customers_file()
    model = rulegen.learn(data)
    own = outcomes(model, data)
    nodes = each(
        opened(model),
        ".node",
        """[[...e.querySelectorAll(".leaf")].map((leaf) => leaf.id.slice(5)),
            e.querySelector(".facts span").textContent,
            [...e.querySelector(".bar").children].map((part) => part.style.width)]""",
    )
    assert len(nodes) > len(model.rules)
    for rules, rows, widths in nodes:
        labels = Counter(label for rule in rules for label in own[rule])
        assert rows == f"{labels.total()} rows"
        shares = [labels[label] / labels.total() for label in sorted(labels)]
        assert list(map(share, widths)) == pytest.approx(shares, abs=0.001)


def test_each_rule_of_a_list_takes_its_rows_from_what_is_left(opened):
    data = customers_file()
    model = rulegen.learn(data, simplify=True)
    own = outcomes(model, data)
    blocks = each(opened(model), ".block", "[e.style.left, e.style.width]")
    widths = [len(own[record["id"]]) / 600 for record in model.records()]
    expected = [n for pair in zip(accumulate([0, *widths]), widths) for n in pair]
    assert [share(text) for block in blocks for text in block] == pytest.approx(expected, abs=0.001)


def test_a_quantity_has_each_mean_with_its_spread(opened):
    data = save("q.csv", [["x", "y"], *([x % 4, 100 * (x % 4) + x % 7 * 9] for x in range(280))])
    model = rulegen.learn(data, outcome="quantity")
    values = {k: list(map(float, v)) for k, v in outcomes(model, data, "y").items()}
    page = opened(model)
    sides = {
        side: {k: statistics.fmean(v) + sign * statistics.pstdev(v) for k, v in values.items()}
        for side, sign in (("left", -1), ("right", 1))
    }
    start, end = min(sides["left"].values()), max(sides["right"].values())
    for side, ends in sides.items():
        expected = {rule: (value - start) / (end - start) for rule, value in ends.items()}
        assert drawn(page, "band", side) == pytest.approx(expected, abs=0.01)


def test_the_page_of_a_change(opened):
    data = customers_file()
    old = rulegen.learn(data)
    new = old.edit(data, add=["calls > 4 -> left"])
    old.save("old.json")
    new.save("new.json")
    done = cli("diff", "old.json", "new.json", Path(data).resolve(), "-o", "c.html", status=1)
    assert not done.out
    page, actual = opened("c.html"), [row["churn"] for row in read_rows(data)]
    answers = [model.predict(data) for model in (old, new)]
    changed = sum(was != now for was, now in zip(*answers))
    assert f"for {changed} of the 600 rows of customers.csv" in page.inner_text("#status")
    assert sum(map(int, each(page, "#regions td.number"))) == changed
    right = [sum(a == b for a, b in zip(own, actual)) / 600 for own in answers]
    assert each(page, ".scores strong") == [f"{own:.1%}" for own in right]
    assert new.rules[0].id in page.inner_text("tr.added")
    assert all(model.fingerprint in page.inner_text("footer") for model in (old, new))
    assert not overflows(page, 390)
    assert "Nothing changes" in old.diff(old).html()


def test_the_page_of_a_review(opened):
    model = rulegen.learn(customers_file(), positive="left")
    model.save("rules.json")
    rows = customers(seed=1)
    for row in rows[1:]:
        row[0] = "gold" if row[0] == "max" else row[0]
        row[-1] = "stayed" if row[2] == "" else row[-1]
    later = save("later.csv", rows)
    done = cli(
        "evaluate", "rules.json", later, "-o", "h.html", "--json", "--fail-on-drift", status=1
    )
    report, page, own = json.loads(done.out), opened("h.html"), outcomes(model, later)
    assert column(page, "Rows now") == [str(len(own[rule.id])) for rule in model.rules]
    assert column(page, "Rate now") == [f"{rate(own[rule.id]):.1%}" for rule in model.rules]
    marked = set(each(page, "tbody .mark", "e.closest('tr').id"))
    assert marked == {rule["id"] for rule in report["rules"] if rule["drift"]} != set()
    assert each(page, "#causes td") == ["plan", "gold", str(sum(r[0] == "gold" for r in rows))]
    assert page.inner_text("#status") == "A required check failed."
    assert not overflows(page, 390)


KINDS = [
    {"target": "churn", "simplify": True, "cost": ["left=3"]},
    {"target": "churn", "positive": "left", "weight": "size", "on_unknown": "refer"},
    {"target": "charges", "outcome": "quantity"},
    {"target": "calls", "exposure": "size"},
    {"target": "churn", "only": ["plan"], "min_leaf": 200},
]


@pytest.mark.parametrize("given", KINDS, ids=lambda given: list(given)[-1])
def test_every_kind_of_rules_has_every_page(opened, given):
    rows = [[*row, j % 3 + 1 if j else "size"] for j, row in enumerate(customers(300))]
    data = save("sized.csv", rows)
    model = rulegen.learn(data, **given)
    other = model.edit(add=[f"plan = pro -> {model.rules[0].then}"])
    unlabelled = [{k: v for k, v in r.items() if k != model.target} for r in read_rows(data)]
    pages = [model.emit("html", holdout=data), other.emit("html"), model.diff(other, data).html()]
    pages += [own.evaluate(on).html() for own in (model, other) for on in (data, unlabelled)]
    for text in pages:
        page = opened(save("any.html", text))
        assert model.target in page.inner_text("h1")
        assert not {"None", "nan", "nan%"} & set(page.inner_text("main").split())


def test_reports_go_to_files_by_their_extensions():
    cli("evaluate", WEATHER, "-o", "a.html", "-o", "a.json", "-o", "a.txt")
    assert "were split into 5 parts" in Path("a.html").read_text(encoding="utf-8")
    assert json.loads(Path("a.json").read_bytes())["folds"] == 5
    assert Path("a.txt").read_text(encoding="utf-8") == cli("evaluate", WEATHER).out
    cli("compile", WEATHER, "-o", "r.json")
    assert ".pdf" in refused("evaluate", "r.json", WEATHER, "-o", "a.pdf")
    assert "overwrite" in refused("evaluate", "r.json", WEATHER, "-o", "r.json")
    assert ".html, .txt" in refused("diff", "r.json", "r.json", "-o", "b.csv")


def test_a_new_class_is_named_and_changes_no_rate():
    data = customers_file(rows=3000)
    model, rows = rulegen.learn(data, positive="left"), read_rows(data)
    for row in rows[::2]:
        row["churn"] = row["churn"].replace("stayed", "moved")
    evaluation = model.evaluate(save("later.csv", [list(rows[0]), *(r.values() for r in rows)]))
    assert not evaluation.figures["drift"]
    assert "never met: moved" in evaluation.html()


def test_a_change_is_scored_like_for_like(opened):
    data = customers_file()
    plain, ranked = rulegen.learn(data), rulegen.learn(data, positive="left")
    page = opened(save("c.html", plain.diff(ranked, data).html()))
    accuracies = [own.evaluate(data).figures["accuracy"] for own in (plain, ranked)]
    assert each(page, ".scores strong") == [f"{own:.1%}" for own in accuracies]
    assert 'class="tile"' not in plain.diff(rulegen.learn(data, "plan"), data).html()


def test_what_an_edit_left_unknown_is_not_shown_as_nothing(opened):
    page = opened(rulegen.learn(customers_file(), positive="left").edit(add=["calls < 1 -> left"]))
    assert set(column(page, "Running % of rows")) == {"–"}
    page.get_by_role("button", name="Rule", exact=True).click()
    assert set(column(page, "Running % of cases")) == {"–"}
    assert "0.9999" not in page.inner_text("#case")
