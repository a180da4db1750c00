"""What the syntax tree of an expression says by itself, without the table."""

from sqlglot import exp

from rulegen.sql.statement import Node

WITHOUT_DECIMALS = ("sqlite", "bigquery")  # where 0.1 is a double


def is_decimal(node: Node, dialect: str) -> bool:
    """Whether the engine works the expression out in exact decimals, and not in doubles."""
    node = node.unnest()
    if isinstance(node, exp.Case | exp.If):
        return all(is_decimal(then, dialect) for _, then in arms(node))
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Neg):
        return all(is_decimal(part, dialect) for part in node.iter_expressions())
    if isinstance(node, exp.Cast) and node.to.is_type(exp.DataType.Type.DECIMAL):
        return dialect != "sqlite"
    is_written_out = node.is_number and "e" not in node.name.lower()
    return isinstance(node, exp.Null) or (is_written_out and dialect not in WITHOUT_DECIMALS)


def without_implied_cast(node: Node) -> Node:
    """Look through the cast to a date that the parser adds. One that was written is `safe`."""
    is_implied = isinstance(node, exp.TsOrDsToDate) and not node.args.get("safe")
    return node.this if is_implied else node


def divisor(division: Node) -> Node:
    """Look through NULLIF(x, 0), as a division by zero is missing in rules anyway."""
    inner = division.expression.unnest()
    is_guard = isinstance(inner, exp.Nullif) and inner.expression.name in ("0", "0.0")
    return inner.this if is_guard else division.expression  # type: ignore[no-any-return]


def arms(node: Node) -> list[tuple[Node, Node]]:
    """Return each test of a CASE or an IF, with its result. An ELSE has the test TRUE."""
    if isinstance(node, exp.If):
        pairs, default = [(node.this, node.args["true"])], node.args.get("false")
    else:
        pairs, default = [], node.args.get("default")
        for arm in node.args["ifs"]:
            test = arm.this
            if node.this:  # CASE x WHEN 1
                test = exp.EQ(this=node.this.copy(), expression=test.copy())
            pairs.append((test, arm.args["true"]))
    return [*pairs, (exp.true(), default)] if default else pairs
