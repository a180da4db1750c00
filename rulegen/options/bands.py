"""Read and write bands, as in 'decline 25%, refer 10%, approve'."""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

from rulegen.errors import RulegenError, quoted
from rulegen.model.tasks import Band
from rulegen.options.checks import texts

BY_SHARE, BY_RATE = "'decline 25%, refer 10%, approve'", "'decline > 40%, refer > 15%, approve'"
NUMBER = r"-?[0-9]*\.?[0-9]+(?:e-[0-9]{1,2})?"
WITH_SHARE = re.compile(rf"([^<>=%]+?)(?: *[:=] *| )({NUMBER}) ?%")
WITH_RATE = re.compile(rf"([^<>=%]+?) ?> ?({NUMBER}) ?(%?)")
ENDS_IN_NUMBER = re.compile(rf"(.+?)(?: *: *| ){NUMBER}")
NAME_ALONE = re.compile("[^<>=%]+")


def check_bands(value: Any, option: str) -> str:
    """Return the bands as a rule file records them. From Python they may be a list of texts."""
    *upper, last = bands = parse_bands(",".join(texts(value, option)), option)
    # Names such as "tier 3" are fine where the other bands are numbered too.
    is_numbered = all(ENDS_IN_NUMBER.fullmatch(band.name) for band in upper)
    if not is_numbered and (match := ENDS_IN_NUMBER.fullmatch(last.name)):
        raise RulegenError(
            f"{option}: {quoted(last.name)} looks like a share without its % sign. The last band"
            f" takes the rest, so write {quoted(match[1])} alone, or add the % sign and a band"
            f" after it, as in {BY_SHARE}."
        )
    return join_bands(bands)


def join_bands(bands: Iterable[Band]) -> str:
    return ", ".join(map(str, bands))


def parse_bands(text: str, option: str = "bands") -> tuple[Band, ...]:
    """Read and check bands. `option` is how an error names the option."""
    *upper, last = bands = [_band(" ".join(part.split()), option) for part in text.split(",")]
    if not upper:
        raise RulegenError(f"{option} needs two bands or more, as in {BY_SHARE} or {BY_RATE}.")
    names = [band.name.casefold() for band in bands]
    for band in bands:
        if names.count(band.name.casefold()) > 1:
            raise RulegenError(
                f"{option} names {quoted(band.name)} twice. Give each band its own name."
            )
    for band in upper:
        if band.share is None and band.rate is None:
            raise RulegenError(
                f"{option}: {quoted(band.name)} needs a share or a rate, as in {BY_SHARE} or"
                f" {BY_RATE}. Only the last band is a name alone."
            )
    if len({band.share is None for band in upper}) > 1:
        raise RulegenError(f"{option} takes shares or rates, not both: {BY_SHARE} or {BY_RATE}.")
    if upper[0].share is None:
        _check_rates(upper, option)
        is_the_rest = last.share is None
    else:
        rest = _share_left(upper, last, option)
        is_the_rest = last.share is None or round(last.share, 9) == rest
    if last.rate is not None or not is_the_rest:
        raise RulegenError(
            f"{option}: the last band takes the rest of the rows, so it cannot be"
            f" {quoted(str(last))}. Give its name alone, or add a band after it."
        )
    return (*upper, Band(last.name))


def _band(text: str, option: str) -> Band:
    if match := WITH_SHARE.fullmatch(text):
        band = Band(match[1], share=float(Fraction(match[2]) / 100))
    elif match := WITH_RATE.fullmatch(text):
        band = Band(match[1], rate=float(Fraction(match[2]) / (100 if match[3] else 1)))
    elif NAME_ALONE.fullmatch(text):
        band = Band(text)
    else:
        raise RulegenError(
            f"{option} cannot read {quoted(text)} as a band. Write bands as in {BY_SHARE} or"
            f" {BY_RATE}."
        )
    if band.share is not None and band.share <= 0:
        raise RulegenError(f"{option}: {quoted(text)} needs a share above 0%.")
    if band.rate is not None and not 0 < band.rate < 1:
        raise RulegenError(f"{option}: {quoted(text)} needs a rate between 0% and 100%.")
    return band


def _share_left(upper: Sequence[Band], last: Band, option: str) -> float:
    """Return the share of the last band, and refuse shares that leave it none."""
    taken = round(sum(band.share or 0 for band in upper), 9)
    if taken >= 1:
        raise RulegenError(
            f"{option}: the shares add up to {100 * taken:g}%, which leaves no rows for"
            f" {quoted(last.name)}. Keep them below 100%."
        )
    return round(1 - taken, 9)


def _check_rates(upper: Sequence[Band], option: str) -> None:
    for higher, lower in pairwise(upper):
        if (lower.rate or 0) >= (higher.rate or 0):
            raise RulegenError(
                f"{option}: the rates are out of order, as {quoted(str(lower))} follows"
                f" {quoted(str(higher))}. List the bands from the highest rate down."
            )
