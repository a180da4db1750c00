"""SQL dialects, each a record of how it differs from the portable one."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from pathlib import Path

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model.columns.column import NO_VALUE, Label, show
from rulegen.model.columns.terms import Term

TIME = "'(T|:|,? +)[0-9][0-9]?:.*'"


def _standard(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _backslashed(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    return "'" + escaped.replace("\n", "\\n").replace("\r", "\\r") + "'"


def _postgres(text: str) -> str:
    """E'' means the same whatever standard_conforming_strings says."""
    return "E" + _standard(text.replace("\\", "\\\\")) if "\\" in text else _standard(text)


def _mysql(text: str) -> str:
    """Hexadecimal means the same whatever NO_BACKSLASH_ESCAPES says."""
    return f"_utf8mb4 x'{text.encode().hex()}'" if "\\" in text else _standard(text)


def _sqlserver(text: str) -> str:
    """A backslash before a line break would vanish with it."""
    return " + ".join("N" + _standard(part) for part in re.split(r"(?<=\\)(?=[\r\n])", text))


@cache
def _keywords() -> frozenset[str]:
    lines = Path(__file__).with_name("keywords.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if line[:1] != "#" for word in line.split())


@dataclass(frozen=True)
class Dialect:
    """In the patterns, {c} is the column, {t} its trimmed text, and {n} that as a plain number.

    A stored number is cast itself, as its text may have fewer digits. So a single-precision
    value counts as the double that it equals, here as everywhere.
    """

    name: str = "portable"
    quotes: str = '""'
    plain_name: str = "[A-Za-z][A-Za-z0-9_]*"
    bad_name: str = r"\A\Z"
    bad_table_name: str = ""  # where it differs; a quoted name may then hold a whole path
    name_limit: tuple[int, str] = (10**6, "characters")
    fold: Callable[[str], object] = lambda name: name.encode().lower()
    upper_case: bool = False  # it stores a name that has no quotes in upper case
    string: Callable[[str], str] = _standard
    exact: str = "{}"  # text that compares byte for byte
    exact_string: str = "{}"
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    double: str = "DOUBLE"
    long_doubles: bool = False  # parses numbers through 80-bit floats, as SQLite did until 3.43
    whole_suffix: str = ""
    narrows_literals: bool = False  # to single precision, beside a column of that type
    round: str = "ROUND"  # of a double, to a whole one of any size
    day: str = "CAST({c} AS DATE)"
    day_literal: str = "DATE '{}'"
    deepest: int = 100
    # For derived values. Each operator has its own spellings too.
    integer: str = "INTEGER"
    modulo: str = "{} % {}"
    from_days: str = "(DATE '1970-01-01' + {})"
    hour: str = "EXTRACT(HOUR FROM CAST({c} AS TIMESTAMP))"
    unlowered: str | None = None  # the letters that LOWER may get wrong, if not all beyond ASCII
    exact_like: str = ""  # where `exact` would not do
    escape: str = "!"  # in LIKE. With a backslash, there is no ESCAPE clause.
    without_nan: str = "NULLIF({}, 'NaN')"
    # The rest is for tables loaded as raw text.
    always_untyped: bool = False
    guesses_booleans: bool = False  # its CSV reader turns Yes and No into booleans
    text: str = "CAST({c} AS VARCHAR)"
    boolean_text: str = "{t}"
    to_number: str = ""
    to_day: str = "TRY_CAST(LEFT({t}, 10) AS DATE)"
    parse_day: str = ""  # with {f}, a format written in `directives`
    parse_month: str = ""  # where `parse_day` does not take a month for its first day
    directives: Mapping[str, str] = field(default_factory=dict)

    def refuse(self, what: str, advice: str) -> RulegenError:
        return RulegenError(f"The {self.name} dialect cannot express {what}. {advice}")

    def term(self, text: str, cast: bool = True) -> Term:
        """For arithmetic. Engines differ on dividing whole numbers, so // is spelt out.

        Only where `text` is a whole number does % work without the cast.
        """
        syntax = {sign: f"{{}} {sign} {{}}" for sign in "+-*/"}
        floor = "FLOOR({} / {}.0)"
        floor = f"CAST({floor} AS {self.integer})" if cast else floor
        return Term(text, syntax | {"number": "{}", "%": self.modulo, "//": floor})

    def identifier(self, name: str) -> str:
        if self.upper_case and re.fullmatch('"[^"]+"', name):  # no other way names a lower-case one
            return self._quoted(name[1:-1], self.bad_name)
        return self._name(name, self.bad_name)

    def _name(self, name: str, bad: str) -> str:
        if not re.fullmatch(self.plain_name, name):
            return self._quoted(name, bad)
        in_quotes = self._quoted(name.upper() if self.upper_case else name, bad)
        return in_quotes if name.lower() in _keywords() else name

    def _quoted(self, name: str, bad: str) -> str:
        limit, unit = self.name_limit
        if len(name.encode() if unit == "bytes" else name) > limit:
            raise self.refuse(
                f"the name {quoted(name)}: it is over {limit} {unit}", "Use --rename."
            )
        if found := re.search(rf"\x00|\A\Z|{bad}", name):
            raise self.refuse(f"{found[0]!r} in the name {quoted(name)}", "Use --rename.")
        opening, closing = self.quotes[0], self.quotes[1]
        return opening + name.replace(closing, closing * 2) + closing

    def table(self, name: str) -> str:
        """Dots part schema from table. A part in quotes, backticks or brackets stays quoted."""
        part = r'"(?:[^"]|"")+"|`[^`]+`|\[[^\]]+\]|[^."`\[][^.]*'
        if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", name):
            raise RulegenError(f"{quoted(name)} is no table name. Write TABLE or SCHEMA.TABLE.")
        bad = self.bad_table_name or self.bad_name
        return ".".join(
            self._quoted(p[1:-1].replace('""', '"'), bad) if p[0] in '"`[' else self._name(p, bad)
            for p in re.findall(part, name)
        )

    def literal(self, value: Label) -> str:
        if isinstance(value, bool):
            return self.booleans[value]
        if isinstance(value, int):
            return str(value)
        if isinstance(value, float):
            text = self.number(value)  # with an exponent, so that it comes back as a double
            return text if "e" in text else text + "e0"
        if "\0" in value:
            raise self.refuse(f"the NUL character in {quoted(value)}", "Remove it from the table.")
        return self.string(value)

    def as_double(self, sql: str) -> str:
        return f"CAST({sql} AS {self.double})"

    def exact_literal(self, text: str) -> str:
        return self.exact_string.format(self.literal(text))

    def number(self, value: float) -> str:
        """The shortest literal that the engine reads as this very double."""
        text = show(value)
        digits = len(re.sub(r"e.*|\D", "", text).lstrip("0"))
        if self.long_doubles and 0 < abs(value) < 1e-290:
            return f"({value * 2.0**124:.16e} / {2**62} / {2**62})"  # SQLite scales these twice
        if self.long_doubles and not (digits <= 15 and _survives_two_roundings(text, value)):
            return f"{value:.16e}"
        if "e" in text:
            return text
        if self.narrows_literals and not _is_single(value):
            return text + "e0"
        # A long decimal literal becomes a double by a division that can be one bit off.
        return text + ("e0" if digits > 15 else "" if "." in text else self.whole_suffix)


def _is_single(value: float) -> bool:
    return (math.frexp(value)[0] * 2**24).is_integer()


def _survives_two_roundings(text: str, value: float) -> bool:
    unit = Fraction(2) ** (math.frexp(value)[1] - 64)
    exact_scale = not value or 1e-12 < abs(value) < 1e22
    return exact_scale and float(round(Fraction(text) / unit) * unit) == value


_NO_VALUE = f"({', '.join(map(_standard, NO_VALUE))})"
_NUMBER = "'^[-+]?[.0-9]+([eE][-+]?[0-9]+)?$'"
_NAMED = (
    Dialect(
        plain_name="[a-z][a-z0-9_]*",
        name_limit=(63, "bytes"),
        double="DOUBLE PRECISION",
        long_doubles=True,
        day="DATE({c})",
        from_days="",
        hour="CAST(SUBSTR(CAST({c} AS TEXT) || ' 00', 12, 2) AS INTEGER)",
        day_literal="'{}'",
        guesses_booleans=True,
        text="CAST({c} AS TEXT)",
        narrows_literals=True,
        to_number=(
            f"CASE WHEN UPPER({{n}}) IN {_NO_VALUE} THEN NULL WHEN {{n}} = {{t}} THEN CAST({{c}} AS"
            " DOUBLE PRECISION) ELSE CAST({n} AS DOUBLE PRECISION) END"
        ),
        to_day=f"CASE WHEN UPPER({{t}}) NOT IN {_NO_VALUE} THEN DATE(SUBSTR({{t}}, 1, 10)) END",
    ),
    Dialect(
        "sqlite",
        quotes="``",  # a misspelt name in double quotes would be taken for a string
        double="REAL",
        from_days="DATE({} * 86400, 'unixepoch')",
        long_doubles=True,
        day_literal="'{}'",
        always_untyped=True,
        text="{c}",
        to_number=(
            "CASE WHEN {c} = CAST({c} AS NUMERIC) THEN CAST({c} AS REAL)"
            " WHEN {t} GLOB '−*[0-9]' THEN -SUBSTR({t}, 2) END"
        ),
        to_day="DATE(SUBSTR({t}, 1, 10))",
    ),
    Dialect(
        "duckdb",
        unlowered="ς",
        guesses_booleans=True,
        narrows_literals=True,
        to_number="NULLIF(COALESCE(TRY_CAST({c} AS DOUBLE), TRY_CAST({n} AS DOUBLE)), 'NaN')",
        parse_day=f"CAST(TRY_STRPTIME(REGEXP_REPLACE({{t}}, {TIME}, ''), {{f}}) AS DATE)",
        directives={directive: f"%{directive}" for directive in "dmbBYy"},
    ),
    Dialect(
        "postgres",
        plain_name="[a-z][a-z0-9_]*",
        name_limit=(63, "bytes"),
        fold=str,
        string=_postgres,
        double="double precision",
        text="CAST({c} AS text)",
        to_number=(
            "CASE WHEN {n} !~* '^([-+.0-9]|inf)' THEN NULL WHEN PG_TYPEOF({c}) = REGTYPE 'real'"
            " THEN CAST({n} AS real) ELSE CAST({n} AS double precision) END"
        ),
        to_day="CASE WHEN {t} ~ '^[0-9]{{4}}-..-..' THEN CAST(LEFT({t}, 10) AS date) END",
        parse_day=(
            f"CASE WHEN {{t}} ~ '^[^#]*[0-9]' THEN TO_DATE(REGEXP_REPLACE({{t}}, {TIME}, ''),"
            " {f}) END"
        ),
        directives={"d": "DD", "m": "MM", "b": "Mon", "B": "Month", "Y": "YYYY"},
    ),
    Dialect(
        "mysql",
        quotes="``",
        bad_name=r"[\U00010000-\U0010ffff]|\s\Z",
        name_limit=(64, "characters"),
        fold=str.lower,
        string=_mysql,
        integer="SIGNED",
        from_days="(DATE '1970-01-01' + INTERVAL {} DAY)",
        hour="HOUR(CAST({c} AS DATETIME))",
        without_nan="{}",
        # The text of a BIT(1) is its byte.
        boolean_text="REPLACE(REPLACE({t}, _utf8mb4 x'00', '0'), _utf8mb4 x'01', '1')",
        exact="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
        text="CONVERT({c} USING utf8mb4)",
        to_number=(
            f"CASE WHEN {{t}} REGEXP {_NUMBER} THEN CAST({{c}} AS DOUBLE)"
            f" WHEN {{n}} REGEXP {_NUMBER} THEN CAST({{n}} AS DOUBLE) END"
        ),
        parse_month=(
            "CASE WHEN {t} REGEXP '^[^#]*[0-9]' THEN STR_TO_DATE(CONCAT('1 ', {t}), CONCAT('%d ',"
            " {f})) END"
        ),
        to_day="CASE WHEN {t} REGEXP '^[0-9]{{4}}-..-..' THEN CAST(LEFT({t}, 10) AS DATE) END",
        parse_day=(
            f"CASE WHEN {{t}} REGEXP '^[^#]*[0-9]' THEN STR_TO_DATE(REGEXP_REPLACE({{t}}, {TIME},"
            " ''), {f}) END"
        ),
        directives={"d": "%d", "m": "%m", "b": "%b", "B": "%M", "Y": "%Y"},
    ),
    Dialect(
        "spark",
        quotes="``",
        bad_name=r"\$\{",  # Spark substitutes ${...} before it parses
        fold=str.lower,
        string=lambda text: _backslashed(text).replace("${", "\\u0024{"),
        round="RINT",
        from_days="DATE_FROM_UNIX_DATE({})",
        hour="HOUR({c})",
        unlowered="İΣς",
        without_nan="NANVL({}, NULL)",
        whole_suffix="e0",  # without ANSI mode, '2.7' <= 2 is true
        text="CAST({c} AS STRING)",
        to_number="NANVL(COALESCE(TRY_CAST({c} AS DOUBLE), TRY_CAST({n} AS DOUBLE)), NULL)",
        parse_day=f"CAST(TRY_TO_TIMESTAMP(REGEXP_REPLACE({{t}}, {TIME}, ''), {{f}}) AS DATE)",
        directives={"d": "d", "m": "M", "b": "MMM", "B": "MMMM", "Y": "yyyy"},
    ),
    Dialect(
        "sqlserver",
        quotes="[]",
        bad_name=r"\\[\r\n]",
        name_limit=(128, "characters"),
        fold=str.lower,
        string=_sqlserver,
        # A CHAR(n) value is padded with spaces.
        exact="CAST(RTRIM(CAST({} AS nvarchar(max))) AS varbinary(max))",
        exact_string="CAST({} AS varbinary(max))",
        booleans=("0", "1"),
        double="float",
        day_literal="'{}'",
        deepest=10,
        from_days="DATEADD(day, {}, CAST('1970-01-01' AS date))",
        hour="DATEPART(hour, CAST({c} AS datetime2))",
        exact_like="{} COLLATE Latin1_General_100_BIN2",
        without_nan="{}",
        text="CAST({c} AS nvarchar(max))",
        # An empty string would be cast to 0, or to the first of January 1900.
        to_number=(
            "CASE WHEN {n} <> '' THEN ISNULL(TRY_CAST({c} AS float), TRY_CAST({n} AS float)) END"
        ),
        # Style 126 writes a stored datetime in ISO form. The default is "Jan  1 2020".
        to_day="TRY_CAST(NULLIF(LEFT(TRIM(CONVERT(nvarchar(max), {c}, 126)), 10), '') AS date)",
        narrows_literals=True,
    ),
    Dialect(
        "bigquery",
        quotes="``",
        bad_name=r'[!"$()*,./;?@\[\\\]^`{}~\r\n]',
        bad_table_name=r"[`\\\r\n]",
        name_limit=(300, "characters"),
        fold=str.lower,
        string=_backslashed,
        double="FLOAT64",
        integer="INT64",
        modulo="MOD({}, {})",
        from_days="DATE_FROM_UNIX_DATE({})",
        unlowered="İΣς",
        escape="\\",
        without_nan="IF(IS_NAN({0}), NULL, {0})",
        text="CAST({c} AS STRING)",
        to_number="SAFE_CAST(NULLIF(UPPER({n}), 'NAN') AS FLOAT64)",
        to_day="SAFE_CAST(LEFT({t}, 10) AS DATE)",
    ),
    Dialect(
        "snowflake",
        plain_name="[A-Za-z_][A-Za-z0-9_$]*",
        upper_case=True,
        from_days="DATEADD(day, {}, DATE '1970-01-01')",
        hour="HOUR(CAST({c} AS TIMESTAMP_NTZ))",
        unlowered="İΣς",
        name_limit=(255, "characters"),
        fold=lambda name: name.upper() if name.isascii() and name.isidentifier() else name,
        string=_backslashed,
        # Its text of a stored number is rounded, and TRY_TO_DOUBLE takes only text.
        to_number=(
            "NULLIF(CASE WHEN TRY_TO_DOUBLE({t}) IS NOT NULL AND {n} = {t} THEN CAST({c} AS DOUBLE)"
            " ELSE TRY_TO_DOUBLE({n}) END, 'NaN')"
        ),
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _NAMED}
ALIASES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "sqlserver"}


def find_dialect(name: str | None) -> Dialect:
    wanted = (name or "portable").lower()
    if dialect := DIALECTS.get(ALIASES.get(wanted, wanted)):
        return dialect
    raise RulegenError(f"--dialect: {quoted(name)} is unknown. {suggest(wanted, DIALECTS)}")
