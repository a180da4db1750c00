"""The words of free text that say something about the target."""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.formats.raw import Array
from rulegen.learner.data.dataset import Profile
from rulegen.learner.data.histograms import ValueCounts
from rulegen.learner.objectives.base import Objective
from rulegen.learner.objectives.information import BITS_BY_CHANCE, gain_in_bits
from rulegen.learner.screening.identifiers import FEW
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import lowered

PHRASES = 1 / 3  # a column is text if this share of its values have several words
# Text is free text, not categories, if it has more values, or this share of its rows are unique.
MOST_CATEGORIES, ALONE = 1000, 0.05
COMMON, MOST_WORDS = 10, 30  # rows with a word; words that are offered


class Vocabulary(NamedTuple):
    formulas: list[Formula]
    is_free: bool  # free text, whose whole values are of no use as categories


def may_be_text(profile: Profile) -> bool:
    column = profile.column
    return (
        column.kind == "nominal"
        and profile.distinct > FEW
        and not (column.order or profile.has_clock)
    )


def of(profile: Profile, counts: ValueCounts, objective: Objective) -> Vocabulary | None:
    """Return the features that a column's words give, or None if its values are not phrases."""
    values, sums = counts.values[: profile.distinct], counts.sums[:, : profile.distinct]
    sample = pa.array(values[:: 1 + len(values) // 1000])
    if pc.mean(pc.match_substring_regex(sample, r"\pL\pL\S*\s+\S*\pL")).as_py() < PHRASES:
        return None
    name, rows = profile.column.name, objective.rows(sums)
    words = _informative_words(pa.array(list(map(lowered, values))), sums, objective)
    formulas = [Formula("contains", (name, word)) for word in words]
    is_free = profile.distinct > MOST_CATEGORIES or (rows == 1).sum() > ALONE * profile.present
    if is_free and None in counts.values[-1:]:
        formulas.append(Formula("is filled in", (name,)))
    return Vocabulary(formulas, bool(is_free))


def _informative_words(texts: pa.Array, sums: Array, objective: Objective) -> list[str]:
    """Return the words that gain more than the best of so many would by chance, best first."""
    words, totals = _common_words(texts, sums, objective)
    bits = gain_in_bits(totals, objective.whole, objective).round(6)
    chosen = []
    significant = np.flatnonzero(bits > math.log2(len(words) or 1) + BITS_BY_CHANCE)
    for j in sorted(significant, key=lambda j: (-bits[j], words[j])):
        # A rule looks for the letters anywhere, and "it" is mostly found inside other words.
        inside = np.asarray(pc.match_substring(texts, words[j]))
        if objective.rows(sums)[inside].sum() <= 2 * objective.rows(totals[:, j]):
            chosen.append(words[j])
        if len(chosen) == MOST_WORDS:
            break
    return chosen


def _common_words(texts: pa.Array, sums: Array, objective: Objective) -> tuple[list[str], Array]:
    """Return the words of two letters or more that enough rows have, and those rows' sums."""
    spaced = pc.ascii_split_whitespace(texts)
    # Distinct tokens are few, so the slow pattern is applied only to them.
    tokens = pc.dictionary_encode(spaced.flatten())
    parts = pc.split_pattern_regex(tokens.dictionary, r"[^\pL\pM]+").take(tokens.indices)
    words = pc.dictionary_encode(parts.flatten())
    text = np.asarray(pc.list_parent_indices(spaced))[np.asarray(pc.list_parent_indices(parts))]
    pairs = np.sort(text * len(words.dictionary) + np.asarray(words.indices))
    text, word = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(words.dictionary))
    totals = np.array([np.bincount(word, term.take(text)) for term in sums]).astype(np.int64)
    kept = (objective.rows(totals) >= COMMON) & (np.asarray(pc.utf8_length(words.dictionary)) > 1)
    return words.dictionary.filter(kept).to_pylist(), totals[:, kept]
