"""Connections to databases, and counting inside them."""
