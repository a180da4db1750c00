"""SQL dialects, each a record of how it differs from the portable one."""

import re

from rulegen.errors import option_error, quoted, suggest
from rulegen.model.columns.column import NO_VALUE
from rulegen.sql.syntax import TIME, Dialect, standard_string


def _backslashed(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    return "'" + escaped.replace("\n", "\\n").replace("\r", "\\r") + "'"


def _postgres(text: str) -> str:
    """E'' means the same whatever standard_conforming_strings says."""
    return (
        "E" + standard_string(text.replace("\\", "\\\\")) if "\\" in text else standard_string(text)
    )


def _mysql(text: str) -> str:
    """Hexadecimal means the same whatever NO_BACKSLASH_ESCAPES says."""
    return f"_utf8mb4 x'{text.encode().hex()}'" if "\\" in text else standard_string(text)


def _sqlserver(text: str) -> str:
    """A backslash before a line break would vanish with it."""
    return " + ".join("N" + standard_string(part) for part in re.split(r"(?<=\\)(?=[\r\n])", text))


_NO_VALUE = f"({', '.join(map(standard_string, NO_VALUE))})"
_NUMBER = "'^[-+]?[.0-9]+([eE][-+]?[0-9]+)?$'"
_OR_REPLACE = "CREATE OR REPLACE VIEW {} AS"
_SPARK_IN_UTC = (
    "(TIMESTAMP_NTZ '1970-01-01 00:00:00'"
    " + MAKE_DT_INTERVAL(0, 0, 0, UNIX_SECONDS(CAST({c} AS TIMESTAMP))))"
)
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
        replace_view=_OR_REPLACE,
        star_without="* EXCLUDE ({})",
        has_zone="TYPEOF({c}) = 'TIMESTAMP WITH TIME ZONE'",
        in_zone="TIMEZONE({z}, CAST({c} AS TIMESTAMPTZ))",
        at_offset="(TIMEZONE('UTC', CAST({c} AS TIMESTAMPTZ)) + INTERVAL '{m} minutes')",
        unlowered="ς",
        guesses_booleans=True,
        narrows_literals=True,
        to_number="NULLIF(COALESCE(TRY_CAST({c} AS DOUBLE), TRY_CAST({n} AS DOUBLE)), 'NaN')",
        parse_day=f"CAST(TRY_STRPTIME(REGEXP_REPLACE({{t}}, {TIME}, ''), {{f}}) AS DATE)",
        directives={directive: f"%{directive}" for directive in "dmbBYy"},
    ),
    Dialect(
        "postgres",
        replace_view=_OR_REPLACE,
        lateral="CROSS JOIN LATERAL",
        fence="OFFSET 0",
        has_zone="PG_TYPEOF({c}) = REGTYPE 'timestamptz'",
        in_zone="TIMEZONE({z}, CAST({c} AS timestamptz))",
        at_offset="TIMEZONE(INTERVAL '{m} minutes', CAST({c} AS timestamptz))",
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
        replace_view=_OR_REPLACE,
        names_values=False,  # MariaDB has none of the three ways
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
        replace_view=_OR_REPLACE,
        lateral="CROSS JOIN LATERAL",
        has_zone="TYPEOF({c}) = 'timestamp'",
        in_zone=f"CONVERT_TIMEZONE('UTC', {{z}}, {_SPARK_IN_UTC})",
        at_offset=f"CONVERT_TIMEZONE('UTC', {{z}}, {_SPARK_IN_UTC})",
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
        replace_view="CREATE OR ALTER VIEW {} AS",
        lateral="CROSS APPLY",
        at_offset="SWITCHOFFSET({c}, {z})",  # it knows zones only by their names in Windows
        # An hour of one digit is sought first, as the minutes look like an hour of two.
        clock=(
            "SUBSTRING({t}, COALESCE(NULLIF(PATINDEX('%[T: ][0-9]:[0-9][0-9]%', {t}), 0),"
            " NULLIF(PATINDEX('%[T: ][0-9][0-9]:[0-9][0-9]%', {t}), 0)) + 1, 20)"
        ),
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
        replace_view=_OR_REPLACE,
        star_without="* EXCEPT ({})",
        in_zone="DATETIME({c}, {z})",
        at_offset="DATETIME({c}, {z})",
        strict_booleans=True,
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
        replace_view=_OR_REPLACE,
        star_without="* EXCLUDE ({})",
        in_zone="CAST(CONVERT_TIMEZONE({z}, {c}) AS TIMESTAMP_NTZ)",
        at_offset="DATEADD(minute, {m}, CAST(CONVERT_TIMEZONE('UTC', {c}) AS TIMESTAMP_NTZ))",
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
    raise option_error("dialect", f"{quoted(name)} is unknown. {suggest(wanted, DIALECTS)}")
