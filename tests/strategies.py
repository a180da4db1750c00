"""Whole tables, and rows that they never had."""

import math
import random
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import pyarrow as pa
from hypothesis import strategies as st

import rulegen
from rulegen.learner.alerts.sample import FEWEST_ROWS
from rulegen.model.columns.column import clean
from rulegen.model.language.words import operand, word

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
    "timestamp": pa.timestamp("us"),
    "whole": pa.int64(),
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
        {"bands": "it's high > 60%, 是 > 30%, low", "min_leaf": 1},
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
        if "bands" in given:
            given = self._for_bands(given)
        if not self.quantity:
            return given
        textbook = "cart" if "algorithm" in given and given["algorithm"] != "auto" else "auto"
        return given | {
            "outcome": "quantity",
            "algorithm": textbook,
            "min_leaf": given.get("min_leaf", 1),
        }

    def _for_bands(self, given):
        """Name the commonest class, or do without bands where the table cannot have any."""
        counts = Counter(row["y"] for row in self.rows)
        given = {"positive": counts.most_common(1)[0][0]} | given
        if self.quantity or len(counts) < 2 or counts[given["positive"]] < FEWEST_ROWS:
            return {name: given[name] for name in given if name not in ("bands", "positive")}
        return given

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
        for test in (t for r in model._rule_set.all_rules for t in r.when if t.column in cells):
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


PIECES = [
    *("urgent", "50%", "a_b", "it's", "c\\d", "[x]", "!", "é", "οδος", "ıi", "да", "是", "?", ".*"),
    *(" a ", "x and y"),
]
PHRASES = [
    *(
        "URGENT,",
        "Urgently",
        "50%",
        "500",
        "a_b",
        "aXb",
        "IT'S",
        "c\\d",
        "cd",
        "[x]",
        "x",
        "!",
        "É",
    ),
    *("e", "ΟΔΟΣ", "οδος", "ıİ", "Iİ", "ДА", "是", "why?", ".*", "a", "x and y"),
]


def moment(pick):
    """Often at the end of a month, a year or a century."""
    edge = datetime(pick.choice([1904, 1969, 2000, 2023, 2024, 2099]), pick.choice([1, 3, 12]), 1)
    return edge + timedelta(pick.randint(-3, 30), pick.choice([0, 3599, pick.randrange(86_400)]))


def lately(pick):
    return datetime(2020, 2, 20) + timedelta(pick.randrange(900), pick.randrange(86_400))


def clock(pick):
    return moment(pick).strftime(pick.choice(["%H:%M", "%H:%M:%S", "%I:%M %p"])).removeprefix("0")


# Each kind of raw column: how it is stored, and a cell of it.
RAW = {
    "timestamp": ("timestamp", moment),
    "date": ("date", lambda pick: moment(pick).date()),
    "seconds": ("whole", lambda pick: int((lately(pick) - datetime(1970, 1, 1)).total_seconds())),
    "serial": ("numeric", lambda pick: (lately(pick) - datetime(1899, 12, 30)) / timedelta(1)),
    "clock": ("nominal", clock),
    "text": ("nominal", lambda pick: " ".join(pick.choices(PHRASES, k=pick.randint(1, 3)))),
    "whole": ("whole", lambda pick: pick.choice([0, 0, 1, 2, 3, 7, -5, 100, 2**31 - 1])),
    "number": ("numeric", lambda pick: pick.choice([0.0, 0.1, 0.3, 0.7, -2.5, 1e9, 1 / 3])),
}
DAYS = ("timestamp", "date", "seconds", "serial")


def expression(pick, raw, depth=0):
    """Of numbers. `raw` has the kind of each column."""

    def column(*kinds):
        return operand(pick.choice([name for name in raw if raw[name] in kinds]))

    if depth < 2 and pick.random() < 0.6 - 0.2 * depth:
        left, right = (expression(pick, raw, depth + 1) for _ in "lr")
        right = pick.choice([right, right, right, "3", "0.1", "-2", "(1 / 3)"])
        return f"({left} {pick.choice('+-*//')} {right})"
    choices = [
        f"({column(*DAYS)} - {column(*DAYS)})",
        f"hour({column(*DAYS, 'clock')})",
        f"day({column(*DAYS)})",
    ]
    return pick.choice(choices + [column("whole", "number")] * 5 * bool(depth))


class RawTable(Drawn):
    """Timestamps, text and numbers, of which only derived values are learned from."""

    def options(self, given):
        return super().options(given) | {"derive": self.derive, "ignore": self.ignore}

    def unseen(self, model, count=60):
        rows = [raw_row(self.random, self.raw) for _ in range(count)] + self.rows[:count]
        return [{name: row[name] for name in self.raw} for row in rows]


def raw_row(pick, raw):
    return {n: None if pick.random() < 0.08 else RAW[kind][1](pick) for n, kind in raw.items()}


@st.composite
def raw_tables(draw):
    pick = random.Random(draw(st.integers(0, 10**6)))
    kinds = [*pick.sample(DAYS, 2), "clock", "text", "whole", pick.choice(["whole", "number"])]
    names = pick.sample([name for name in NAMES if name != "date"], len(kinds))
    raw = {f"{n} date" if k in ("seconds", "serial") else n: k for n, k in zip(names, kinds)}
    day, _, _, text, *_ = map(operand, raw)
    tests = ["contains", "contains", "starts with", "ends with", "equals"]
    tests += ["exactly contains", "exactly starts with", "exactly ends with"]
    choices = [
        *(f"{part}({day})" for part in ("weekday", "month")),
        *(f"{text} {pick.choice(tests)} {word(piece)}" for piece in pick.sample(PIECES, 3)),
        f"{text} is filled in",
        *dict.fromkeys(expression(pick, raw) for _ in range(5)),
    ]
    rows = [raw_row(pick, raw) | {"y": pick.choice("AB")} for _ in range(12)] * 4
    table = RawTable({name: RAW[kind][0] for name, kind in raw.items()}, rows, pick, [], False)
    table.raw, table.derive = raw, pick.sample(choices, 4)
    table.derive[0] = pick.choice(["", "own = "]) + table.derive[0]
    table.ignore = [name for name in raw if raw[name] in ("text", "clock") or pick.random() < 0.6]
    return table


def any_tables():
    return st.one_of(tables(), tables(), raw_tables())
