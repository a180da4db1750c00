"""A typed table: each column as small integer codes into its sorted values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import RulegenError, note, quoted
from rulegen.formats.raw import Array
from rulegen.model.columns.column import BLANKS, BOOLEAN_WORDS, Column, show
from rulegen.model.columns.terms import EPOCH_HOURS, EPOCHS
from rulegen.model.outcomes.base import Outcome
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.constraints import Constraints
from rulegen.table.cells import DistinctCells
from rulegen.table.dates import days
from rulegen.table.ranks import ranked
from rulegen.table.response import Response

ZONE = r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$"
MOST_REPEATED = 1_000_000
# In a long column of few values, comparing with each is faster than looking up each row's.
FEW_CODES, MANY_ROWS = 12, 20_000
LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True, eq=False)
class Feature:
    column: Column
    values: Array  # distinct and sorted
    codes: Array  # a position in `values` for each row, or len(values) where it is missing
    hours: "Feature | None" = None  # of dates, where they were asked for and could be read

    @cached_property
    def _position(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values.tolist())}

    def cells(self) -> list[Any]:
        """Return each row's value, or None."""
        values = [*self.values.tolist(), None]
        return [values[code] for code in self.codes.tolist()]

    def passes(self, test: Condition, rows: Array | None = None) -> Array:
        """Return whether each row, or each of these row numbers, passes the condition."""
        codes = self.codes if rows is None else self.codes.take(rows)
        size = len(self.values)
        if test.bounded:
            low = 0 if test.above is None else self.values.searchsorted(test.above, "right")
            high = size if test.up_to is None else self.values.searchsorted(test.up_to, "right")
            inside: Array = codes < int(high)
            if low:
                inside &= codes >= int(low)
            return inside | (codes == size) if test.missing else inside
        verdict = np.full(size + 1, not test.only)
        verdict[[self._position[v] for v in test.values if v in self._position]] = test.only
        verdict[size] = test.missing
        if size > FEW_CODES or len(codes) < MANY_ROWS:
            return verdict.take(codes)
        passed = np.zeros(len(codes), dtype=bool)
        for code in np.flatnonzero(verdict).tolist():
            passed |= codes == code
        return passed

    def take(self, rows: Array | slice) -> "Feature":
        """Return some rows, without the values that they do not have."""
        codes = self.codes[rows]
        seen = np.bincount(codes, minlength=len(self.values) + 1) > 0
        seen[-1] = True
        renumbered = (np.cumsum(seen) - 1).astype(codes.dtype)
        hours = self.hours and self.hours.take(rows)
        return Feature(self.column, self.values[seen[:-1]], renumbered[codes], hours)


class NamedColumns(NamedTuple):
    """The columns that the user asked for by name."""

    columns: frozenset[str] = frozenset()
    categories: frozenset[str] = frozenset()  # of those, by `nominal`
    group: str | None = None
    time: str | None = None

    @property
    def keys(self) -> dict[str, str]:
        """The group and time columns, where there are any."""
        names = {"group": self.group, "time": self.time}
        return {key: name for key, name in names.items() if name is not None}


