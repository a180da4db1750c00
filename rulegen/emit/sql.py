"""The SQL target: a CASE expression, or a SELECT or view around one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from rulegen.emit import captions
from rulegen.emit.render import render
from rulegen.errors import RulegenError, note, plural, quoted, some, suggest
from rulegen.model.columns.column import BOOLEAN_WORDS, loosely
from rulegen.model.language import words
from rulegen.model.predicates.conditions import Condition
from rulegen.model.program import steps
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.sql.derived import Derived
from rulegen.sql.dialects import Dialect, find_dialect
from rulegen.sql.predicates import Field

LINE = 80


def stored_names(rule_set: RuleSet, options: EmitOptions) -> dict[str, str]:
    """What each column is called in the database."""
    own = (column.name for column in rule_set.columns if not column.formula)
    names = {name: name.lower() if options.lowercase_names else name for name in own}
    for old, new in options.rename:
        alike = [old] if old in names else [name for name in names if loosely(name) == loosely(old)]
        if len(alike) != 1:
            raise RulegenError(
                f"--rename: the rules have no column {quoted(old)}. {suggest(old, names)}"
            )
        names[alike[0]] = new
    return names


def output_names(rule_set: RuleSet, as_name: str | None, reasons: bool = False) -> dict[str, str]:
    """What `predict` and `--select` call the columns that they add."""
    roles = ["prediction", *rule_set.outcome.OUTPUTS, *["reason"] * reasons, "rule_id"]
    if not as_name:
        return {role: role for role in roles}
    return {role: as_name if role == "prediction" else f"{as_name}_{role}" for role in roles}


def output_figure(rule_set: RuleSet, rule: Rule, role: str) -> str:
    """Empty where it is unknown."""
    figure = rule_set.figures(rule, rule_set.basis(rule)).get(rule_set.outcome.OUTPUTS[role])
    return "" if figure is None else f"{figure:.4f}"


def _check_distinct(
    dialect: Dialect, needed: Sequence[str], others: Sequence[str], advice: str
) -> None:
    for name in needed:
        if alike := [other for other in others if dialect.fold(other) == dialect.fold(name)][1:]:
            raise dialect.refuse(f"two columns called {some([name, *alike], 2)}", advice)


def _works_out_dates(rule_set: RuleSet, dialect: Dialect) -> bool:
    return dialect.name == "portable" and any(view == "date" for _, view in rule_set.reads)


def _say_what_sql_cannot_know(rule_set: RuleSet, dialect: Dialect) -> None:
    if _works_out_dates(rule_set, dialect):
        note(
            "Databases share no function of dates, so this portable SQL works them out. For one"
            " that reads better, name your database with --dialect."
        )
    for column in rule_set.inputs:
        name, odd = quoted(column.name), column.spelling.unclean
        if column.kind == "date" and odd and not dialect.always_untyped:
            note(
                f"{name} had time zones ({quoted(odd[0])}), and rules count them as written."
                " A database that stores it as a timestamp forgets the zone, and may give"
                " others. Store it as a date, or as text with --untyped."
            )
        merged = [text for text in odd if text.lower() in BOOLEAN_WORDS]
        if merged and dialect.guesses_booleans:
            note(
                f"{name} has the different values {some(merged)}, which DuckDB's read_csv turns"
                " into one boolean. Load the column as VARCHAR."
            )


def sql(rule_set: RuleSet, options: EmitOptions) -> str:
    dialect = find_dialect(options.dialect)
    untyped = options.untyped or dialect.always_untyped
    if not options.select and (options.view or options.as_name or options.reasons):
        raise RulegenError("--view, --as and --reasons need the table to read. Add --select TABLE.")
    names = stored_names(rule_set, options)
    if dialect.long_doubles and {"true", "false"} & {name.lower() for name in names.values()}:
        dialect = replace(dialect, booleans=("(1 = 0)", "(1 = 1)"))  # SQLite would mean the column
    _say_what_sql_cannot_know(rule_set, dialect)
    used = [names[column.name] for column in rule_set.inputs]
    _check_distinct(dialect, used, list(names.values()), "Tell them apart with --rename.")
    sources = {
        c.name: Field(c, dialect.identifier(names[c.name]), dialect, untyped)
        for c in rule_set.inputs
    }
    fields: dict[str, Field | Derived] = {
        c.name: Derived(c, c.formula, sources, dialect) if c.formula else sources[c.name]
        for c in rule_set.used
    }
    outputs = output_names(rule_set, options.as_name, options.reasons) if options.select else {}
    all_names = [*outputs.values(), *names.values(), rule_set.outcome.target]
    _check_distinct(dialect, list(outputs.values()), all_names, "Name the answer with --as NAME.")

    # Nested, a long expression stands once for each split, and not in each rule below it.
    usual = "nested" if _works_out_dates(rule_set, dialect) else None
    program = steps(rule_set, options.layout or usual)
    # NULLIF in the guards is a CASE too.
    guards = max((len(re.findall("NULLIF|CASE", f.value)) for f in fields.values()), default=0)
    if max(step.depth for step in program) + 1 + guards > dialect.deepest:
        if options.layout:
            raise dialect.refuse(f"over {dialect.deepest} levels of CASE", "Use --layout flat.")
        program = steps(rule_set, "flat")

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

    def share(rule: Rule, role: str) -> str:
        if role == "reason":
            return dialect.literal(captions.reason(rule, rule_set))
        return output_figure(rule_set, rule, role) or f"CAST(NULL AS {dialect.double})"

    return render(
        "sql.sql.j2",
        rule_set=rule_set,
        steps=program,
        dialect=dialect,
        untyped=untyped,
        table=options.select and dialect.table(options.select),
        view=options.view and dialect.table(options.view),
        outputs={role: dialect.identifier(name) for role, name in outputs.items()},
        answer=lambda rule: f"'{rule.id}'" if options.select else label(rule),
        conjunction=conjunction,
        caption=caption,
        label=label,
        share=share,
        comment=words.comment,
    )


def dbt(rule_set: RuleSet, options: EmitOptions) -> str:
    """dbt runs a model through Jinja, so each brace of users' text is written as a string."""
    if not (options.select and re.fullmatch(r"[\w.]+", options.select)):
        raise RulegenError("--to dbt needs the name of the model to read: --select NAME")
    text = sql(rule_set, replace(options, select="ref")).replace("{", "{{ '{' }}")
    start, end = re.split(r"(?m)(?<=^  FROM )\S+(?= AS input_rows\n\) AS matched_rows\n\Z)", text)
    return f"{start}{{{{ ref('{options.select}') }}}}{end}"
