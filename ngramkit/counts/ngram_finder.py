"""Looking up one n-gram among counts, by the words that a user typed."""

from array import array
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from ngramkit.engine.compiling.jit import bind
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.trie.counts import Counts, find_ngram
from ngramkit.text.tokenizers.tokenizer import BEGIN, END, Tokenizer
from ngramkit.text.vocabulary import Vocabulary

Key = str | Sequence[str]


class NgramFinder:
    def __init__(self, vocabulary: Vocabulary, tokenizer: Tokenizer, counts: Counts) -> None:
        self.vocabulary, self.tokenizer, self.counts = vocabulary, tokenizer, counts
        self.order = counts.trie.order

    def tokens(self, key: Key) -> list[str]:
        """The tokens of the n-gram that a key names. Anything not yet a token is tokenized."""
        ids = self.vocabulary.ids
        if isinstance(key, str):
            return [key] if key in ids else self.tokenizer.split(key)
        return [word if word in ids else self._token_of(word) for word in key]

    def node(self, tokens: list[str]) -> int:
        """An n-gram's node in the trie, or NOT_FOUND."""
        node, _ = self._find(tokens)
        return node

    def count(self, tokens: list[str]) -> int:
        """The count of one n-gram, or 0 if it was never seen."""
        node, count = self._find(tokens)
        # No count is stored for <s>, but </s> is just as frequent.
        return self.count([END]) if node == self.vocabulary.begin else count

    def _token_of(self, word: Any) -> Any:
        is_text = isinstance(word, str)
        return (self.vocabulary.token_of(word, self.tokenizer) or word) if is_text else word

    def _find(self, tokens: list[str]) -> tuple[int, int]:
        id_of = self.vocabulary.ids.get
        ids = [id_of(token, NOT_FOUND) for token in without_repeated_begin(tokens)]
        if not 0 < len(ids) <= self.order:
            return NOT_FOUND, 0
        return self._kernel(array("i", ids).tobytes())

    @cached_property
    def _kernel(self) -> Callable[[bytes], tuple[int, int]]:
        return bind(find_ngram, self.counts, b"")

    def __reduce__(self) -> tuple[Any, ...]:
        return NgramFinder, (self.vocabulary, self.tokenizer, self.counts)


def without_repeated_begin(tokens: list[str]) -> list[str]:
    """Reduce a leading run of `<s>` to one. Textbooks pad with n - 1, but only one is stored."""
    while len(tokens) > 1 and tokens[1] == BEGIN and tokens[0] == BEGIN:
        tokens = tokens[1:]
    return tokens
