"""The keys of the rule file. Users' files and templates rely on each."""

FORMAT = "rulegen"
NEWEST = 4

FILE = (
    *("$schema", "format", "version", "target", "target_by_default", "classes", "ordered"),
    *("recounted", "options", "fingerprint", "columns", "rules", "fallbacks", "tree"),
    *("outcome", "on_unknown", "whole", "last_id", "last_node_id", "edited_by_hand"),
    *(
        "medians",
        "decided",
        "baseline",
        "changes",
        "outlook",
        "days",
        "actions",
        "removed",
        "dropped",
    ),
    *("expected", "groups", "holdout", "provenance"),
)
# Beside a column's name and kind, with the field of `Spelling` that each one holds.
SPELLING = {
    "missing": "missing",
    "decimal": "decimal",
    "thousands": "thousands",
    "symbols": "symbols",
    "date_format": "date_format",
    "spellings": "unclean",
    "guards": "guards",
    "accounting": "accounting",
    "date_gap": "date_gap",
    "epoch": "epoch",
    "zone": "zone",
}
FIGURES = ("rows", "correct", "coverage", "accuracy", "accuracy_low", "lift", "rate")
STATISTICS = ("counts", "weights", "squared_weights", "weight", "exposure", "mean", "sd")
UNLABELLED = ("unlabelled", "unlabelled_weight", "unlabelled_squared_weights")
AUDIT = ("matches", "changed_if_dropped")
ALERTS = ("budget", "precision", "value")  # among the options
MARKS = ("role", "moved", "overruled", "by_hand", "upholds", "edited", "origin", "spare")
RULE = (
    *("id", "name", "note", *MARKS, "when", "then"),
    *(*STATISTICS, *UNLABELLED, *FIGURES, *AUDIT, "value"),
)
ROLES = ("count", "weight", "exposure")  # among the options
CONDITION = ("column", "in", "not_in", "above", "up_to", "missing")
