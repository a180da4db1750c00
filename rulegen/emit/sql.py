"""The SQL target: a CASE expression, or a SELECT or view around one."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from rulegen.emit import captions
from rulegen.emit.render import render
from rulegen.errors import RulegenError, note, option_error, plural, quoted, some, suggest
from rulegen.interface import option_name
from rulegen.model.columns.column import BOOLEAN_WORDS, loosely
from rulegen.model.language import words
from rulegen.model.program import Step, layout_by_size, lower
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.sql.definitions import CLEANED, DERIVED, MATCHED_RULE, TEXT, Definitions
from rulegen.sql.derived import Derived
from rulegen.sql.dialects import find_dialect
from rulegen.sql.predicates import Field
from rulegen.sql.syntax import Dialect
from rulegen.sql.wrapping import unbracketed, wrapped

STEP_NAMES = (TEXT, CLEANED, DERIVED, "matched_rows")
HEADER_WIDTH = 76  # which leaves room for a comment to spell out each % as a word
LONG_VALUE = 40  # characters that a reader would rather not see twice
# In a subquery, engines take these for their own values before they look at the outer row.
BUILT_IN_NAMES = re.compile(
    r"(?i)(session_|system_)?user|current_\w+|localtime(stamp)?|_?rowid_?|oid"
)
TABLE_MARK = "\0"  # stands for the table in dbt, since no name or literal can hold it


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
            "Date functions differ between databases, so this portable SQL uses long expressions"
            f" instead. For shorter SQL, name your database with {option_name('dialect')}."
        )
    for column in rule_set.inputs:
        name, odd = quoted(column.name), column.spelling.unclean
        merged = [text for text in odd if text.lower() in BOOLEAN_WORDS]
        if merged and dialect.guesses_booleans:
            note(
                f"{name} has the different values {some(merged)}, which DuckDB's read_csv turns"
                " into one boolean. Load the column as VARCHAR."
            )


def _fields(
    rule_set: RuleSet,
    names: Mapping[str, str],
    dialect: Dialect,
    untyped: bool,
    definitions: Definitions | None = None,
) -> dict[str, Field | Derived]:
    """Return the SQL form of each column and derived value that the rules test."""
    sources = {}
    for column in rule_set.inputs:
        name = dialect.identifier(names[column.name])
        if (
            definitions
            and not dialect.star_without
            and BUILT_IN_NAMES.fullmatch(names[column.name])
        ):
            name = f"input_rows.{name}"
        sources[column.name] = Field(column, name, dialect, untyped, definitions=definitions)
    return {
        c.name: Derived(c, c.formula, sources, dialect, definitions)
        if c.formula
        else sources[c.name]
        for c in rule_set.used
    }


def _steps(
    rule_set: RuleSet,
    layout: str | None,
    fields: Iterable[Field | Derived],
    dialect: Dialect,
    repeats_dates: bool,
) -> list[Step]:
    """Lay out the rules, and fall back to flat if the dialect cannot nest CASE that deep."""
    # Nested, a long expression stands once for each split, and not in each rule below it.
    usual = "nested" if repeats_dates else layout_by_size(rule_set)
    steps = lower(rule_set, layout or usual).steps
    # The guards within a test add levels, and NULLIF counts as a CASE too.
    guards = max((len(re.findall("NULLIF|CASE", field.value)) for field in fields), default=0)
    if max(step.depth for step in steps) + 1 + guards <= dialect.deepest:
        return steps
    if layout:
        advice = f"Use {option_name('layout', 'flat')}."
        raise dialect.refuse(f"over {dialect.deepest} levels of CASE", advice)
    return lower(rule_set, "flat").steps


def _check_zones(rule_set: RuleSet, dialect: Dialect) -> None:
    """Refuse typed timestamps whose day and hour would depend on the connection's time zone."""
    for column in rule_set.inputs:
        if column.has_zones and not Field(column, column.name, dialect).zone_conversion:
            zone = quoted(column.spelling.zone) if column.spelling.zone else "their own time zones"
            advice = f"Store them as text in local time, and add {option_name('untyped', True)}."
            if column.spelling.zone:
                advice += f" Or choose a {option_name('dialect')} that converts, such as postgres."
            raise dialect.refuse(f"the timestamps of {quoted(column.name)} in {zone}", advice)


def _repeats_work(steps: Sequence[Step], fields: Mapping[str, Field | Derived]) -> bool:
    """Return whether the steps would spell out a long conversion more than once."""
    uses = Counter(test.column for step in steps for test in step.when)
    repeated = (fields[name] for name, count in uses.items() if count > 1)
    return any(
        len(field.value) > LONG_VALUE
        for field in repeated
        if field.column.is_ordered or field.column.order
    )


def _check_table_names(options: EmitOptions) -> None:
    """Refuse a table that the statement would hide, or that its own view would replace."""
    table = (options.select or "").casefold()
    if table and table == (options.view or "").casefold():
        raise option_error("view", "the view would replace the table that it reads. Rename it.")
    if table in STEP_NAMES:
        problem = (
            f"the generated SQL uses the name {table} for one of its own steps. Put the schema"
            " before the table's name."
        )
        raise option_error("select", problem)


