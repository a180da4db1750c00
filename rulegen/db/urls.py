"""Tell a database from a file, and keep its password out of messages."""

import re
from typing import Any
from urllib.parse import unquote

from rulegen.errors import RulegenError
from rulegen.formats.sources import is_url
from rulegen.interface import option_name
from rulegen.options import DatabaseOptions

SECRET_KEY = re.compile(r"(?i)(?:pass|pwd|token|secret|key)\w*\s*=\s*")


def is_database(source: Any, options: DatabaseOptions) -> bool:
    """Whether the source is a URL or a Spark DataFrame. Only a URL takes the options."""
    if isinstance(source, str) and is_url(source):
        return True
    if options.given:
        raise RulegenError(
            f"{option_name('table')} and {option_name('query')} need a database URL as the source,"
            " such as duckdb:///sales.duckdb.",
            "table" if options.table else "query",
        )
    return type(source).__module__.startswith("pyspark.sql")


def scheme(url: str) -> str:
    return re.split("[+:]", url)[0].lower() if "://" in url else ""


def masked(url: str) -> str:
    """Return the URL with only its harmless parts: scheme, user, host, port and path."""
    if not (start := re.match(r"([A-Za-z][\w+]*:)+//", url)):
        return "the connection string"
    authority, rest = re.split("(?=[/?#;]|$)", url[start.end() :], maxsplit=1)
    if authority and "@" in rest:  # a / or ? in the password, so the parts are not what they seem
        return f"{start[0]}***"
    credentials, at, host = authority.rpartition("@")
    user, colon, _ = credentials.partition(":")
    if not re.fullmatch(r"([\w.%\[\]*-]*|\[[\w:]*\])(:\d+)?(,[\w.-]*(:\d+)?)*", host):
        host = "***"
    path = re.split("[?#;&=]", rest)[0]
    return f"{start[0]}{user}{':***' if colon else ''}{at}{host}{path}"


def secrets(url: str) -> list[str]:
    """List every form in which a driver might echo a password or part of one, longest first."""
    rest = url.partition("://")[2]
    credentials = rest.rpartition("@")[0] or re.split("[/?]", rest)[0]
    candidates = [credentials.partition(":")[2]] if "@" in rest or "***" in masked(url) else []
    candidates += [url[key.end() :].split("&")[0] for key in SECRET_KEY.finditer(url)]
    candidates += [part for secret in candidates for part in re.split("[@/?#:;= ]", secret)]
    spellings = {spell(secret) for secret in candidates for spell in (str, unquote, str.lower)}
    return sorted(spellings - {""}, key=len, reverse=True)
