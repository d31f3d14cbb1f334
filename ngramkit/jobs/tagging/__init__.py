"""Part-of-speech tagging with a hidden Markov model."""
