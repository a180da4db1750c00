"""Apply a rule set to a whole table at once."""
