"""Text to count tables."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from numbers import Integral
from typing import Any, overload

import numpy as np

from ngramkit.corpus import Corpus
from ngramkit.counts import OrderCounts
from ngramkit.engine.arrays import Ids
from ngramkit.engine.building import sum_counts
from ngramkit.engine.counting import Counts, count_ngrams
from ngramkit.engine.trie import MAX_ORDER
from ngramkit.engine.workspace import IN_MEMORY, Workspace
from ngramkit.errors import require, require_whole
from ngramkit.formats.atomic import format_suffix, replacing
from ngramkit.formats.count_files import format_counts, read_counts
from ngramkit.formats.ngk import Contents, read_ngk, write_ngk
from ngramkit.text.characters import SPACE, Character
from ngramkit.text.choosing import TokenizerLike, choose_tokenizer, restore_tokenizer
from ngramkit.text.numbering import WordRule
from ngramkit.text.reading import File, FilePath, read_blocks
from ngramkit.text.sources import Text
from ngramkit.text.tokenizers import BEGIN, Tokenizer
from ngramkit.text.vocabulary import Vocabulary


class NgramCounter:
    """How often each n-gram of a text occurs, at every order from 1 to `order`.

    `counter["he", "was"]` is one count, and `counter[2]` is all the bigrams'. A word becomes
    `<unk>` if it occurs fewer than `min_count` times, is not among the `max_vocabulary` commonest,
    or is outside `vocabulary` (words, or a file of one a line).

    Counting, and fitting models of these counts, stay within `memory`, such as "2G", by spilling to
    `temp_dir`. Given a Dask `client`, its workers do the work.
    """

    vocabulary: Vocabulary
    tokenizer: Tokenizer
    counts: Counts
    rule: WordRule
    workspace = IN_MEMORY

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
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
        client: Any = None,
    ) -> None:
        require_whole("order", order, 1, MAX_ORDER)
        corpus = Corpus(
            text,
            tokenizer=tokenizer,
            min_count=min_count,
            max_vocabulary=max_vocabulary,
            vocabulary=vocabulary,
            encoding=encoding,
            workspace=Workspace(memory, temp_dir, client),
        )
        vars(self).update(vars(self.from_corpus(corpus, order)))

    @classmethod
    def from_corpus(cls, corpus: Corpus, order: int = 5) -> "NgramCounter":
        require_whole("order", order, 1, MAX_ORDER)
        counts = count_ngrams(corpus.stream, corpus.frequencies, int(order), corpus.workspace)
        counter = cls.from_arrays(corpus.vocabulary, counts, corpus.tokenizer, corpus.rule)
        counter.workspace = corpus.workspace
        return counter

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
        key = [SPACE if token == " " and self.tokenizer == Character() else token for token in key]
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
            refusal + "rare words were already cut to <unk>; add first, and then use restricted",
        )
        require(
            self.rule == other.rule,
            refusal + "words were already cut to <unk> by different vocabularies",
        )
        vocabulary = self.vocabulary.union(other.vocabulary)
        parts = [(c.counts, vocabulary.translate(c.vocabulary.spellings)) for c in (self, other)]
        return self.from_arrays(vocabulary, _summed(vocabulary, parts), self.tokenizer, self.rule)

    def with_text(self, text: Text, *, encoding: str = "utf-8") -> "NgramCounter":
        """These counts and a further text's."""
        options = {"tokenizer": self.tokenizer, "vocabulary": self.rule.vocabulary}
        return self + NgramCounter(text, self.order, encoding=encoding, **options)  # type: ignore[arg-type]

    def restricted(
        self,
        *,
        min_count: int = 1,
        max_vocabulary: int | None = None,
        vocabulary: FilePath | Iterable[str] | None = None,
        encoding: str = "utf-8",
    ) -> "NgramCounter":
        """The counts as if these options had been given when counting."""
        rule = WordRule.of(min_count, max_vocabulary, vocabulary, encoding)
        if rule == WordRule():
            return self
        frequencies = self.counts.values[: self.vocabulary.begin + 1].astype(np.int64)
        kept, ids = rule.apply(self.vocabulary.spellings, frequencies)
        rule = rule._replace(
            min_count=max(rule.min_count, self.rule.min_count),
            max_vocabulary=rule.max_vocabulary or self.rule.max_vocabulary,
        )
        return self.from_arrays(kept, _summed(kept, [(self.counts, ids)]), self.tokenizer, rule)

    def save(self, path: FilePath) -> None:
        """An .ngk file keeps the tokenizer and options too. Any other name gives a count file."""
        if format_suffix(path) == ".ngk":
            rule = self.rule._asdict() | {"vocabulary": self.rule.vocabulary is not None}
            about = {"kind": "counter", "tokenizer": self.tokenizer.settings(), "rule": rule}
            trie, values = self.counts
            write_ngk(path, Contents.of(self.vocabulary, about, **trie._asdict(), counts=values))
            return
        with replacing(path) as file:
            file.writelines(piece.data for piece in format_counts(self.vocabulary, self.counts))

    @classmethod
    def load(
        cls,
        *files: File,
        order: int | None = None,
        tokenizer: TokenizerLike | None = None,
        encoding: str = "utf-8",
    ) -> "NgramCounter":
        """The sum of saved counters and count files, up to `order` if that is given."""
        require(files, "give at least one file of counts")
        require_whole("order", 1 if order is None else order, 1, MAX_ORDER)
        paths = [file for file in files if isinstance(file, str | os.PathLike)]
        saved = [path for path in paths if format_suffix(path) == ".ngk"]
        counters = [cls._load_ngk(path, order, tokenizer) for path in saved]
        if plain := [file for file in files if file not in saved]:
            blocks = chain.from_iterable(read_blocks(file, encoding) for file in plain)
            chosen = (
                counters[0].tokenizer if counters else choose_tokenizer(tokenizer or "whitespace")
            )
            counters.append(cls.from_arrays(*read_counts(blocks, order), chosen, WordRule()))
        return sum(counters[1:], counters[0])

    @classmethod
    def _load_ngk(
        cls, path: FilePath, order: int | None, tokenizer: TokenizerLike | None
    ) -> "NgramCounter":
        with read_ngk(path) as contents:
            about = contents.description
            require(about["kind"] == "counter", "it holds a model, which has no counts")
            vocabulary = contents.vocabulary()
            trie = contents.trie(vocabulary)
            require((order or 1) <= trie.order, f"its counts stop at order {trie.order}")
            counts = Counts(
                trie, contents.array("counts", np.uint32, np.int64, size=len(trie.words))
            )
            given = vocabulary if about["rule"]["vocabulary"] else None
            rule = WordRule.of(
                about["rule"]["min_count"], about["rule"]["max_vocabulary"], given, ""
            )
            chosen = restore_tokenizer(about["tokenizer"], tokenizer)
            return cls.from_arrays(vocabulary, counts.truncated(order or trie.order), chosen, rule)

    def __repr__(self) -> str:
        return f"<NgramCounter: order {self.order}, {self.tokens:,} tokens, {self.vocabulary!r}>"


def _summed(vocabulary: Vocabulary, parts: list[tuple[Counts, Ids]]) -> Counts:
    """Counts added up, each part's words renumbered by the ids beside it."""
    ngrams, amounts = [], []
    for order in range(1, parts[0][0].trie.order + 1):
        rows = [ids[trie.ngrams(order, trie.level(order))] for (trie, _), ids in parts]
        ngrams.append(np.concatenate(rows))
        amounts.append(np.concatenate([values[trie.level(order)] for (trie, values), _ in parts]))
    return sum_counts(vocabulary.begin + 1, ngrams, amounts)
