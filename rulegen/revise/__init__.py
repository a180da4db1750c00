"""Change approved rules: by a person's edit, or by new rows."""
