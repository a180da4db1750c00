"""Recognise text that points to people: names, contact details, and sentences that may hold them.

The patterns are for Arrow, whose regular expressions know Unicode's classes and scripts.
"""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.learner.screening.identifiers import FEW
from rulegen.table import names

SAMPLE = 1000  # values that a column is judged by
# The shares of a column's values that must match a pattern which is sure, telling, or only a hint.
ANY, MANY, MOST = 0.05, 1 / 3, 0.85

EMAIL = r"[^\s@]+@[^\s@]+\.\pL{2,}"
PHONE = (
    r"\+\d{1,3}[ (.-]*\d(?:[ ().-]{0,2}\d){7,}|\(\d{2,5}\) ?\d{2,4}[ .-]?\d\d[ .-]?\d\d"
    r"|\b\d{3}[ .-]\d{3}[ .-]\d{4}\b|\b0\d(?:[ .]\d\d){4}\b"
)
# Codes and ranges can look like these, so a few of them prove nothing.
SHORT_PHONE = r"\b\d{3}-\d{3}[1-9]\b|\b0\d{1,4}[ /-]?\d{3,4}[ -]?\d{4}\b|\b1[3-9]\d{9}\b"
STREET = (
    r"(?i)\b\d+\pL?,? (?:\S+ ){1,3}(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd"
    r"|way|court|ct|place|square|close|terrace)\.?(?:$|,| \d| apt| suite)"
    r"|\d,? (?:rue|avenue|calle|rua) |^(?:rua|calle|via|avda\.?) .*\d"
    r"|(?:stra(?:ss|ß)e|str\.|weg|straat|gatan|vej) \d"
)
CAPITALISED = r"\p{Lu}(?:['’]\p{Lu})?\p{Ll}[\pL'’-]*"
TITLES = ("mr", "mrs", "ms", "miss", "master", "dr", "prof", "rev", "sir", "herr", "frau", "mme")
TITLED_NAME = rf"\b(?i:mr|mrs|ms|miss|dr|herr|frau|mme)\.? {CAPITALISED}"
FULL_NAME = rf"^{CAPITALISED},?(?: (?:\p{{Lu}}\.?|van|von|de|der|da|{CAPITALISED}))? {CAPITALISED}$"
# Titles of products and jobs can be long too, but have no pronouns, auxiliaries or full stops.
SENTENCE = (
    r"^(?:\S+\s+){3,}\S*\p{Ll}{3}[.!?]$|^(?:\S+\s+){2,}(?:\p{Ll}\S*\s+){9}|.{5}[。！？]"
    rf"|^\p{{Ll}}+ (?:\S+ )*{CAPITALISED} {CAPITALISED}"
    rf"|\b\p{{Ll}}+ {CAPITALISED} {CAPITALISED},? \p{{Ll}}{{4}}"
    r"|\b(?:[Ww]e|[Yy]ou|[Hh]e|[Ss]he|[Tt]hey|[Mm]y|his|her|is|are|was|were|has|have|had|will"
    r"|would|[Pp]lease|wants|asked|called|said|says) \S+ \S"
)

NAME_IN_A_SENTENCE = (
    rf"\b\p{{Ll}}+[,:]? {CAPITALISED} {CAPITALISED}|^{CAPITALISED} {CAPITALISED} \p{{Ll}}"
    rf"|{TITLED_NAME}"
)
# In a sentence with one of these, a word that varies may be a name, even without a capital.
ABOUT_SOMEONE = (
    r"(?i)\b(?:call|contact|ask|tell|phone|e-?mail|meet|visit|spoke|speak|dear|customer|client"
    r"|patient|said|says)(?:ed|d|s)?\b|联系|致电|客户|先生|女士"
)
# These are too loose to tell anything alone, but they confirm what a heading suggests.
LIKE_A_PHONE_OR_EMAIL = r"(?:\d\D{0,2}){6}|@"
LIKE_AN_ADDRESS = r"\S\s+\S|\p{Han}|@|\d[.:]\d"
LIKE_A_NAME = r"^\pL[\pL\pM\pZ.,'’-]+$"

