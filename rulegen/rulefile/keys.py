"""The keys of the rule file. Users' files and templates rely on each."""

FORMAT = "rulegen"
NEWEST = 2

FILE = (
    *("$schema", "format", "version", "target", "target_by_default", "classes", "ordered"),
    *("recounted", "options", "fingerprint", "columns", "rules", "fallbacks", "tree"),
)
# Beside a column's name and kind, with the field of `Spelling` that each one holds.
SPELLING = {
    "missing": "missing",
    "decimal": "decimal",
    "thousands": "thousands",
    "symbols": "symbols",
    "date_format": "date_format",
    "spellings": "unclean",
}
FIGURES = ("rows", "correct", "coverage", "accuracy", "accuracy_low", "lift", "rate")
RULE = ("id", "name", "note", "when", "then", "counts", *FIGURES)
CONDITION = ("column", "in", "not_in", "above", "up_to", "missing")
