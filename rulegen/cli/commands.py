"""The commands and their help. Each imports its work only when it runs, so that help is quick."""

from collections.abc import Callable
from typing import Any

import typer

from rulegen import __version__
from rulegen.cli import terminal
from rulegen.cli.flags import taking
from rulegen.cli.help import HELP_ALL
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
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h", HELP_ALL], "max_content_width": 100},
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
    return "\n".join(f"rulegen {line}" for line in lines)


DATA = _argument("DATA", "A table file, or - for standard input.")
RULES = _argument("RULES", "A JSON rule file.")
NEW_RULES = _option(
    "--output -o",
    "FILE",
    "Save the new rules to a .json file, or a report of the change to a .html file. May be"
    " repeated. Default: show the change and save nothing.",
)
OUTPUT_FILES = _option(
    "--output -o", "FILE", "Write to this file. May be repeated. Default: standard output."
)
REPORT_FILES = _option(
    "--output -o",
    "FILE",
    "Write the report to this file. A .html file gets a web page. May be repeated. Default:"
    " standard output.",
)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"rulegen {__version__}")
        raise typer.Exit


@app.callback(
    epilog=_examples(
        "inspect data.csv                      # check how the table is read",
        "compile data.csv                      # learn rules and show them",
        "compile data.csv -o rules.json        # save the rules",
        "compile rules.json -o rules.sql       # turn them into code",
        "predict rules.json new.csv            # apply them to new rows",
    )
)
def rulegen(
    version: bool = typer.Option(
        False, "--version", callback=_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Learn readable rules from a table, and compile them to Python, SQL and more."""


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
        "SOURCE",
        "A table to learn from (a file, a database URL, or - for standard input), a saved rule"
        " file, or a policy to import (SQL or a decision table).",
    ),
    to: str | None = _option(
        "--to",
        "FORMAT",
        f"The output format: {', '.join(TARGETS)}."
        " Default: chosen by the extension of --output, or else text.",
    ),
    outputs: list[str] | None = OUTPUT_FILES,
    data: str | None = _option(
        "--data", "FILE", "The table on which to count the figures of a rule file or a policy."
    ),
    **given: Any,
) -> None:
    """Learn rules or open saved ones, and write them as a listing, code or a rule file."""
    from rulegen.cli import compile

    compile.run(source, to, outputs or [None], data, given)


@command(
    "workbench loans.csv --target bad --positive 1",
    "workbench rules.json --data loans.csv",
    "workbench policy.sql --data history.csv --target fraud -o rules.json",
)
@taking(COLUMNS, LEARNING, ESTIMATE, ON_UNKNOWN, READING, POLICY)
def workbench(
    source: str = _argument(
        "SOURCE", "A table to learn from, or a rule file or policy to open with --data."
    ),
    data: str | None = _option(
        "--data", "FILE", "The table on which to count the figures of a rule file or a policy."
    ),
    output: str | None = _option(
        "--output -o",
        "FILE",
        "The file that the Save button writes. Default: the opened rule file, or rules.json.",
    ),
    holdout: str | None = _option(
        "--holdout",
        "SHARE",
        "The share of rows to keep out of learning for testing (0% for none), or a file of test"
        " rows. Default: 25%.",
    ),
    port: int | None = _option(
        "--port", "N", "The local port to listen on. Default: any free port."
    ),
    no_browser: bool = _switch(
        "--no-browser", "Print the workbench's address without opening a browser."
    ),
    **given: Any,
) -> None:
    """Explore and edit rules in a browser, and see their figures change as you work."""
    from rulegen.cli import workbench

    workbench.run(source, data, output, port or 0, not no_browser, given | {"holdout": holdout})


@command("predict rules.json new.csv -o scored.csv")
@taking(table(EmitOptions, "as_name", "reasons"), READING)
def predict(
    rules: str = RULES, data: str = DATA, outputs: list[str] | None = OUTPUT_FILES, **given: Any
) -> None:
    """Apply rules to a table, adding each row's prediction, confidence and rule ID."""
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
    folds: int | None = _option(
        "--folds", "N", "The number of cross-validation folds. Default: 5."
    ),
    sizes: bool = _switch(
        "--sizes",
        "Also cross-validate trees of 2, 3, 4, 6, 8 and more rules, to help you choose a size.",
    ),
    every: str | None = _option(
        "--every",
        "PERIOD",
        "With a rule file and --time, report on each day, week, month or quarter. Default: month.",
    ),
    min_accuracy: float | None = _option(
        "--min-accuracy",
        "SHARE",
        "Exit with status 1 if accuracy is below this share, such as 0.9.",
    ),
    min_recall: list[str] | None = _option(
        "--min-recall",
        "SHARE",
        "Exit with status 1 if the recall of any class is below this share. With --positive,"
        " only that class is checked. LABEL=SHARE sets a limit for one class. May be repeated.",
    ),
    min_precision: str | None = _option(
        "--min-precision",
        "SHARE",
        "Exit with status 1 if less than this share of the flagged rows, such as 30%, are in the"
        " positive class.",
    ),
    max_flagged: str | None = _option(
        "--max-flagged",
        "N",
        "Exit with status 1 if the rules flag more than N rows, or more than a share such as 2%.",
    ),
    fail_on_drift: bool = _switch(
        "--fail-on-drift",
        "Exit with status 1 if the rules break one of their limits, drift by more than chance"
        " explains, or have no training figures to compare with.",
    ),
    as_json: bool = _switch("--json", "Print the report as JSON."),
    outputs: list[str] | None = REPORT_FILES,
    **given: Any,
) -> None:
    """Score saved rules on new rows, or cross-validate learning on a table."""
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
        "The .py, .sql, .js, .java, .go or .cs file to run. Default: newly generated Python and"
        " SQL.",
        None,
    ),
    data: str | None = _option(
        "--data", "FILE", "Check the rows of this table as well as the generated test rows."
    ),
    db: str | None = _option("--db", "URL", "Run the SQL in this database, without writing to it."),
    table: str | None = _option(
        "--table",
        "NAME",
        "Also check the rows and column types of this table in the --db database.",
    ),
    **given: Any,
) -> None:
    """Check that generated code gives the same answers as the rule file.

    CODE is executed, so verify only code that you would run.
    """
    from rulegen.api import load

    verification = load(rules).verify(code, data, db, table, **given)
    terminal.show(str(verification))
    raise typer.Exit(int(not verification.passed))


