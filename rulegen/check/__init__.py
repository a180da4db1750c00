"""Questions about finished rules: how good, whether the code agrees, what changed."""
