"""The SQL target: a CASE expression, or a SELECT or view around one."""

from collections.abc import Sequence

from rulegen.emit import words
from rulegen.emit.dialects import Dialect, find_dialect
from rulegen.emit.predicates import Field
from rulegen.emit.render import render
from rulegen.emit.settings import Settings
from rulegen.errors import RulegenError, plural, quoted, some, suggest
from rulegen.model.columns import loosely
from rulegen.model.conditions import Condition
from rulegen.model.rules import Rule, RuleSet
from rulegen.model.steps import steps

LINE = 80


def stored_names(rule_set: RuleSet, settings: Settings) -> dict[str, str]:
    """What each column is called in the database."""
    names = {name: name.lower() if settings.lowercase_names else name for name in rule_set.column}
    for old, new in settings.rename.items():
        alike = [old] if old in names else [name for name in names if loosely(name) == loosely(old)]
        if len(alike) != 1:
            raise RulegenError(
                f"--rename: the rules have no column {quoted(old)}. {suggest(old, names)}"
            )
        names[alike[0]] = new
    return names


def output_names(rule_set: RuleSet, as_name: str | None) -> dict[str, str]:
    """What `predict` and `--select` call the columns that they add."""
    roles = ["prediction", "confidence", *["rate"] * (rule_set.positive is not None), "rule_id"]
    if not as_name:
        return {role: role for role in roles}
    return {role: as_name if role == "prediction" else f"{as_name}_{role}" for role in roles}


def _check_distinct(
    dialect: Dialect, needed: Sequence[str], others: Sequence[str], advice: str
) -> None:
    for name in needed:
        if alike := [other for other in others if dialect.fold(other) == dialect.fold(name)][1:]:
            raise dialect.refuse(f"two columns called {some([name, *alike], 2)}", advice)


def sql(rule_set: RuleSet, settings: Settings, by_id: bool = False) -> str:
    """With `by_id`, the bare expression gives the rule's id instead of its label."""
    dialect = find_dialect(settings.dialect)
    untyped = settings.untyped or dialect.always_untyped
    if not settings.select and (settings.view or settings.as_name):
        raise RulegenError("--view and --as need the table to read. Add --select TABLE.")
    names = stored_names(rule_set, settings)
    used = [names[column.name] for column in rule_set.used]
    _check_distinct(dialect, used, list(names.values()), "Tell them apart with --rename.")
    fields = {
        c.name: Field(c, dialect.identifier(names[c.name]), dialect, untyped) for c in rule_set.used
    }
    outputs = output_names(rule_set, settings.as_name) if settings.select else {}
    everything = [*outputs.values(), *names.values(), rule_set.target]
    _check_distinct(dialect, list(outputs.values()), everything, "Name the answer with --as NAME.")

    program = steps(rule_set, settings.layout)
    # NULLIF in the guards is a CASE too.
    guards = max((field.value.count("NULLIF(") for field in fields.values()), default=0)
    if max(step.depth for step in program) + 1 + guards > dialect.deepest:
        if settings.layout:
            raise dialect.refuse(f"over {dialect.deepest} levels of CASE", "Use --layout flat.")
        program = steps(rule_set, "flat")

    def conjunction(when: Sequence[Condition], indent: str) -> str:
        parts = [fields[test.column].predicate(test) for test in when]
        long = sum(len(part) + 5 for part in parts) > LINE
        return (f"\n{indent}  AND " if long else " AND ").join(parts)

    def caption(rule: Rule) -> str:
        start = f"{rule.id} gives {words.word(rule.then)}" if settings.select else rule.id
        figures = rule_set.figures(rule)
        if rule.is_fallback and not rule_set.ordered:
            return f"{start}: fallback"
        return (
            f"{start}: {figures.correct:,} of {plural(figures.rows, 'row')} right"
            if figures
            else start
        )

    def share(rule: Rule, role: str) -> str:
        found = rule_set.shares(rule)[role]
        return f"CAST(NULL AS {dialect.double})" if found is None else f"{found:.4f}"

    return render(
        "sql.sql.j2",
        rule_set=rule_set,
        steps=program,
        dialect=dialect,
        untyped=untyped,
        table=settings.select and dialect.table(settings.select),
        view=settings.view and dialect.table(settings.view),
        outputs={role: dialect.identifier(name) for role, name in outputs.items()},
        answer=lambda rule: (
            f"'{rule.id}'" if by_id or settings.select else dialect.literal(rule.then)
        ),
        conjunction=conjunction,
        caption=caption,
        share=share,
        comment=words.comment,
        words=words,
    )
