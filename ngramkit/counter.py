"""Text to count tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from numbers import Integral
from typing import Any, overload

import numpy as np

from ngramkit.counts import OrderCounts
from ngramkit.engine.arrays import Ids, Integers, index_type
from ngramkit.engine.building import build_trie
from ngramkit.engine.counting import Counts, count_ngrams
from ngramkit.engine.trie import MAX_ORDER
from ngramkit.errors import require, require_whole, warn
from ngramkit.text.choosing import TokenizerLike, choose_tokenizer
from ngramkit.text.corpus import WordRule, read_corpus
from ngramkit.text.prose import looks_like_prose
from ngramkit.text.reading import FilePath
from ngramkit.text.sources import Text, tokenized_blocks
from ngramkit.text.tokenizers import BEGIN, Tokenizer, Whitespace
from ngramkit.text.vocabulary import Vocabulary


class NgramCounter:
    """How often each n-gram of a text occurs, at every order from 1 to `order`.

    `counter["he", "was"]` is one count, and `counter[2]` is all the bigrams'. A word becomes
    `<unk>` if it occurs fewer than `min_count` times, is not among the `max_vocabulary` commonest,
    or is outside `vocabulary` (words, or a file of one a line).
    """

    vocabulary: Vocabulary
    tokenizer: Tokenizer
    counts: Counts
    rule: WordRule

    def __init__(
        self,
        text: Text,
        order: int = 5,
        *,
        tokenizer: TokenizerLike = "whitespace",
        min_count: int = 1,
        max_vocabulary: int | None = None,
        vocabulary: FilePath | Iterable[str] | None = None,
        encoding: str = "utf-8",
    ) -> None:
        require_whole("order", order, 1)
        require(order <= MAX_ORDER, f"order can be at most {MAX_ORDER}, not {order}")
        self.tokenizer = choose_tokenizer(tokenizer)
        self.rule = word_rule(min_count, max_vocabulary, vocabulary, encoding)

        blocks = tokenized_blocks(text, self.tokenizer, encoding)
        first = list(islice(blocks, 2))
        if self.tokenizer == Whitespace() and any(map(looks_like_prose, first)):
            warn(
                f"{first[0].source} looks like running prose, but is being read as one sentence a "
                'line; consider --tokenizer prose (tokenizer="prose" in Python)'
            )
        corpus = read_corpus(chain(first, blocks), self.rule)
        name = first[0].source if first else "the text"
        require(len(corpus.stream), f"there is nothing to train on: {name} has no words")
        self.vocabulary = corpus.vocabulary
        self.counts = count_ngrams(corpus.stream, corpus.frequencies, int(order))

    @classmethod
    def from_arrays(
        cls, vocabulary: Vocabulary, counts: Counts, tokenizer: Tokenizer, rule: WordRule
    ) -> "NgramCounter":
        counter = cls.__new__(cls)
        counter.vocabulary, counter.counts = vocabulary, counts
        counter.tokenizer, counter.rule = tokenizer, rule
        return counter

    @property
    def order(self) -> int:
        return self.counts.trie.order

    @property
    def sentences(self) -> int:
        return int(self.counts.values[self.vocabulary.end])

    @property
    def tokens(self) -> int:
        """The words, and a `</s>` for each sentence."""
        return self[1].total()

    @overload
    def __getitem__(self, key: int) -> OrderCounts: ...
    @overload
    def __getitem__(self, key: str | Sequence[str]) -> int: ...
    def __getitem__(self, key: Any) -> OrderCounts | int:
        if isinstance(key, Integral):
            if not 1 <= int(key) <= self.order:
                raise IndexError(f"this counter has orders 1 to {self.order}, not {key}")
            return OrderCounts(self.vocabulary, self.tokenizer, self.counts, int(key))
        if isinstance(key, str):
            key = [key] if key in self.vocabulary else self.tokenizer.split(key)
        while len(key) > max(self.order, 2) and key[0] == key[1] == BEGIN:
            key = key[1:]
        require(len(key) <= self.order, f"only n-grams up to order {self.order} were counted")
        return self[len(key)][tuple(key)] if len(key) else 0

    def __contains__(self, ngram: str | Sequence[str]) -> bool:
        return self[ngram] > 0

    def __iter__(self) -> Iterator[OrderCounts]:
        return (self[order] for order in range(1, self.order + 1))

    def __add__(self, other: "NgramCounter") -> "NgramCounter":
        """The counts of both texts together."""
        if not isinstance(other, NgramCounter):
            return NotImplemented
        refusal = "these counters cannot be added: "
        require(self.tokenizer == other.tokenizer, refusal + "their tokenizers differ")
        require(self.order == other.order, refusal + "their orders differ")
        require(
            all(rule[:2] == (1, None) for rule in (self.rule, other.rule)),
            refusal + "rare words were already cut to <unk>; count both texts at once instead",
        )
        require(
            self.rule == other.rule,
            refusal + "words were already cut to <unk> by different vocabularies",
        )
        vocabulary = self.vocabulary.union(other.vocabulary)
        ngrams, counts = [], []
        renumbered = [
            (c.counts, vocabulary.translate(c.vocabulary.spellings)) for c in (self, other)
        ]
        for n in range(1, self.order + 1):
            ngrams.append(
                np.concatenate([ids[c.trie.ngrams(n, c.trie.level(n))] for c, ids in renumbered])
            )
            counts.append(np.concatenate([c.values[c.trie.level(n)] for c, _ in renumbered]))
        summed = sum_counts(vocabulary, ngrams, counts)
        return self.from_arrays(vocabulary, summed, self.tokenizer, self.rule)

    def __repr__(self) -> str:
        return f"<NgramCounter: order {self.order}, {self.tokens:,} tokens, {self.vocabulary!r}>"


def word_rule(
    min_count: int,
    max_vocabulary: int | None,
    vocabulary: FilePath | Iterable[str] | None,
    encoding: str,
) -> WordRule:
    require_whole("min_count", min_count, 1)
    if max_vocabulary is not None:
        require_whole("max_vocabulary", max_vocabulary, 1)
    given = None if vocabulary is None else Vocabulary.given(vocabulary, encoding)
    return WordRule(int(min_count), max_vocabulary and int(max_vocabulary), given)


def sum_counts(vocabulary: Vocabulary, ngrams: list[Ids], counts: list[Integers]) -> Counts:
    """Count tables from rows of ids, by order, that may repeat."""
    trie, nodes = build_trie(vocabulary.begin + 1, ngrams)
    values = np.zeros(len(trie.words), index_type(max(int(part.sum()) for part in counts)))
    for places, amounts in zip(nodes, counts, strict=True):
        np.add.at(values, places, amounts.astype(values.dtype))
    return Counts.of(trie, values)
