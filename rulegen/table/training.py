"""Turn raw cells into the table that a learner sees, and infer the outcome from the target."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rulegen.errors import RulegenError, note, quoted, warn
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.model import limits
from rulegen.model.columns.column import BLANKS, Column, Kind, Label, Spelling
from rulegen.model.language.words import amount
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import quantity_of
from rulegen.model.outcomes.rate import Rate
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table import codes, hints, kinds
from rulegen.table.amounts import checked_amounts, number_feature, numbers_of
from rulegen.table.cells import DistinctCells
from rulegen.table.codes import FEW_VALUES
from rulegen.table.constraints import checked_constraints
from rulegen.table.derivation import Deriver
from rulegen.table.features import Feature, Table, encode
from rulegen.table.names import names_a_code, names_a_measure
from rulegen.table.numbers import Numbers
from rulegen.table.outcomes import blanks_of, require_values, response_of, with_sizes
from rulegen.table.partition import row_keys
from rulegen.table.plain import plain_numbers
from rulegen.table.reading import check_markers, features, scan_column
from rulegen.table.selection import ColumnSelection, choose
from rulegen.table.sums import Span

ROWS_PER_CLASS = 5  # a target of many whole numbers needs this many rows for each to be classes


def training_table(
    raw: RawTable, columns: ColumnOptions, reading: ReadOptions, options: LearnOptions
) -> Table:
    """Select and read the columns, leaving out rows that have no weight.

    The rows that have no target are only in the result's `all_rows`.
    """
    if not len(raw):
        raise RulegenError(f"{raw.name} has no rows. Give it some to learn from.")
    hints.header_hint(raw)
    chosen = _with_row_weights(choose(columns, options, raw.names, raw.name), raw)
    declared_orders = {
        name: order
        for name, order in raw.orders.items()
        if name in chosen.features
        and raw.cells[name].type != "bool"
        and chosen.kinds.get(name) != "numeric"
    }
    chosen = replace(chosen, orders=declared_orders | chosen.orders)
    raw = hints.without_units_row(raw, chosen.target)
    check_markers(raw, chosen)
    target = target_feature(raw, chosen, reading, options)
    require_values(raw, target)
    if not (reading.rows or reading.no_header):  # which say where the data starts
        hints.refuse_extra_headers(raw, [chosen.target, *chosen.features])
    raw, target, amounts = with_sizes(raw, target, chosen.roles, reading)
    require_values(raw, target)
    hints.value_hints(target, raw)
    inputs = features(raw, chosen, reading)
    unlabelled = blanks_of(target)
    counts = amounts.count
    if counts is not None and unlabelled is not None:
        counts = counts[~unlabelled]
    rows = int(
        np.count_nonzero(target.codes < len(target.values)) if counts is None else counts.sum()
    )

    def labelled(feature: Feature) -> Feature:
        return feature if unlabelled is None else feature.take(~unlabelled)

    def behaves_as_codes() -> bool:
        return codes.behaves_as_codes(labelled(target), list(map(labelled, inputs)), counts)

    outcome = outcome_of(target, rows, chosen, columns, options, behaves_as_codes)
    response = response_of(raw, outcome, target, amounts)
    labelled_raw = raw if unlabelled is None else raw.keep(~unlabelled)
    if not outcome.classes:
        measured = response if unlabelled is None else response.labelled
        note_outliers(outcome, measured.span, *measured.tails)
    if options.algorithm == "auto":
        inputs = _with_codes(Table(inputs, response).labelled(), raw, chosen, reading)
    for feature in inputs:
        hints.value_hints(feature, raw)
        if (name := feature.column.name) == chosen.value:
            checked_amounts(labelled_raw, "amount", name, numbers_of(labelled(feature)))
    derive = Deriver({feature.column.name: feature for feature in inputs})
    inputs += map(derive, chosen.derived(feature.column for feature in inputs))
    values = ((feature.column, feature.values) for feature in inputs)
    constraints = checked_constraints(chosen.constraints, chosen.by_wildcard, outcome, values)
    keys = row_keys(labelled_raw, chosen, reading)
    if unlabelled is None:
        return Table(inputs, response, chosen.named, constraints, keys)
    all_keys = row_keys(raw, chosen, reading, allow_blanks=True)
    table = Table(inputs, response, chosen.named, constraints, all_keys)
    return replace(table.labelled(), keys=keys)


def _with_codes(
    table: Table, raw: RawTable, chosen: ColumnSelection, reading: ReadOptions
) -> list[Feature]:
    """Return the features, with the numbers that only name things read again as categories."""
    undeclared = (f for f in table.features if f.column.name not in raw.declared)
    whole_numbers = codes.whole_numbers_in(undeclared, table.response.amounts.count)
    by_name = dict(table.all_rows.feature)
    for name in codes.find_codes(whole_numbers, chosen, lambda _: table):
        alone = replace(codes.as_nominal(chosen, [name]), features=[name])
        # Cells such as NA were missing among the numbers, and must not become codes.
        numbers = by_name[name]
        blanks = raw.cells[name].filter(numbers.codes == len(numbers.values)).unique().to_pylist()
        markers = {cell.strip() for cell in blanks if isinstance(cell, str)} - set(BLANKS)
        missing = {**chosen.missing, name: (*chosen.markers(name), *markers)}
        [nominal] = features(raw, replace(alone, missing=missing), reading)
        guards = (*numbers.column.spelling.guards, "number")
        by_name[name] = replace(nominal, column=nominal.column.with_spelling(guards=guards))
        if padded := next((text for text in by_name[name].values if "." in text), None):
            warn(
                f"{quoted(name)} has codes such as {quoted(padded)}, which match only that exact"
                " text. If new data will have no decimals, remove them here too."
            )
    return list(by_name.values())


def _with_row_weights(chosen: ColumnSelection, raw: RawTable) -> ColumnSelection:
    """Add the row weights that the file's format carries, as ARFF can."""
    for role in raw.roles:
        if role in chosen.roles or (role == "weight" and "exposure" in chosen.roles):
            raise RulegenError(
                f"{raw.name} has row weights of its own. Leave out {option_name(role)} and"
                f" {option_name('exposure')}.",
                role,
            )
        note(f"{raw.name}: its row weights are read as each row's {role}.")
    return replace(chosen, roles=chosen.roles | raw.roles)


