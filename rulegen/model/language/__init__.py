"""Values, expressions and conditions as people read and type them."""
