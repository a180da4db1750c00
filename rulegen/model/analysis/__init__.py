"""What follows from a rule set without any rows: regions, directions and drift."""
