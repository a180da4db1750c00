"""The SQL target: a CASE expression, or a SELECT or view around one."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from rulegen.emit import captions
from rulegen.emit.render import render
from rulegen.errors import RulegenError, note, option_error, plural, quoted, some, suggest
from rulegen.interface import option_name
from rulegen.model.columns.column import BOOLEAN_WORDS, loosely
from rulegen.model.language import words
from rulegen.model.predicates.conditions import Condition
from rulegen.model.program import Step, lower
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.sql.derived import Derived
from rulegen.sql.dialects import find_dialect
from rulegen.sql.predicates import Field
from rulegen.sql.syntax import Dialect

LINE = 80


def stored_names(rule_set: RuleSet, options: EmitOptions) -> dict[str, str]:
    """Return what each column is called in the database."""
    stored = (column.name for column in rule_set.columns if not column.formula)
    names = {name: name.lower() if options.lowercase_names else name for name in stored}
    for old, new in options.rename:
        alike = [old] if old in names else [name for name in names if loosely(name) == loosely(old)]
        if len(alike) != 1:
            raise option_error(
                "rename", f"the rules have no column {quoted(old)}. {suggest(old, names)}"
            )
        names[alike[0]] = new
    return names


def output_names(rule_set: RuleSet, as_name: str | None, reasons: bool = False) -> dict[str, str]:
    """Return the names of the columns that `predict` and `select` add, by their roles."""
    roles = ["prediction", *rule_set.outcome.OUTPUTS, *(["reason"] if reasons else []), "rule_id"]
    if not as_name:
        return {role: role for role in roles}
    return {role: as_name if role == "prediction" else f"{as_name}_{role}" for role in roles}


def renaming_advice() -> str:
    return f"Name the answer with {option_name('as_name', placeholder='NAME')}"


def output_figure(rule_set: RuleSet, rule: Rule, role: str) -> str:
    """Return a rule's figure for an output column, or empty text if it is unknown."""
    figure = rule_set.figures(rule, rule_set.basis(rule)).get(rule_set.outcome.OUTPUTS[role])
    return "" if figure is None else f"{figure:.4f}"


def _check_distinct(
    dialect: Dialect, needed: Iterable[str], others: Collection[str], advice: str
) -> None:
    for name in needed:
        if alike := [other for other in others if dialect.fold(other) == dialect.fold(name)][1:]:
            raise dialect.refuse(f"two columns called {some([name, *alike], 2)}", advice)


def _works_out_dates(rule_set: RuleSet, dialect: Dialect) -> bool:
    return dialect.name == "portable" and any(view == "date" for _, view in rule_set.reads)


def _note_what_sql_cannot_know(rule_set: RuleSet, dialect: Dialect) -> None:
    if _works_out_dates(rule_set, dialect):
        note(
            "Databases share no function of dates, so this portable SQL works them out. For one"
            f" that reads better, name your database with {option_name('dialect')}."
        )
    for column in rule_set.inputs:
        name, odd = quoted(column.name), column.spelling.unclean
        if column.kind == "date" and odd and not dialect.always_untyped:
            note(
                f"{name} had time zones ({quoted(odd[0])}), and rules count them as written."
                " A database that stores it as a timestamp forgets the zone, and may give"
                f" others. Store it as a date, or as text with {option_name('untyped', True)}."
            )
        merged = [text for text in odd if text.lower() in BOOLEAN_WORDS]
        if merged and dialect.guesses_booleans:
            note(
                f"{name} has the different values {some(merged)}, which DuckDB's read_csv turns"
                " into one boolean. Load the column as VARCHAR."
            )


def _fields(
    rule_set: RuleSet, names: Mapping[str, str], dialect: Dialect, untyped: bool
) -> dict[str, Field | Derived]:
    """Return the SQL form of each column and derived value that the rules test."""
    sources = {
        column.name: Field(column, dialect.identifier(names[column.name]), dialect, untyped)
        for column in rule_set.inputs
    }
    return {
        c.name: Derived(c, c.formula, sources, dialect) if c.formula else sources[c.name]
        for c in rule_set.used
    }


def _steps(
    rule_set: RuleSet, layout: str | None, fields: Iterable[Field | Derived], dialect: Dialect
) -> list[Step]:
    """Lay out the rules, and fall back to flat if the dialect cannot nest CASE that deep."""
    # Nested, a long expression stands once for each split, and not in each rule below it.
    usual = "nested" if _works_out_dates(rule_set, dialect) else None
    steps = lower(rule_set, layout or usual).steps
    # The guards within a test add levels, and NULLIF counts as a CASE too.
    guards = max((len(re.findall("NULLIF|CASE", field.value)) for field in fields), default=0)
    if max(step.depth for step in steps) + 1 + guards <= dialect.deepest:
        return steps
    if layout:
        advice = f"Use {option_name('layout', 'flat')}."
        raise dialect.refuse(f"over {dialect.deepest} levels of CASE", advice)
    return lower(rule_set, "flat").steps


