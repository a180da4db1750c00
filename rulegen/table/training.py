"""Raw cells to the table that a learner sees: read the target, and decide what it is."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rulegen.errors import RulegenError, note, plural, quoted
from rulegen.formats.raw import Array, Raw
from rulegen.model import limits
from rulegen.model.columns.column import Column, Kind, Label, Spelling
from rulegen.model.language.words import amount
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import quantity_of
from rulegen.model.outcomes.rate import Rate
from rulegen.model.rules.constraints import Constraints
from rulegen.model.tasks import AlertTask
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table import hints, kinds
from rulegen.table.amounts import checked, number_feature, numbers_of, read_sizes
from rulegen.table.constraints import checked_constraints
from rulegen.table.derivation import Deriver
from rulegen.table.features import Feature, Table, encode
from rulegen.table.partition import row_keys
from rulegen.table.reading import check_markers, features, look
from rulegen.table.response import Response
from rulegen.table.selection import Chosen, choose
from rulegen.table.sums import Amounts, Span

ADVICE = "Name another --target, or group its values first."
# A target with no more numbers than this, or with so many rows for each whole one, is classes.
FEW_VALUES, ROWS_A_CLASS = 20, 5


def training_table(
    raw: Raw, columns: ColumnOptions, reading: ReadOptions, options: LearnOptions
) -> Table:
    if not len(raw):
        raise RulegenError(f"{raw.name} has no rows. Give it some to learn from.")
    hints.header_hint(raw)
    chosen = _with_row_weights(choose(columns, options, raw.names, raw.name), raw)
    declared = {
        n: order
        for n, order in raw.orders.items()
        if n in chosen.features and raw.cells[n].type != "bool" and chosen.kinds.get(n) != "numeric"
    }
    chosen = replace(chosen, orders=declared | chosen.orders)
    check_markers(raw, chosen)
    target = target_feature(raw, chosen, reading, options)
    if not (known := labelled(raw, target)).all():
        raw, target = raw.keep(known), target.take(known)
    if not (reading.rows or reading.no_header):  # which say where the data starts
        hints.refuse_extra_headers(raw, [chosen.target, *chosen.features])
    before = raw.lines
    raw, amounts = read_sizes(raw, chosen.roles, reading)
    if len(raw) < len(before):
        target = target.take(np.isin(before, raw.lines))
    hints.value_hints(target, raw)
    rows = len(raw) if amounts.count is None else int(amounts.count.sum())
    outcome = outcome_of(target, rows, chosen, columns, options)
    response = response_of(raw, outcome, target, amounts)
    if not outcome.classes:
        note_wild_values(outcome, response.span, *response.tails)
    found = features(raw, chosen, reading)
    for feature in found:
        hints.value_hints(feature, raw)
    for feature in (own for own in found if own.column.name == chosen.value):
        checked(raw, "amount", feature.column.name, numbers_of(feature))
    derive = Deriver({feature.column.name: feature for feature in found})
    found += map(derive, chosen.derived(feature.column for feature in found))
    values = ((feature.column, feature.values) for feature in found)
    constraints = stated_constraints(chosen, options, outcome, values)
    return Table(found, response, chosen.named, constraints, row_keys(raw, chosen, reading))


def stated_constraints(
    chosen: Chosen, options: LearnOptions, outcome: Outcome, columns: Iterable[tuple[Column, Array]]
) -> Constraints:
    """All that the owner stated, checked against each column and its values."""
    constraints = checked_constraints(chosen.constraints, chosen.by_wildcard, outcome, columns)
    if not options.wants_alerts:
        return constraints
    limits = AlertTask(options.budget, options.precision, chosen.value, chosen.keys.get("time"))
    return replace(constraints, alerts=limits)


def _with_row_weights(chosen: Chosen, raw: Raw) -> Chosen:
    """Those that the file's format has, as ARFF does."""
    for role in raw.roles:
        if role in chosen.roles or (role == "weight" and "exposure" in chosen.roles):
            raise RulegenError(
                f"{raw.name} has row weights of its own. Leave out --{role} and --exposure."
            )
        note(f"{raw.name}: its row weights are read as each row's {role}.")
    return replace(chosen, roles=chosen.roles | raw.roles)


def target_feature(
    raw: Raw, chosen: Chosen, reading: ReadOptions, options: LearnOptions
) -> Feature:
    """As numbers in any spelling, where it is or may be a quantity. Otherwise as labels."""
    name, markers = chosen.target, chosen.markers(chosen.target)
    stated = _stated_outcome(chosen, options)
    if stated == "quantity":
        return number_feature(raw, name, markers, reading)
    if stated is None and raw.declared.get(name) != "nominal" and _many_numbers(raw, name, markers):
        return number_feature(raw, name, markers, reading)
    return label_feature(raw, name, markers, chosen.kinds.get(name))