def target_feature(
    raw: RawTable, chosen: ColumnSelection, reading: ReadOptions, options: LearnOptions
) -> Feature:
    """Read the target as numbers if it is or may be a quantity, and otherwise as labels."""
    name, markers = chosen.target, chosen.markers(chosen.target)
    stated = stated_outcome(chosen, options)
    undecided = stated is None and raw.declared.get(name) != "nominal"
    plain = plain_numbers(raw, name, markers) if undecided else None
    if plain and len(plain.feature.values) > FEW_VALUES:
        return plain.feature
    if stated != "quantity":
        cells, numbers = scan_column(raw, name, markers)
        if not (undecided and _many_numbers(cells, numbers)):
            return _labels_of(cells, numbers, chosen.kinds.get(name))
    return number_feature(raw, name, markers, reading)


def _many_numbers(cells: DistinctCells, numbers: Numbers | None) -> bool:
    """Whether the column holds too many distinct numbers to be taken for classes unasked."""
    if numbers is None:
        return len(cells.distinct) > FEW_VALUES and cells.distinct.type != "date32"
    if cells.raw.typed or numbers.fits.sum() <= FEW_VALUES or cells.share(numbers.fits) <= 0.9:
        return False
    return not (cells.have_leading_zeros() | cells.matches(r"^\d{17,}$")).any()  # those are codes


def stated_outcome(chosen: ColumnSelection, options: LearnOptions) -> str | None:
    """Return "classes" or "quantity" if some option implies it, and refuse a mix of both."""
    imply_classes = {
        option_name("positive"): options.positive is not None,
        option_name("cost"): options.cost,
        option_name("nominal") + " on the target": chosen.kinds.get(chosen.target) == "nominal",
        option_name("outcome", "classes"): options.outcome == "classes",
    }
    imply_quantity = {
        option_name("exposure"): options.exposure,
        option_name("outcome", "quantity"): options.outcome == "quantity",
    }
    classes = next(filter(imply_classes.get, imply_classes), None)
    quantity = next(filter(imply_quantity.get, imply_quantity), None)
    if classes and quantity:
        raise RulegenError(
            f"{classes} is for classes, and {quantity} for a quantity. Leave one out."
        )
    return "classes" if classes else "quantity" if quantity else None


def label_feature(raw: RawTable, name: str, markers: Sequence[str], wanted: Kind | None) -> Feature:
    """Read class labels: as plain numbers, as booleans, or else as text just as written."""
    return _labels_of(*scan_column(raw, name, markers), wanted)


