"""Files of documents: one format per file, and `opening.py` to choose among them."""