@dataclass(frozen=True, eq=False)
class Table:
    features: list[Feature]
    response: Response
    named: NamedColumns = NamedColumns()  # noqa: RUF009
    constraints: Constraints = field(default_factory=Constraints)
    keys: Mapping[str, Array] = field(default_factory=dict)  # each row's line, group and time
    with_unlabelled: "Table | None" = None  # these rows and those with no outcome, if there are any

    def __len__(self) -> int:
        return len(self.response)

    @cached_property
    def feature(self) -> dict[str, Feature]:
        return {feature.column.name: feature for feature in self.features}

    @property
    def all_rows(self) -> "Table":
        """The table that rules are counted on, which includes the rows with no outcome."""
        return self if self.with_unlabelled is None else self.with_unlabelled

    def labelled(self) -> "Table":
        """Return the rows that can be learned from. The others remain in its `all_rows`."""
        if self.response.unlabelled is None:
            return self
        return replace(self.take(self.response.labelled_rows), with_unlabelled=self)

    def changed(self, change: Callable[["Table"], "Table"]) -> "Table":
        """Make the same change to the columns or the outcome here and in `all_rows`."""
        if self.with_unlabelled is None:
            return change(self)
        return replace(change(self), with_unlabelled=change(self.with_unlabelled))

    def take(self, rows: Array) -> "Table":
        """Return these rows alone, so that they are also its `all_rows`."""
        features = [feature.take(rows) for feature in self.features]
        keys = {name: key[rows] for name, key in self.keys.items()}
        return Table(features, self.response.take(rows), self.named, self.constraints, keys)

    def with_outcome(self, outcome: Outcome) -> "Table":
        return self.changed(
            lambda table: replace(table, response=replace(table.response, outcome=outcome))
        )

    def row_hashes(self) -> Array:
        """Return a hash of each row's content."""
        key: Array = self.response.labels.astype(np.uint64) << np.uint64(40)
        parts = [self.feature[name].codes for name in sorted(self.feature)]
        # By rank, so that the scale of the weights has no say, nor have equal ones.
        varying = (part for part in self.response.amounts if part is not None and np.ptp(part))
        parts += [np.unique(part, return_inverse=True)[1] for part in varying]
        for part in parts:  # a multiplicative hash, by the golden ratio
            key = (key ^ part.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
        return key

    def shuffled_rows(self) -> Array:
        """Return a random-looking order that depends on the rows' content, not on their order."""
        return np.random.default_rng(0).permutation(np.argsort(self.row_hashes()))

    def drawn(self, sizes: Array, rows: int) -> Array:
        """Draw so many rows by systematic sampling, each about as often as its size says."""
        order = self.shuffled_rows()
        ends = np.cumsum(sizes[order])
        places: Array = ends.searchsorted((np.arange(rows) + 0.5) * (ends[-1] / rows))
        return order.take(places)

    def repeated(self) -> "Table":
        """Return the table with each row as often as its count says."""
        counts, rows = self.response.amounts.count, self.response.rows
        if counts is None:
            return self
        if rows <= max(MOST_REPEATED, len(self)):
            table = self.take(np.repeat(np.arange(len(self)), counts.astype(np.intp)))
        else:
            note(f"Choosing on a sample of {MOST_REPEATED:,} rows. The figures count all {rows:,}.")
            table = self.take(self.drawn(counts, MOST_REPEATED))
        once = table.response.amounts._replace(count=None)
        response = replace(table.response, amounts=once)
        return replace(table, response=response, with_unlabelled=self.with_unlabelled)

    def stratified_rows(self) -> Array:
        """Shuffle the rows within each class, so that every nth row is a fair sample."""
        order = self.shuffled_rows()
        return order.take(np.argsort(self.response.labels[order], kind="stable"))

    def fold_rows(self, count: int) -> list[Array]:
        """Return the held-out rows of each fold, with every class spread evenly."""
        order = self.stratified_rows()
        return [np.sort(order[k::count]) for k in range(count)]

    def folds(self, count: int) -> Iterator[tuple["Table", "Table"]]:
        """Yield the training part and the held-out part of each fold."""
        for rows in self.fold_rows(count):
            yield self.take(np.delete(np.arange(len(self)), rows)), self.take(rows)


def feature_of(column: Column, cells: Sequence[Any]) -> Feature:
    """Encode values that have been read already."""
    values = sorted(set(cells) - {None})
    code = {value: j for j, value in enumerate([*values, None])}
    codes = np.array([code[cell] for cell in cells], dtype=np.min_scalar_type(len(values)))
    dtype = float if column.kind == "numeric" else object
    return Feature(column, np.array(values, dtype=dtype), codes)


def of_numbers(column: Column, numbers: Array, index: Array | slice = slice(None)) -> Feature:
    """Encode numbers, of which NaN is missing. `index` gives each row's place among them."""
    # Infinity falls on the same side of every threshold as the largest double.
    if np.isinf(numbers).any():
        numbers = numbers.clip(-LARGEST, LARGEST)
    values, positions = ranked(numbers)
    return Feature(column, values, positions[index])


def of_hours(column: Column, hours: Array, index: Array) -> Feature:
    """Encode dates that are given as whole hours since 1970."""
    feature = of_numbers(column, hours // 24, index)
    days = feature.values.astype(np.int64).astype("datetime64[D]").astype(str).astype(object)
    return replace(feature, values=days, hours=of_numbers(column, hours % 24, index))


def encode(cells: DistinctCells, column: Column) -> Feature:
    """Read every cell as `column.read` does."""
    if column.kind == "numeric":
        numbers = _numbers(cells, column)
        has_nan = np.isnan(numbers).any() and _holds_nan(cells)
        return of_numbers(
            column.with_spelling(guards=("nan",) if has_nan else ()), numbers, cells.index
        )
    if column.spelling.epoch:
        return of_hours(column, _epoch_hours(cells, column), cells.index)
    if column.kind == "nominal" and cells.is_text:
        return _categories(cells, column)
    distinct = feature_of(column, _read_each(cells, column))
    if column.kind == "date" and cells.is_text and (zoned := cells.matches(ZONE)).any():
        column = column.with_spelling(unclean=(pc.min(cells.texts.filter(zoned)).as_py(),))
    return Feature(column, distinct.values, distinct.codes.take(cells.index))


def _categories(cells: DistinctCells, column: Column) -> Feature:
    """Encode nominal text. Printable ASCII without padding is its own value, so it is not read."""
    texts, spelling = cells.distinct.to_pylist(), column.spelling
    markers = {*BLANKS, *spelling.missing}

    def needs_reading(text: str) -> bool:
        return (
            text in markers or not (text.isascii() and text.isprintable()) or text != text.strip()
        )

    others = [text for text in texts if text is not None and needs_reading(text)]
    read = {text: column.read(text) for text in others}
    distinct = feature_of(column, [read.get(text, text) for text in texts])

    odd = {t.strip(" ") for t in others if spelling.tidy(t) != t.strip(" ")}
    # Loaders turn a file's empty cell into NULL.
    blank = any(t.strip(" ") in BLANKS and (t or cells.raw.typed) for t in others)
    needs = {"blank": blank, "padding": any(t != t.strip(" ") for t in others)}
    guards = tuple(guard for guard in needs if needs[guard])
    unclean = tuple(sorted(odd | _merged_as_booleans(distinct.values)))
    column = column.with_spelling(unclean=unclean, guards=guards)
    return Feature(column, distinct.values, distinct.codes.take(cells.index))


def _epoch_hours(cells: DistinctCells, column: Column) -> Array:
    numbers = _numbers(cells, replace(column, kind="numeric"))
    hours: Array = np.floor(EPOCHS[column.spelling.epoch].hours(numbers.clip(-1e300, 1e300)))
    if (outside := (hours < EPOCH_HOURS.start) | (hours >= EPOCH_HOURS.stop)).any():
        cell = int(outside.argmax())
        text = show(float(numbers[cell]))
        cells.refuse(cell, f"{text} in {quoted(cells.name)} is no date from 1901 to 2099")
    return hours


def _holds_nan(cells: DistinctCells) -> bool:
    if cells.is_text:
        return bool(pc.any(pc.equal(pc.ascii_upper(cells.trimmed), "NAN")).as_py())
    return bool(pc.any(pc.is_nan(cells.distinct)).as_py())


def _merged_as_booleans(values: Array) -> set[str]:
    """Return values such as Yes and yes, which become one if a loader reads them as booleans."""
    if not all(value.lower() in BOOLEAN_WORDS for value in values):
        return set()
    meanings = [BOOLEAN_WORDS[value.lower()] for value in values]
    return {value for value, meaning in zip(values, meanings) if meanings.count(meaning) > 1}


def _numbers(cells: DistinctCells, column: Column) -> Array:
    numbers, spelling = np.full(len(cells.distinct), np.nan), column.spelling
    try:
        if cells.is_text and spelling.is_plain:
            bare = cells.bare_numbers
            numbers[cells.present] = cells.texts.cast(pa.float64()) if bare is None else bare
        elif pa.types.is_integer(cells.distinct.type) or cells.distinct.type == pa.float64():
            numbers[:] = cells.distinct.cast(pa.float64(), safe=False).to_numpy(
                zero_copy_only=False
            )
        else:
            numbers[:] = _read_each(cells, column)
    except pa.ArrowInvalid:
        numbers[:] = _read_each(cells, column)
    numbers[np.isin(numbers, spelling.missing_numbers)] = np.nan
    return numbers


def _read_each(cells: DistinctCells, column: Column) -> list[Any]:
    distinct, index = cells.distinct, list(range(len(cells.distinct)))
    if column.kind == "date" and cells.is_text:
        encoded = days(cells.trimmed)
        distinct, index = encoded.dictionary, encoded.indices.to_pylist()
    values = []
    for j, cell in enumerate(distinct.to_pylist()):
        try:
            values.append(column.read(cell))
        except RulegenError as error:
            cells.refuse(index.index(j), str(error))
    return [values[j] for j in index]