# Arrow takes milliseconds to compile each pattern above. Contact details and sentences have at
# least an @, seven digits, three words or another script, so plain categories are spared that.
MAY_POINT_TO_SOMEONE = re.compile(r"@|(?:\d\D{0,3}){7}|\s\S+\s|[\u2e80-\uffff]")
CHARACTER_CLASS = re.compile(r"\[[^]]+\]|\\p(?:\w|\{\w+\})")
ASCII_CLASSES = {r"\pL": "A-Za-z", r"\p{Lu}": "A-Z", r"\p{Ll}": "a-z"}

NAMES, CONTACTS, SENTENCES = "people's names", "contact details", "free text"


def sample_of(values: Sequence[object]) -> pa.Array:
    return pa.array(values[:: 1 + len(values) // SAMPLE], pa.string())


def share_matching(texts: pa.Array, pattern: str) -> float:
    if pc.all(pc.string_is_ascii(texts)).as_py():
        pattern = _for_ascii(pattern)
    return float(pc.mean(pc.match_substring_regex(texts, pattern)).as_py() or 0)


def _for_ascii(pattern: str) -> str:
    """Narrow a pattern's Unicode classes to their ASCII members, which compile far faster."""

    def narrowed(match: re.Match[str]) -> str:
        members = match[0].removeprefix("[").removesuffix("]")
        for name, ascii_members in ASCII_CLASSES.items():
            members = members.replace(name, ascii_members)
        return f"[{members}]"

    return CHARACTER_CLASS.sub(narrowed, pattern)


def personal_content(name: str, values: Sequence[object]) -> str | None:
    """Say what a column's distinct values are, if they may point to people."""
    is_named = names.has_words(name, names.PERSONAL_NAME)
    if len(values) <= FEW and not any(MAY_POINT_TO_SOMEONE.search(str(value)) for value in values):
        return NAMES if is_named else None
    texts = sample_of(values)

    def is_confirmed(heading: str, pattern: str) -> bool:
        return names.has_words(name, heading) and share_matching(texts, pattern) >= MANY

    has_contacts = share_matching(texts, f"{EMAIL}|{PHONE}") >= ANY
    is_remark = is_confirmed(names.REMARK, r"\s\S+\s|\p{Han}")
    are_sentences = is_remark or share_matching(texts, SENTENCE) >= MANY
    if len(values) <= FEW:  # so few values are a form's fixed choices, unless they point to people
        if has_contacts:
            return CONTACTS
        if are_sentences and _mention_people(texts):
            return SENTENCES
        return NAMES if is_named else None
    if are_sentences:
        return SENTENCES
    if (
        has_contacts
        or is_confirmed(names.PHONE_OR_EMAIL, LIKE_A_PHONE_OR_EMAIL)
        or is_confirmed(names.ADDRESS, LIKE_AN_ADDRESS)
    ):
        return CONTACTS
    if names.names_a_person(name) or share_matching(texts, TITLED_NAME) >= MANY:
        return NAMES
    if names.has_words(name, names.THING):
        return None
    if is_confirmed(names.ENDS_IN_A_ROLE, LIKE_A_NAME):
        return NAMES
    if share_matching(texts, f"{SHORT_PHONE}|{STREET}") >= MANY:
        return CONTACTS
    return NAMES if _are_full_names(texts) else None


def _mention_people(sentences: pa.Array) -> bool:
    return share_matching(sentences, f"{NAME_IN_A_SENTENCE}|{SHORT_PHONE}|{STREET}") >= MANY


def _are_full_names(texts: pa.Array) -> bool:
    """Check for two or three capitalised words, of which the last varies as surnames do."""
    if share_matching(texts, FULL_NAME) < MOST:
        return False
    last_words = {text.rpartition(" ")[2] for text in texts.to_pylist()}
    return len(last_words) > MANY * len(texts)


def may_name_someone(texts: pa.Array) -> bool:
    return share_matching(texts, ABOUT_SOMEONE) >= MANY


def is_part_of_a_name(word: str, texts: pa.Array) -> bool:
    """Check whether these texts, which all have the word, nearly always write it in a name."""
    written = word.capitalize()
    in_a_name = rf"{CAPITALISED}\.? {written}|{written} {CAPITALISED}|(?i:{word})[^\s@]*@"
    return word not in TITLES and share_matching(texts, in_a_name) >= MOST
