"""Files and frames to a typed, encoded table."""
