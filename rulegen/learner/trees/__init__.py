"""Search splits, and grow, prune and round trees."""
