"""The commands and their help. Each imports its work only when it runs, so that help is quick."""

from collections.abc import Callable
from typing import Any

import typer

from rulegen import __version__
from rulegen.cli import terminal
from rulegen.cli.flags import taking
from rulegen.cli.parsing import App, Command, Group
from rulegen.options import (
    ESTIMATE,
    HOLDOUT,
    ON_UNKNOWN,
    SQL_NAMES,
    ColumnOptions,
    DatabaseOptions,
    EditOptions,
    EmitOptions,
    LearnOptions,
    PolicyOptions,
    ReadOptions,
)
from rulegen.options.rows import Function, table
from rulegen.targets import TARGETS

COLUMNS, LEARNING, OUTPUT = table(ColumnOptions), table(LearnOptions), table(EmitOptions)
READING, DATABASE = table(ReadOptions), table(DatabaseOptions)
POLICY = table(PolicyOptions) | table(EmitOptions, "dialect", "as_name")


app = App(
    cls=Group,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def command(*examples: str) -> Callable[[Function], Function]:
    """Each example starts with the command's name."""
    return app.command(examples[0].split()[0], cls=Command, epilog=_examples(*examples))


def _argument(metavar: str, help: str, default: Any = ...) -> Any:
    return typer.Argument(default, metavar=metavar, help=help, show_default=False)


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(None, *name.split(), metavar=metavar, help=help, show_default=False)


def _switch(name: str, help: str) -> Any:
    return typer.Option(False, name, help=help)


def _examples(*lines: str) -> str:
    return "\n\n".join(["Examples:", *(f"rulegen {line}" for line in lines)])


DATA = _argument("DATA", "A table, or - for stdin.")
RULES = _argument("RULES", "A JSON rule file.")
NEW_RULES = _option(
    "--output -o", "FILE", "The new rule file; a .html file gets the page of the change."
)
OUTPUT_FILES = _option("--output -o", "FILE", "Write here instead of stdout. May be repeated.")
REPORT_FILES = _option("--output -o", "FILE", "Write here instead of stdout; .html gives a page.")


def _version(wanted: bool) -> None:
    if wanted:
        print(f"rulegen {__version__}")
        raise typer.Exit


@app.callback(epilog=_examples("compile data.tsv", "compile data.tsv --to python > rules.py"))
def rulegen(
    version: bool = typer.Option(
        False, "--version", callback=_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Learn readable rules from a table, and compile them to Python, SQL and JSON.

    Exit status: 0 done, 1 a check found a difference, 2 bad input or usage.
    """


@command(
    "compile data.tsv --to python > rules.py",
    "compile churn.csv --target Churn --positive Yes --max-rules 12 -o rules.json",
    "compile payments.csv --positive fraud --budget 2% --value amount",
    "compile loans.csv --positive bad --bands 'decline 25%, refer 10%, approve'",
    "compile rules.json --to sql --dialect postgres --select customers",
    "compile policy.sql --data history.csv --target fraud -o rules.json",
    "compile duckdb:///sales.duckdb --table orders --target returned",
)
@taking(COLUMNS, LEARNING, ESTIMATE, ON_UNKNOWN, OUTPUT, READING, DATABASE, table(PolicyOptions))
def compile_(
    source: str = _argument(
        "SOURCE", "A table, - for stdin, a rule file, a policy, or a database URL."
    ),
    to: str | None = _option(
        "--to", "FORMAT", f"{', '.join(TARGETS)}. Default: by the extension of -o, else text."
    ),
    outputs: list[str] | None = OUTPUT_FILES,
    data: str | None = _option(
        "--data",
        "FILE",
        "Recount a rule file on this table, or import a policy: SQL or a decision table.",
    ),
    **given: Any,
) -> None:
    """Learn rules from a table, or open saved ones, and write them out."""
    from rulegen.cli import compile

    compile.run(source, to, outputs or [None], data, given)


@command(
    "workbench loans.csv --target bad --positive 1",
    "workbench rules.json --data loans.csv",
    "workbench policy.sql --data history.csv --target fraud -o rules.json",
)
@taking(COLUMNS, LEARNING, ESTIMATE, ON_UNKNOWN, READING, POLICY)
def workbench(
    source: str = _argument("SOURCE", "A table, or with --data a rule file or a policy."),
    data: str | None = _option("--data", "FILE", "The table for a rule file or a policy."),
    output: str | None = _option(
        "--output -o", "FILE", "Where Save writes. Default: the opened rule file, or rules.json."
    ),
    holdout: str | None = _option(
        "--holdout", "SHARE", "The rows to keep back, or a file of them. Default: 25%. 0% for none."
    ),
    port: int | None = _option("--port", "N", "The port on this machine. Default: a free one."),
    no_browser: bool = _switch("--no-browser", "Print the address, but do not open it."),
    **given: Any,
) -> None:
    """Shape rules in a browser, with every figure live."""
    from rulegen.cli import workbench

    workbench.run(source, data, output, port or 0, not no_browser, given | {"holdout": holdout})


@command("predict rules.json new.csv -o scored.csv")
@taking(table(EmitOptions, "as_name", "reasons"), READING)
def predict(
    rules: str = RULES, data: str = DATA, outputs: list[str] | None = OUTPUT_FILES, **given: Any
) -> None:
    """Print each row with its prediction, confidence and rule id."""
    from rulegen.cli import predict

    predict.run(rules, data, outputs or [None], given)


@command(
    "evaluate data.tsv --simplify",
    "evaluate rules.json march.csv --min-accuracy 0.9 --fail-on-drift",
    "evaluate rules.json 2024.csv --time applied -o health.html",
    "evaluate rules.json postgresql://localhost/shop --table orders",
)
@taking(COLUMNS, LEARNING, READING, DATABASE)
def evaluate(
    first: str = _argument("RULES|DATA", "A rule file to score, or a table to cross-validate."),
    data: str | None = _argument(
        "DATA", "New rows for the rule file: a table or a database URL.", None
    ),
    folds: int | None = _option("--folds", "N", "For cross-validation. Default: 5."),
    sizes: bool = _switch("--sizes", "Also cross-validate trees of 2, 3, 4, 6, 8, 12… rules."),
    every: str | None = _option(
        "--every", "PERIOD", "With RULES and --time: day, week, month or quarter. Default: month."
    ),
    min_accuracy: float | None = _option(
        "--min-accuracy", "SHARE", "Exit 1 below this, as in 0.9."
    ),
    min_recall: list[str] | None = _option(
        "--min-recall",
        "SHARE",
        "Exit 1 if a class is below this (with --positive, that class). LABEL=SHARE names one.",
    ),
    min_precision: str | None = _option(
        "--min-precision", "SHARE", "Exit 1 if fewer of the flagged rows are cases, as in 30%."
    ),
    max_flagged: str | None = _option(
        "--max-flagged", "N", "Exit 1 if more are flagged: a share such as 2%, or N rows."
    ),
    fail_on_drift: bool = _switch(
        "--fail-on-drift",
        "Exit 1 on a broken limit, a change beyond chance, or rules with no figures.",
    ),
    as_json: bool = _switch("--json", "Print JSON, for programs."),
    outputs: list[str] | None = REPORT_FILES,
    **given: Any,
) -> None:
    """Cross-validate learning options, or score saved rules on new rows."""
    from rulegen.cli import evaluate

    gates = evaluate.Gates(
        min_accuracy, min_recall or [], fail_on_drift, min_precision, max_flagged
    )
    given["every"] = every
    raise typer.Exit(evaluate.run(first, data, folds, sizes, gates, as_json, outputs or [], given))


@command(
    "verify rules.json",
    "verify rules.json rules.py --data data.tsv",
    "verify rules.json rules.sql --db postgresql://localhost/shop --table orders",
)
@taking(SQL_NAMES, table(EmitOptions, "as_name"), READING)
def verify(
    rules: str = RULES,
    code: str | None = _argument(
        "CODE",
        "A .py, .sql, .js, .java, .go or .cs file. It is executed. Default: fresh Python and SQL.",
        None,
    ),
    data: str | None = _option("--data", "FILE", "Check these real rows too."),
    db: str | None = _option("--db", "URL", "Run the SQL in this database. Nothing is written."),
    table: str | None = _option(
        "--table", "NAME", "Check the rows and column types of this table in --db."
    ),
    **given: Any,
) -> None:
    """Prove that code gives the answers of the rules.

    CODE is executed, so verify only code that you would run.
    """
    from rulegen.api import load

    verification = load(rules).verify(code, data, db, table, **given)
    terminal.show(str(verification))
    raise typer.Exit(int(not verification.passed))


@command("diff approved.json rules.json", "diff approved.json rules.json data.tsv -o change.html")
@taking(READING)
def diff(
    old: str = _argument("OLD", "A rule file."),
    new: str = _argument("NEW", "Another rule file."),
    data: str | None = _argument("DATA", "A table, to count the rows affected.", None),
    all_regions: bool = _switch("--all-regions", "Also list regions that have no row in DATA."),
    max_changed: str | None = _option(
        "--max-changed", "SHARE", "Exit 0 if at most this share of DATA changes, as in 0.5%."
    ),
    as_json: bool = _switch("--json", "Print JSON, for programs."),
    outputs: list[str] | None = REPORT_FILES,
    **given: Any,
) -> None:
    """Show where two rule files answer differently. Exits 0 if nowhere."""
    from rulegen.cli import diff

    raise typer.Exit(
        diff.run(old, new, data, all_regions, max_changed, as_json, outputs or [], given)
    )


@command(
    "edit rules.json --move age=35.5:35 --answer R3=decline --data loans.csv -o new.json",
    "edit rules.json --add 'age < 18 and country in (FR, DE) -> decline' -o new.json",
)
@taking(table(EditOptions), HOLDOUT, READING)
def edit(
    rules: str = RULES,
    data: str | None = _option(
        "--data", "FILE", "Recount on this table, and show who is affected."
    ),
    outputs: list[str] | None = NEW_RULES,
    **given: Any,
) -> None:
    """Change approved rules: a threshold, an answer, a split, or a rule of your own."""
    from rulegen.cli import revision

    terminal.protect(outputs or (), given["holdout"])
    revision.run(rules, outputs, [data], lambda model: model.edit(data, **given))


@command(
    "refresh rules.json march.csv -o new.json", "refresh rules.json march.csv --relearn -o new.json"
)
@taking(READING, DATABASE)
def refresh(
    rules: str = RULES,
    data: str = _argument("DATA", "New rows: a table or a database URL."),
    outputs: list[str] | None = NEW_RULES,
    relearn: bool = _switch(
        "--relearn", "Learn afresh from DATA, with the options that RULES were learned with."
    ),
    **given: Any,
) -> None:
    """Keep the rules that still hold on new rows, and mend the others."""
    from rulegen.cli import revision

    inputs = [data, given["table"]]
    revision.run(rules, outputs, inputs, lambda old: old.refresh(data, relearn=relearn, **given))


@command("gains weather.tsv --steps", "gains rules.json data.tsv --at R3 --holdout 25%")
@taking(COLUMNS, table(LearnOptions, "max_depth", "min_leaf", "min_gain"), HOLDOUT, READING)
def gains(
    first: str = _argument("DATA|RULES", "A table, or - for stdin. With --at, a rule file."),
    data: str | None = _argument("DATA", "The table, after a rule file.", None),
    steps: bool = _switch("--steps", "Show the working at every node of the ID3 tree."),
    at: str | None = _option("--at", "ID", "Show the best splits at this rule or node."),
    as_json: bool = _switch("--json", "With --at: print JSON, for programs."),
    **given: Any,
) -> None:
    """Show the gain of each column, in a table or among the rows of one rule."""
    from rulegen.cli import gains

    if data is None and at is None and not as_json:
        gains.of_table(first, steps, given)
    else:
        gains.at_rule(first, data, at, steps, as_json, given)


@command("inspect export.xlsx --sheet 2024")
@taking(COLUMNS, READING)
def inspect(data: str = DATA, **given: Any) -> None:
    """Show how each column of a table is read."""
    from rulegen.cli import inspect

    inspect.run(data, given)
