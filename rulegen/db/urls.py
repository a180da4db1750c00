"""Tell a database from a file, and keep its password out of messages."""

import re
from typing import Any
from urllib.parse import unquote

from rulegen.data.sources import is_url
from rulegen.errors import RulegenError
from rulegen.options import DatabaseOptions

# Up to the last @, so that a password with an unescaped @ or / is hidden whole.
PASSWORD = re.compile(r"(?s)(?:^[^@]*?(?://[^:/@]*):)(.*)(?=@)")
PARAMETER = re.compile(r"(?i)(?:password|passwd|pwd|token|secret\w*)=([^&; ]*)")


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
    return re.split("[+:]", url)[0].lower()


def masked(url: str) -> str:
    for pattern in (PASSWORD, PARAMETER):
        url = pattern.sub(lambda found: found[0].removesuffix(found[1]) + "***", url)
    return url


def secrets(url: str) -> list[str]:
    """Every way in which a driver might repeat a password or a part of it, longest first."""
    found = [*PASSWORD.findall(url), *PARAMETER.findall(url)]
    found += [part for secret in found for part in re.split("[@/?#:]", secret)]
    spellings = {spell(secret) for secret in found for spell in (str, unquote, str.lower)}
    return sorted(spellings - {""}, key=len, reverse=True)
