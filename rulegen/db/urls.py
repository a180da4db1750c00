"""Tell a database from a file, and keep its password out of messages."""

import re
from typing import Any
from urllib.parse import unquote

from rulegen.errors import RulegenError
from rulegen.formats.sources import is_url
from rulegen.options import DatabaseOptions

SECRET_KEY = re.compile(r"(?i)(?:pass|pwd|token|secret|key)\w*\s*=\s*")


def is_database(source: Any, options: DatabaseOptions) -> bool:
    """A URL, or a Spark DataFrame. The options are refused for anything but a URL."""
    if isinstance(source, str) and is_url(source):
        return True
    if options.given:
        raise RulegenError(
            "--table and --query need a database URL as the source, such as duckdb:///sales.duckdb."
        )
    return type(source).__module__.startswith("pyspark.sql")


def scheme(url: str) -> str:
    return re.split("[+:]", url)[0].lower() if "://" in url else ""


def masked(url: str) -> str:
    """Only the parts that are known to be no secret: scheme, user, host, port and path."""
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
    """Every way in which a driver might repeat a password or a part of it, longest first."""
    rest = url.partition("://")[2]
    credentials = rest.rpartition("@")[0] or re.split("[/?]", rest)[0]
    found = [credentials.partition(":")[2]] if "@" in rest or "***" in masked(url) else []
    found += [url[key.end() :].split("&")[0] for key in SECRET_KEY.finditer(url)]
    found += [part for secret in found for part in re.split("[@/?#:;= ]", secret)]
    spellings = {spell(secret) for secret in found for spell in (str, unquote, str.lower)}
    return sorted(spellings - {""}, key=len, reverse=True)
