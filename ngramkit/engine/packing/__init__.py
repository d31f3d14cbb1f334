"""From a trie's tables to the packed layout, and back."""
