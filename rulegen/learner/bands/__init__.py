"""Learn bands: one short list that sorts the rows into decisions, from the highest rate down."""
