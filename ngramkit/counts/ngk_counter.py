"""Saving and loading a counter as an .ngk file, with its tokenizer and vocabulary options."""

from typing import TypedDict

import numpy as np

from ngramkit.engine.trie.counts import Counts
from ngramkit.errors import require
from ngramkit.formats.ngk import Contents, read_ngk, write_ngk
from ngramkit.system.paths import FilePath
from ngramkit.text.tokenizers.tokenizer import Tokenizer
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.text.word_rule import WordRule


class _SavedRule(TypedDict):
    """A `WordRule` as the file's description holds it."""

    min_count: int
    max_vocabulary: int | None
    vocabulary: bool  # Whether the user gave the vocabulary.


def write_counter(
    path: FilePath, vocabulary: Vocabulary, counts: Counts, tokenizer: Tokenizer, rule: WordRule
) -> None:
    saved_rule = _SavedRule(
        min_count=rule.min_count,
        max_vocabulary=rule.max_vocabulary,
        vocabulary=rule.vocabulary is not None,
    )
    description = {"kind": "counter", "rule": saved_rule}
    trie, values = counts
    write_ngk(
        path,
        Contents.of(vocabulary, description, **trie._asdict(), counts=values).with_tokenizer(
            tokenizer
        ),
    )


def read_counter(
    path: FilePath, order: int | None, given_tokenizer: Tokenizer | None
) -> tuple[Vocabulary, Counts, Tokenizer, WordRule]:
    """The arguments of `NgramCounter.from_arrays`, with the counts up to `order` if it is given."""
    with read_ngk(path) as contents:
        require(contents.field("kind", str) == "counter", "it holds a model, which has no counts")
        vocabulary = contents.vocabulary()
        trie = contents.trie(vocabulary)
        require((order or 1) <= trie.order, f"its counts stop at order {trie.order}")
        values = contents.array("counts", np.uint32, np.int64, size=len(trie.words))
        counts = Counts(trie, values).truncated(order or trie.order)

        saved = contents.field("rule", _SavedRule)
        given_words = vocabulary if saved["vocabulary"] else None
        rule = WordRule.of(saved["min_count"], saved["max_vocabulary"], given_words, vocabulary.unk)
        return vocabulary, counts, contents.tokenizer(given_tokenizer), rule