def _many_numbers(raw: Raw, name: str, markers: Sequence[str]) -> bool:
    cells, numbers = look(raw, name, markers)
    if numbers is None:
        return len(cells.distinct) > FEW_VALUES and cells.distinct.type != "date32"
    if raw.typed or numbers.fits.sum() <= FEW_VALUES or cells.share(numbers.fits) <= 0.9:
        return False
    return not (cells.have_leading_zeros() | cells.matches(r"^\d{17,}$")).any()  # those are codes


def _stated_outcome(chosen: Chosen, options: LearnOptions) -> str | None:
    for_classes = {
        "--positive": options.positive is not None,
        "--cost": bool(options.cost),
        "--nominal on the target": chosen.kinds.get(chosen.target) == "nominal",
        "--outcome classes": options.outcome == "classes",
    }
    classes = [flag for flag, given in for_classes.items() if given]
    quantity = (
        "--exposure"
        if options.exposure
        else "--outcome quantity"
        if options.outcome == "quantity"
        else None
    )
    if classes and quantity:
        raise RulegenError(
            f"{classes[0]} is for classes, and {quantity} for a quantity. Leave one out."
        )
    return "classes" if classes else "quantity" if quantity else None


def label_feature(raw: Raw, name: str, markers: Sequence[str], wanted: Kind | None) -> Feature:
    """Labels are plain numbers, booleans, or else text just as it is written."""
    cells, numbers = look(raw, name, markers)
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


def labelled(raw: Raw, target: Feature) -> Array:
    """Which rows have a class."""
    known: Array = target.codes < len(target.values)
    name = quoted(target.column.name)
    if not known.any():
        raise RulegenError(f"{raw.name}: the target {name} has no values. Name another --target.")
    if not known.all():
        first = raw.where(int(known.argmin()))
        note(f"{first}: left out {plural(int((~known).sum()), 'row')} with no value for {name}.")
    return known


def outcome_of(
    target: Feature, rows: int, chosen: Chosen, columns: ColumnOptions, options: LearnOptions
) -> Outcome:
    name, values, numeric = chosen.target, target.values, target.column.kind == "numeric"
    which = f"The target {quoted(name)}" + (" (the last column)" if columns.target is None else "")
    whole = numeric and not (values % 1).any()
    stated, size = _stated_outcome(chosen, options), len(values)
    if stated is None and numeric:
        values_seen = f"over {limits.CLASSES:,}" if size > limits.CLASSES else size
        has = f"{which} has {values_seen} values in {rows:,} rows"
        if size > limits.CLASSES or (
            size > FEW_VALUES and (not whole or rows < ROWS_A_CLASS * size)
        ):
            note(f"{has}, so it is learned as a quantity. For classes, add --outcome classes.")
            stated = "quantity"
        elif size > (5 if whole else 2):
            note(f"{has}, and is learned as classes. For an amount, add --outcome quantity.")
    if stated == "quantity":
        return quantity_of(name, same_digits=bool(chosen.constraints.directions), **chosen.roles)
    labels = tuple(map(int, values) if whole else values.tolist())
    _check_classes(which, labels, rows)
    classes = Classes(name, labels, **chosen.roles)  # type: ignore[arg-type]
    if options.positive is not None:
        classes = Rate.of(classes, options.positive, options.cutoff)
    return classes.with_costs(options.cost)


def response_of(raw: Raw, outcome: Outcome, target: Feature, amounts: Amounts) -> Response:
    """For rows that all have a value."""
    if outcome.classes:
        positions = [outcome.position(value) for value in target.values.tolist()]
        labels = np.array(positions, dtype=np.min_scalar_type(len(outcome.classes)))
        return Response(outcome, labels[target.codes], amounts)
    role = "events" if outcome.exposure else "value"
    values = checked(raw, role, target.column.name, numbers_of(target))
    return Response(outcome, np.zeros(len(raw), dtype=np.uint8), amounts._replace(value=values))


def note_wild_values(
    outcome: Outcome, span: Span, lowest: Sequence[float], highest: Sequence[float]
) -> None:
    for wild, tame in ((lowest[0], span.low), (highest[0], span.high)):
        if wild != tame:
            note(
                f"{quoted(outcome.target)} has the value {amount(wild)}, far beyond the others. In"
                f" choosing splits it counts as {amount(tame)}; in the figures, as it is."
            )


def _too_many(which: str, classes: int) -> RulegenError:
    return RulegenError(
        f"{which} has {classes:,} classes, over the limit of {limits.CLASSES:,}, like a "
        f"measurement or an ID. {ADVICE}"
    )


def _check_classes(which: str, classes: Sequence[Label], rows: int) -> None:
    if len(classes) > limits.CLASSES:
        raise _too_many(which, len(classes))
    if len(classes) > max(kinds.FEW, rows / 2):
        what = "an ID" if isinstance(classes[0], str) else "a measurement or an ID"
        note(f"{which} has {len(classes):,} values in {rows:,} rows, like {what}. {ADVICE}")
    elif len(classes) == 1:
        note(f"{which} is {quoted(classes[0])} in every row, so there is nothing to learn.")
