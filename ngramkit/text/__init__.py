"""Reading texts, tokenizers and the vocabulary."""
