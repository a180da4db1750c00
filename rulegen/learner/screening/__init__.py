"""Which columns to learn from: IDs are left out, and derived values are added."""
