"""Read a policy that people wrote, as SQL or as a decision table."""
