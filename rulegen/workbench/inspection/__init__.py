"""What the inspector shows of a node or a rule, and of a split that is being shaped there."""
