"""Open a file, stdin or frame, and hand it to the reader for its format."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import chardet

from rulegen.errors import RulegenError, note, quoted, suggest
from rulegen.formats import arff, delimited, frames, workbook
from rulegen.formats.raw import Raw
from rulegen.model import limits
from rulegen.options import ReadOptions
from rulegen.options.rows import table

# What tables are saved in. With mainframe and mail encodings allowed, `~{` reads as Chinese.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5", "euc-jp"),
)


GZIP = b"\x1f\x8b"
START = 4096  # bytes, which tell a file's format


@dataclass(frozen=True)
class File:
    """Plain files are read when they are needed, so that their bytes do not stay in memory."""

    name: str
    start: bytes
    held: bytes | None = None  # all of it, where it was unpacked or cannot be read again

    @classmethod
    def of(cls, name: str, data: bytes) -> "File":
        return cls(name, data[:START], data)

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        with _opened(self.name) if self.held is None else io.BytesIO(self.held) as stream:
            yield stream

    def read(self) -> bytes:
        with self.opened() as stream:
            return stream.read()

    @property
    def holds_rules(self) -> bool:
        start = self.start[:400].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        return self.name.lower().endswith(".json") or bool(re.match(rb'\s*\{\s*("|$)', start))


def is_url(text: str) -> bool:
    """Or any other way of writing where a database is, which may hold a password too."""
    return bool(re.match(r"(?i)\s*([a-z][\w+]+:)+//|\s*(jdbc|odbc):|.*\b(password|pwd)\s*=", text))


def open_file(path: str | os.PathLike[str] | File) -> File:
    if isinstance(path, File):
        return path
    name = os.fspath(path)
    if name == "-":
        if sys.stdin is None:
            raise RulegenError("stdin is closed. Name a file instead of -.")
        return File.of("stdin", _unpacked(sys.stdin.buffer.read(), "stdin"))
    if is_url(name):  # not repeated, as it may hold a password
        raise RulegenError(
            "A file belongs here, not a URL. To answer rows in a database, use compile --select."
        )
    with _opened(name) as stream:
        if name.lower().endswith(".json"):
            return File.of(name, stream.read(limits.RULE_FILE_BYTES + 1))
        start = stream.read(START)
        if os.path.isfile(name) and not start.startswith(GZIP):
            return File(name, start)
        return File.of(name, _unpacked(start + stream.read(), name))


@contextmanager
def _opened(name: str) -> Iterator[BinaryIO]:
    file = Path(name)
    try:
        with file.open("rb") as stream:
            yield stream
    except FileNotFoundError:
        beside = [other.name for other in file.parent.glob("*")]
        hint = suggest(file.name, beside)
        hint = hint if hint.startswith("Closest") else "Check the path."
        raise RulegenError(f"{name}: no such file. {hint}") from None
    except OSError as error:
        raise RulegenError(f"{name}: {error.strerror}. Name a file that you can read.") from None


def _unpacked(data: bytes, name: str) -> bytes:
    if not data.startswith(GZIP):
        return data
    try:
        # Seeking unpacks without keeping, so the limit is checked in little memory.
        if gzip.GzipFile(fileobj=io.BytesIO(data)).seek(limits.UNPACKED_BYTES + 1) > (
            limits.UNPACKED_BYTES
        ):
            raise RulegenError(
                f"{name} unpacks to over the limit of {limits.UNPACKED_BYTES >> 30} GB. "
                "Unpack it first, or learn through DuckDB."
            )
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise RulegenError(f"{name}: a damaged gzip file ({error}). Copy it again.") from None


def read(source: Any, reading: ReadOptions) -> Raw:
    """The cells of a path, `-`, an opened File, a frame or a list of dicts."""
    if isinstance(source, Raw):
        return source
    if isinstance(source, str | os.PathLike):
        source = open_file(source)
    if not isinstance(source, File):
        _check_options(File.of("The table", b""), reading, "a frame", ("header", "rows"))
        return frames.read(source)
    raw = _read_file(source, reading)
    if not len(raw):
        raise RulegenError(f"{raw.name} has a header but no rows. Export it again with its data.")
    return raw


@dataclass(frozen=True)
class Source:
    """An input format."""

    recognises: Callable[[File], object]
    read: Callable[[File, ReadOptions], Raw]
    name: str = ""
    lacks: tuple[str, ...] = ()  # reading options that mean nothing for it


def _starts(*marks: bytes) -> Callable[[File], bool]:
    return lambda file: file.start.startswith(marks)


def _refused(problem: str) -> Callable[[File, ReadOptions], Raw]:
    def refuse(file: File, reading: ReadOptions) -> Raw:
        raise RulegenError(problem.replace("FILE", file.name))

    return refuse


def _read_text(file: File, reading: ReadOptions) -> Raw:
    text = decode(file.read(), file.name, reading.encoding)
    if re.match(r"(?:\s|%[^\r\n]*+)*+@relation\b", text, re.IGNORECASE):
        _check_options(file, reading, "ARFF", ("delimiter", *GRID))
        return arff.read(text, file.name)
    return delimited.read(text, file.name, reading)


def _is_stata(file: File) -> bool:
    """Up to Stata 12 a file starts with its format's number, its byte order and a 1."""
    return bool(re.match(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", file.start))


GRID = ("no_header", "header", "rows")
EXPORT = "FILE is {} file, which rulegen does not read. Export it as CSV."
BY_URL = "FILE is a database. Name it by its URL: {}:///FILE --table NAME"
# The first that recognises a file reads it.
SOURCES = (
    Source(
        _starts(b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
        lambda file, reading: workbook.read(file.read(), file.name, reading),
        "a workbook",
        ("delimiter", "encoding"),
    ),
    Source(
        lambda file: file.start.startswith(b"PAR1") and b"\0" in file.start,
        lambda file, reading: frames.read_parquet(file.read(), file.name),
        "Parquet",
        ("delimiter", "encoding", "sheet", *GRID),
    ),
    Source(_is_stata, _refused(EXPORT.format("a Stata"))),
    Source(_starts(b"$FL2@", b"$FL3@"), _refused(EXPORT.format("an SPSS"))),
    Source(
        _starts(bytes(12) + b"\xc2\xea\x81", b"HEADER RECORD*******LIB"),
        _refused(EXPORT.format("a SAS")),
    ),
    Source(_starts(b"SQLite format 3"), _refused(BY_URL.format("sqlite"))),
    Source(lambda file: file.start[8:12] == b"DUCK", _refused(BY_URL.format("duckdb"))),
    Source(
        lambda file: file.holds_rules,
        _refused(
            "FILE is JSON, but a table belongs here: CSV, TSV, ARFF, Parquet or a workbook. "
            "A rule file goes before the table."
        ),
    ),
    Source(lambda file: True, _read_text, "text", ("sheet",)),
)


def _read_file(file: File, reading: ReadOptions) -> Raw:
    source = next(source for source in SOURCES if source.recognises(file))
    _check_options(file, reading, source.name, source.lacks)
    return source.read(file, reading)


def _check_options(file: File, reading: ReadOptions, kind: str, lacks: tuple[str, ...]) -> None:
    for name, row in table(ReadOptions).items():
        if name in lacks and name in reading.given:
            if name in ("sheet", "header", "rows"):  # the user means only a part of it
                raise RulegenError(f"{file.name} is {kind}, so it has no {row.flag}. Leave it out.")
            note(
                f"{file.name} is {kind}, so {row.flag} is not used for it.", choice=("unused", name)
            )


def decode(data: bytes, name: str, given: str | None = None) -> str:
    enough = 20_000 if data.isascii() else len(data)  # an accent may come in the last row
    encoding = (
        given or chardet.detect(data, max_bytes=enough, include_encodings=ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise RulegenError(
            f"{name} is a binary file, not a table. Save it as CSV, TSV, ARFF, Parquet or xlsx; "
            "if it is text, name its --encoding."
        )
    try:
        text = data.decode(encoding)
    except LookupError:
        raise RulegenError(
            f"--encoding: {quoted(encoding)} is unknown. Try utf-8, utf-16, cp1252 or gb18030."
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise RulegenError(
            f"{name}, line {line}: not {encoding} text. Name the right --encoding."
        ) from None
    if not given and not codecs.lookup(encoding).name.startswith(("ascii", "utf-8")):
        note(
            f"{name}: read as {encoding}. If its text looks wrong, name the --encoding.",
            choice=("encoding", encoding),
        )
    return text.removeprefix("\ufeff")
