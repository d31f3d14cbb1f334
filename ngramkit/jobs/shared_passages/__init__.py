"""The n-grams and passages that two texts share."""