@command("diff approved.json rules.json", "diff approved.json rules.json data.tsv -o change.html")
@taking(READING)
def diff(
    old: str = _argument("OLD", "The rule file before the change."),
    new: str = _argument("NEW", "The rule file after the change."),
    data: str | None = _argument(
        "DATA", "A table in which to count the rows whose answer changes.", None
    ),
    all_regions: bool = _switch(
        "--all-regions", "Also list the differences that affect no row of DATA."
    ),
    max_changed: str | None = _option(
        "--max-changed",
        "SHARE",
        "Exit with status 0 if the answer changes for at most this share of DATA, such as 0.5%.",
    ),
    as_json: bool = _switch("--json", "Print the report as JSON."),
    outputs: list[str] | None = REPORT_FILES,
    **given: Any,
) -> None:
    """Show where two rule files answer differently, and exit with status 1 if they do."""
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
        "--data",
        "FILE",
        "Count the rules' figures again on this table, and show which rows the edit affects.",
    ),
    outputs: list[str] | None = NEW_RULES,
    **given: Any,
) -> None:
    """Change saved rules: move a threshold, change an answer, or add or split a rule."""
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
        "--relearn", "Learn new rules from DATA, with the options that are saved in RULES."
    ),
    **given: Any,
) -> None:
    """Update saved rules on new rows, keeping the rules that still hold."""
    from rulegen.cli import revision

    inputs = [data, given["table"]]
    revision.run(rules, outputs, inputs, lambda old: old.refresh(data, relearn=relearn, **given))


@command("gains weather.tsv --steps", "gains rules.json data.tsv --at R3 --holdout 25%")
@taking(COLUMNS, table(LearnOptions, "max_depth", "min_leaf", "min_gain"), HOLDOUT, READING)
def gains(
    first: str = _argument(
        "DATA|RULES", "A table, or - for standard input. With --at, a rule file."
    ),
    data: str | None = _argument(
        "DATA", "The table, when the first argument is a rule file.", None
    ),
    steps: bool = _switch("--steps", "Show the calculation at every node of the ID3 tree."),
    at: str | None = _option(
        "--at", "ID", "Show the best splits of this rule or inner node, such as R3 or N2."
    ),
    as_json: bool = _switch("--json", "With --at, print the splits as JSON."),
    **given: Any,
) -> None:
    """Show how well each column predicts the target, in a table or within one rule."""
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
