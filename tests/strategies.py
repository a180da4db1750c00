"""Whole tables, and rows that they never had."""

import math
import random
from dataclasses import dataclass
from datetime import date, timedelta

import pyarrow as pa
from hypothesis import strategies as st

import rulegen
from rulegen.model.columns import clean

NAMES = [
    *("age", "Age2", "net pay", "net-pay", "class", "order", "select", "user", "row", "float"),
    *("date", "isnan", "l", "2nd", 'say "hi"', "it's", "a\\b.c", "back`tick", "[x]", "城市", "µ"),
    *("μ_", "50%", "a\nb", "--", "/*", "é?", "R1", "_", "</script>", "{{ x }}", ":name", "rowid"),
]
TEXTS = [
    *("a", "A", "b", "á", "á", "NA", "None", "nan", "1", "1.0", "01", "it's", 'q"', "x,y", "a\\"),
    *(
        "\\n",
        "a\nb",
        "a\rb",
        "${x}",
        "100%",
        "%s",
        "是",
        "😀",
        "😎",
        "--",
        "*/",
        "=1+1",
        "Yes",
        "No",
    ),
    *("</script>", "{{ x }}", "missing", "a\u2028b", "ß", "ss"),
]
NUMBERS = st.one_of(
    st.integers(-3, 9).map(float),
    st.integers(-999, 99_999).map(lambda n: n / 100),
    st.sampled_from([0.1, 0.3, 0.1 + 0.2, 1e-7, 2.0**53, 2.0**53 + 2, 1.6e308, 1.7e308, 5e-324]),
    st.floats(allow_nan=False, allow_infinity=False),
)
VALUES = {
    "nominal": st.sampled_from(TEXTS).map(clean),
    "numeric": NUMBERS,
    "boolean": st.booleans(),
    "date": st.dates(date(1900, 1, 1), date(2100, 1, 1)),
}
TYPES = {
    "nominal": pa.string(),
    "numeric": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
}
LABELS = st.one_of(
    st.lists(VALUES["nominal"], min_size=2, max_size=4, unique=True),
    st.sampled_from([[0, 1], [-1, 7, 10], [False, True], [0.1, 2.5]]),
)
OUTCOMES = [
    *[(False, [])] * 4,
    *(
        (quantity, sizes)
        for quantity in (False, True)
        for sizes in (["weight"], ["count", "weight"])
    ),
    *((False, ["count"]), (True, []), (True, ["exposure"])),
]
OPTIONS = st.sampled_from(
    [
        *({"algorithm": name} for name in ("id3", "id3", "auto", "c45", "cart")),
        {"simplify": True},
        {"algorithm": "id3", "max_rules": 4},
        {"algorithm": "id3", "min_leaf": 3},
    ]
)


@dataclass
class Drawn:
    kinds: dict
    rows: list  # with the label under "y"
    random: object
    sizes: list  # the columns of weights, counts or exposures, each named as its option is
    quantity: bool

    def arrow(self, rows=None):
        rows = self.rows if rows is None else rows
        columns = {
            name: pa.array([r[name] for r in rows], TYPES[k]) for name, k in self.kinds.items()
        }
        others = [name for name in (*self.sizes, "y") if name in rows[0]]
        return pa.table(columns | {name: [row[name] for row in rows] for name in others})

    def options(self, given):
        """With those that say what the target and the sizes are."""
        given = given | {role: role for role in self.sizes}
        if not self.quantity:
            return given
        textbook = "cart" if "algorithm" in given and given["algorithm"] != "auto" else "auto"
        return given | {
            "outcome": "quantity",
            "algorithm": textbook,
            "min_leaf": given.get("min_leaf", 1),
        }

    def learn(self, **options):
        return rulegen.learn(self.arrow(), **self.options(options))

    def unseen(self, model, count=60):
        """Training rows, and some with blanks, new values, and values on or by thresholds."""
        others = {
            "nominal": ["new", "B", "à"],
            "numeric": [-1e9],
            "boolean": [False, True],
            "date": [],
        }
        cells = {name: [None, *others[kind]] for name, kind in self.kinds.items()}
        for test in (test for rule in model._rule_set.all_rules for test in rule.when):
            for bound in (test.above, test.up_to):
                if isinstance(bound, str):
                    cells[test.column] += [date.fromisoformat(bound) + timedelta(d) for d in (0, 1)]
                elif bound is not None:
                    cells[test.column] += [
                        bound,
                        *(math.nextafter(bound, to) for to in (-1e308, 1.79e308)),
                    ]
            cells[test.column] += test.values
        pick = self.random
        changed = [
            {name: pick.choice(cells[name]) if pick.random() < 0.4 else row[name] for name in cells}
            for row in pick.choices(self.rows, k=count)
        ]
        return [{name: row[name] for name in cells} for row in self.rows[:count]] + changed


@st.composite
def tables(draw, names=NAMES, plain=False):
    """Unless `plain`, some have weights, counts or a quantity."""
    chosen = draw(st.lists(st.sampled_from(names), min_size=1, max_size=4, unique=True))
    kinds = {
        name: draw(st.sampled_from(["nominal", "numeric", "numeric", *VALUES])) for name in chosen
    }
    pools = {
        name: (
            draw(st.lists(VALUES[kind], min_size=2, max_size=6, unique=True))
            + [None] * draw(st.booleans())
        )
        for name, kind in kinds.items()
    }
    labels, pick = draw(LABELS), random.Random(draw(st.integers(0, 10**6)))
    # Kinds of row that repeat, so that pruning keeps something; and a little noise.
    patterns = [
        {name: pick.choice(pool) for name, pool in pools.items()} | {"y": pick.choice(labels)}
        for _ in range(pick.randint(3, 25))
    ]
    rows = [
        row | ({"y": pick.choice(labels)} if pick.random() < 0.05 else {})
        for row in pick.choices(patterns, k=pick.choice([5, 40, 150]))
    ]
    quantity, sizes = (False, []) if plain else draw(st.sampled_from(OUTCOMES))
    amounts = {label: pick.choice([0, 0.1, 7, 1234.56, 1e15, 3e-9]) for label in labels}
    for row in rows:
        row |= {
            role: pick.choice([1, 2, 5] if role == "count" else [0.1, 1.0, 2.7]) for role in sizes
        }
        if quantity:
            row["y"] = float(amounts[row["y"]] + pick.choice([0, 0, 0, 0.3]))
    return Drawn(kinds, rows, pick, sizes, quantity)
