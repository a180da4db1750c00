"""Write the values that a generated statement defines once back into its rules, to import them."""

from sqlglot import exp

from rulegen.sql.definitions import MATCHED_RULE, STAGES
from rulegen.sql.outputs import OF_MANY_ROWS, Node, substitute

# A query with any other clause has been edited, and is left for `Lineage` to judge.
GENERATED_CLAUSES = {"expressions", "from_", "with_", "offset"}


def inline_definitions(statement: Node) -> None:
    """Change the statement so that each use of a stage's value is that value's definition."""
    holders = {node.alias.lower(): node for node in statement.find_all(exp.CTE, exp.Lateral)}
    stages = {name: holders[name] for name in (*STAGES, MATCHED_RULE) if name in holders}
    if not all(_is_as_generated(stage.this.unnest()) for stage in stages.values()):
        return
    for name, stage in stages.items():
        _inline_stage(statement, name, stage.this.unnest())
        if isinstance(stage.parent, exp.Join):
            stage.parent.pop()
    for subquery in list(statement.find_all(exp.Subquery)):
        select = subquery.this
        has_stages = any(stage.parent_select is select for stage in stages.values())
        is_value = isinstance(subquery.parent, exp.Alias)
        if has_stages and is_value and _is_as_generated(select):
            subquery.replace(select.expressions[0])


def _is_as_generated(query: Node) -> bool:
    clauses = {key for key, clause in query.args.items() if clause}
    is_of_one_row = not any(item.find(*OF_MANY_ROWS) for item in query.expressions)
    return isinstance(query, exp.Select) and clauses <= GENERATED_CLAUSES and is_of_one_row


def _inline_stage(statement: Node, name: str, select: Node) -> None:
    items = [item.pop() for item in list(select.expressions) if isinstance(item, exp.Alias)]
    definitions = {item.alias.lower(): item.this for item in items}
    qualifier = name if name == MATCHED_RULE else ""
    for column in list(statement.find_all(exp.Column)):
        definition = definitions.get(column.name.lower())
        is_excluded = isinstance(column.parent, exp.Star)
        if definition and column.table.lower() == qualifier and not is_excluded:
            is_case = isinstance(definition, exp.Case)  # which is bracketed in a bare expression
            substitute(column, exp.paren(definition) if is_case else definition)
