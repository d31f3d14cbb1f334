"""Selecting training data by perplexity, or by cross-entropy difference."""
