"""The History tab: what each step did, and the commands that repeat the steps."""
