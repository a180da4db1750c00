"""What people and refreshes did to a rule set."""