def _labels_of(cells: DistinctCells, numbers: Numbers | None, wanted: Kind | None) -> Feature:
    raw, name, markers = cells.raw, cells.name, cells.markers
    # Spellings of one class never come to this many, and reading millions takes gigabytes.
    if len(cells.distinct) > 100 * limits.CLASSES:
        raise _too_many(f"The target {quoted(name)}", len(cells.distinct))
    kind: Kind = "nominal"
    if numbers is None:
        kind = kinds.infer(cells, None, wanted, None, None).kind
    elif wanted == "numeric" or not (wanted or raw.typed):
        if wanted or (numbers.plain and not cells.have_leading_zeros().any()):
            kind = "numeric"
        elif cells.all_match(kinds.TRUE_OR_FALSE):
            kind = "boolean"
    spelling = Spelling(tuple(markers), keeps_returns=raw.typed)  # labels come back as given
    feature = encode(cells, Column(name, "nominal" if kind == "date" else kind, spelling))
    if kind == "numeric" and np.abs(feature.values).max(initial=0) >= 2**53:
        return encode(cells, Column(name, "nominal", spelling))  # doubles would merge them
    return feature


def outcome_of(
    target: Feature,
    rows: int,
    chosen: ColumnSelection,
    columns: ColumnOptions,
    options: LearnOptions,
    behaves_as_codes: Callable[[], bool],
) -> Outcome:
    """Decide between classes, a rate and a quantity, by the options or the target's values.

    `behaves_as_codes` looks at the rows. It is called only where all else leaves a doubt.
    """
    name, values, numeric = chosen.target, target.values, target.column.kind == "numeric"
    subject = f"The target {quoted(name)}" + (
        " (the last column)" if columns.target is None else ""
    )
    whole = numeric and not (values % 1).any()
    stated, size = stated_outcome(chosen, options), len(values)
    if stated is None and numeric:
        values_seen = f"over {limits.CLASSES:,}" if size > limits.CLASSES else size
        summary = f"{subject} has {values_seen} values in {rows:,} rows"
        may_be_codes = whole and size <= limits.CLASSES and rows >= ROWS_PER_CLASS * size
        if size > FEW_VALUES and not (may_be_codes and _are_codes(name, behaves_as_codes)):
            note(
                f"{summary}, so it is learned as a quantity. For classes, add"
                f" {option_name('outcome', 'classes')}."
            )
            stated = "quantity"
        elif size > (5 if whole else 2):
            note(
                f"{summary}, and is learned as classes. For an amount, add"
                f" {option_name('outcome', 'quantity')}."
            )
    if stated == "quantity":
        return quantity_of(name, same_digits=bool(chosen.constraints.directions), **chosen.roles)
    labels = tuple(map(int, values) if whole else values.tolist())
    _check_classes(subject, labels, rows)
    classes = Classes(name, labels, **chosen.roles)  # type: ignore[arg-type]
    if options.positive is not None:
        classes = Rate.of(classes, options.positive, options.cutoff)
    return classes.with_costs(options.cost)


def _are_codes(name: str, behaves_as_codes: Callable[[], bool]) -> bool:
    return names_a_code(name) or (not names_a_measure(name) and behaves_as_codes())


def note_outliers(
    outcome: Outcome, span: Span, lowest: Sequence[float], highest: Sequence[float]
) -> None:
    for outlier, clipped in ((lowest[0], span.low), (highest[0], span.high)):
        if outlier != clipped:
            note(
                f"{quoted(outcome.target)} has the value {amount(outlier)}, far beyond the others."
                f" It counts as {amount(clipped)} when splits are chosen. The reported figures use"
                " its true value."
            )


def _advice() -> str:
    return f"Name another {option_name('target')}, or group its values first."


def _too_many(subject: str, classes: int) -> RulegenError:
    return RulegenError(
        f"{subject} has {classes:,} classes, over the limit of {limits.CLASSES:,}, like a "
        f"measurement or an ID. {_advice()}"
    )


def _check_classes(subject: str, classes: Sequence[Label], rows: int) -> None:
    if len(classes) > limits.CLASSES:
        raise _too_many(subject, len(classes))
    if len(classes) > max(kinds.FEW, rows / 2):
        what = "an ID" if isinstance(classes[0], str) else "a measurement or an ID"
        warn(f"{subject} has {len(classes):,} values in {rows:,} rows, like {what}. {_advice()}")
    elif len(classes) == 1:
        warn(f"{subject} is {quoted(classes[0])} in every row, so there is nothing to learn.")
