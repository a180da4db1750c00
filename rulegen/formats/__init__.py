"""Files and frames as named cells, and cells as delimited text."""