def sql(rule_set: RuleSet, options: EmitOptions) -> str:
    table = options.select and find_dialect(options.dialect).table(options.select)
    return _sql_over(table, rule_set, options)


def _sql_over(table: str | None, rule_set: RuleSet, options: EmitOptions) -> str:
    """Return the statement that reads this table, which is quoted already, or else a bare CASE."""
    dialect = find_dialect(options.dialect)
    untyped = options.untyped or dialect.always_untyped
    if not options.select and (options.view or options.as_name or options.reasons):
        raise RulegenError(
            f"{option_name('view')}, {option_name('as_name')} and {option_name('reasons')} need the"
            f" table to read. Add {option_name('select', placeholder='TABLE')}.",
            option="select",
        )
    _check_table_names(options)
    names = stored_names(rule_set, options)
    if dialect.long_doubles and {"true", "false"} & {name.lower() for name in names.values()}:
        dialect = replace(dialect, booleans=("(1 = 0)", "(1 = 1)"))  # SQLite would mean the column
    if not untyped:
        _check_zones(rule_set, dialect)
    _note_what_sql_cannot_know(rule_set, dialect)
    used = [names[column.name] for column in rule_set.inputs]
    _check_distinct(dialect, used, names.values(), f"Tell them apart with {option_name('rename')}.")
    outputs = output_names(rule_set, options.as_name, options.reasons) if options.select else {}
    all_names = [*outputs.values(), *names.values(), rule_set.outcome.target]
    _check_distinct(dialect, outputs.values(), all_names, f"{renaming_advice()}.")
    definitions = Definitions(dialect, all_names)
    names_values = bool(table) and dialect.names_values
    inline = _fields(rule_set, names, dialect, untyped)
    fields = _fields(rule_set, names, dialect, untyped, definitions) if names_values else inline
    # A bare CASE gives only the answer, so it needs no fallback for other figures.
    shown = rule_set if table else rule_set.with_fewest_fallbacks()
    repeats_dates = _works_out_dates(rule_set, dialect) and not names_values
    steps = _steps(shown, options.layout, inline.values(), dialect, repeats_dates)
    reached = {step.rule.id for step in steps if step.rule}
    tests = dict.fromkeys(test for step in steps for test in step.when)
    predicates = {test: fields[test.column].predicate(test) for test in tests}

    def answer(rule: Rule) -> str:
        return f"'{rule.id}'" if table else label(rule)

    def arm(step: Step, indent: str) -> str:
        when = " AND ".join(predicates[test] for test in step.when)
        then = answer(step.rule) if step.rule else "CASE"
        return wrapped(f"WHEN {when} THEN {then}", indent, dialect)

    def caption(rule: Rule) -> str:
        start = f"{rule.id} gives {words.word(rule.then)}" if options.select else rule.id
        figures = rule_set.figures(rule)
        if rule.is_fallback and not rule_set.body.ordered:
            return f"{start}: fallback"
        if not figures:
            return start
        outcome = rule_set.outcome
        if outcome.HEADLINE != "accuracy" or outcome.weight or outcome.is_action(rule.then):
            if not rule_set.volume(rule):
                return f"{start}: no rows"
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
        steps=steps,
        dialect=dialect,
        untyped=untyped,
        table=table,
        view=options.view and dialect.table(options.view),
        outputs={role: dialect.identifier(name) for role, name in outputs.items()},
        header=captions.header(rule_set, HEADER_WIDTH, f", dialect {dialect.name}"),
        repeats_work=not table and dialect.names_values and _repeats_work(steps, inline),
        stages=definitions.stages,
        defined_names=[name for stage in definitions.stages.values() for name in stage.values()],
        matched_rule=MATCHED_RULE,
        reached=[rule for rule in rule_set.all_rules if rule.id in reached],
        answer=answer,
        arm=arm,
        wrapped=partial(wrapped, dialect=dialect),
        unbracketed=partial(unbracketed, dialect=dialect),
        caption=caption,
        label=label,
        output=output,
        comment=words.comment,
    )


def dbt(rule_set: RuleSet, options: EmitOptions) -> str:
    """dbt runs a model through Jinja, so each brace of users' text is written as a string."""
    if not (options.select and re.fullmatch(r"\w+(\.\w+)?", options.select)):
        raise RulegenError(
            f"{option_name('to', 'dbt')} needs the model or the source to read:"
            f" {option_name('select', placeholder='MODEL')} or SOURCE.TABLE",
            option="select",
        )
    source, _, name = options.select.rpartition(".")
    call = f"source('{source}', '{name}')" if source else f"ref('{name}')"
    text = _sql_over(TABLE_MARK, rule_set, options).replace("{", "{{ '{' }}")
    return text.replace(TABLE_MARK, f"{{{{ {call} }}}}")