def sql(rule_set: RuleSet, options: EmitOptions) -> str:
    dialect = find_dialect(options.dialect)
    untyped = options.untyped or dialect.always_untyped
    if not options.select and (options.view or options.as_name or options.reasons):
        raise RulegenError(
            f"{option_name('view')}, {option_name('as_name')} and {option_name('reasons')} need the"
            f" table to read. Add {option_name('select', placeholder='TABLE')}.",
            option="select",
        )
    names = stored_names(rule_set, options)
    if dialect.long_doubles and {"true", "false"} & {name.lower() for name in names.values()}:
        dialect = replace(dialect, booleans=("(1 = 0)", "(1 = 1)"))  # SQLite would mean the column
    _note_what_sql_cannot_know(rule_set, dialect)
    used = [names[column.name] for column in rule_set.inputs]
    _check_distinct(dialect, used, names.values(), f"Tell them apart with {option_name('rename')}.")
    fields = _fields(rule_set, names, dialect, untyped)
    outputs = output_names(rule_set, options.as_name, options.reasons) if options.select else {}
    all_names = [*outputs.values(), *names.values(), rule_set.outcome.target]
    _check_distinct(dialect, outputs.values(), all_names, f"{renaming_advice()}.")
    predicate = cache(lambda test: fields[test.column].predicate(test))

    def conjunction(when: Sequence[Condition], indent: str) -> str:
        parts = list(map(predicate, when))
        long = sum(len(part) + 5 for part in parts) > LINE
        return (f"\n{indent}  AND " if long else " AND ").join(parts)

    def caption(rule: Rule) -> str:
        start = f"{rule.id} gives {words.word(rule.then)}" if options.select else rule.id
        figures = rule_set.figures(rule)
        if rule.is_fallback and not rule_set.body.ordered:
            return f"{start}: fallback"
        if not figures:
            return start
        outcome = rule_set.outcome
        if outcome.HEADLINE != "accuracy" or outcome.weight or outcome.is_action(rule.then):
            return f"{start}: {plural(figures['rows'], 'row')}, {captions.record(rule, rule_set)}"
        return f"{start}: {figures['correct']:,} of {plural(figures['rows'], 'row')} right"

    def label(rule: Rule) -> str:
        if rule_set.outcome.classes:
            return dialect.literal(rule.then)
        # With a point, as a whole number would be divided as an integer.
        return replace(dialect, narrows_literals=False, whole_suffix=".0").number(float(rule.then))

    def output(rule: Rule, role: str) -> str:
        if role == "reason":
            return dialect.literal(captions.reason(rule, rule_set))
        return output_figure(rule_set, rule, role) or f"CAST(NULL AS {dialect.double})"

    return render(
        "sql.sql.j2",
        rule_set=rule_set,
        # A bare CASE gives only the answer, so it needs no fallback for other figures.
        steps=_steps(
            rule_set if options.select else rule_set.with_fewest_fallbacks(),
            options.layout,
            fields.values(),
            dialect,
        ),
        dialect=dialect,
        untyped=untyped,
        table=options.select and dialect.table(options.select),
        view=options.view and dialect.table(options.view),
        outputs={role: dialect.identifier(name) for role, name in outputs.items()},
        answer=lambda rule: f"'{rule.id}'" if options.select else label(rule),
        conjunction=conjunction,
        caption=caption,
        label=label,
        output=output,
        comment=words.comment,
    )


def dbt(rule_set: RuleSet, options: EmitOptions) -> str:
    """dbt runs a model through Jinja, so each brace of users' text is written as a string."""
    if not (options.select and re.fullmatch(r"[\w.]+", options.select)):
        raise RulegenError(
            f"{option_name('to', 'dbt')} needs the name of the model to read:"
            f" {option_name('select', placeholder='NAME')}",
            option="select",
        )
    text = sql(rule_set, replace(options, select="ref")).replace("{", "{{ '{' }}")
    start, end = re.split(r"(?m)(?<=^  FROM )\S+(?= AS input_rows\n\) AS matched_rows\n\Z)", text)
    return f"{start}{{{{ ref('{options.select}') }}}}{end}"
