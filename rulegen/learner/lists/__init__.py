"""Choose ordered lists."""
