"""Word vectors from counts."""
