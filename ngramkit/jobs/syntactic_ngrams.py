"""Syntactic n-grams (Sidorov et al. 2014): paths from a head down through its dependents."""

from collections.abc import Iterator

import numpy as np

from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.trie.builder import sum_counts
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.errors import NgramError, require, require_whole
from ngramkit.text.inputs import inputs
from ngramkit.text.source import Source, Text
from ngramkit.text.tokenizers.tokenizer import MARKER_SPELLINGS, UNKNOWN, Whitespace
from ngramkit.text.treebanks import Tree, column_name, trees
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.text.word_rule import WordRule

_NO_HEAD = -1


def count_syntactic(
    text: Text, order: int = 3, *, field: str | None = None, lowercase: bool = False
) -> NgramCounter:
    """Count the paths of 1 to `order` words that lead down a dependency tree.

    Args:
        text: CoNLL-U files.
        order: The length of the longest paths.
        field: The column that stands for a word: `"form"`, which is the default, `"lemma"`,
            `"upos"`, `"xpos"` or `"deprel"`.
        lowercase: Whether to put the values in lower case.

    Returns:
        An `NgramCounter`, whose n-grams start at the head. They have no `<s>` or `</s>`.

    Examples:
        >>> import ngramkit as nk
        >>> with open("tree.conllu", "w") as file:
        ...     print(1, "Dogs", "dog", "NOUN", *"__", 2, "nsubj", *"__", sep="\\t", file=file)
        ...     print(2, "bark", "bark", "VERB", *"__", 0, "root", *"__", sep="\\t", file=file)
        >>> nk.count_syntactic("tree.conllu", order=2, field="lemma")["bark", "dog"]
        1
    """
    require_whole("order", order, 1, MAX_ORDER)
    values: list[str] = []
    all_heads: list[int] = []
    for own_values, own_heads in _sentences(text, field, lowercase):
        all_heads += [head if head == _NO_HEAD else len(values) + head for head in own_heads]
        values += own_values
    require(values, "there is nothing to count: the text has no words")
    vocabulary = Vocabulary.given(values)
    ids, heads = (
        np.array([vocabulary.ids[value] for value in values], np.int32),
        np.array(all_heads),
    )
    # Each word ends one path of each length, for as far up as it has heads.
    paths, tops = [ids[:, None]], np.arange(len(ids))
    for _ in range(order - 1):
        has_head = heads[tops] != _NO_HEAD
        tops = heads[tops[has_head]]
        paths.append(np.column_stack([ids[tops], paths[-1][has_head]]))
    ones = [np.ones(len(rows), np.uint8) for rows in paths]
    counts = sum_counts(vocabulary.id_count, paths, ones)
    return NgramCounter.from_arrays(vocabulary, counts, Whitespace(), WordRule())


def syntactic_ngrams(
    text: Text, order: int = 2, *, field: str | None = None, lowercase: bool = False
) -> list[list[str]]:
    """Each sentence's paths as tokens, which a classifier of order 1 can take as a document.

    Args:
        text: CoNLL-U files.
        order: The length of the paths.
        field: The column that stands for a word, as for `count_syntactic`.
        lowercase: Whether to put the values in lower case.

    Returns:
        For each sentence, a list of strings. Each is a path from the head down, with `>` between.

    Examples:
        >>> import ngramkit as nk
        >>> with open("tree.conllu", "w") as file:
        ...     print(1, "Dogs", "dog", "NOUN", *"__", 2, "nsubj", *"__", sep="\\t", file=file)
        ...     print(2, "bark", "bark", "VERB", *"__", 0, "root", *"__", sep="\\t", file=file)
        >>> nk.syntactic_ngrams("tree.conllu", field="upos")
        [['VERB>NOUN']]
    """
    require_whole("order", order, 1, MAX_ORDER)
    sentences = []
    for values, heads in _sentences(text, field, lowercase):
        paths = [[word] for word in range(len(values))]
        for _ in range(order - 1):
            paths = [[heads[path[0]], *path] for path in paths if heads[path[0]] != _NO_HEAD]
        sentences.append([">".join(values[word] for word in path) for path in paths])
    return sentences


def _sentences(
    text: Text, field: str | None, lowercase: bool
) -> Iterator[tuple[list[str], list[int]]]:
    """Each sentence's values, and the index of each word's head."""
    source = Source(None, field=field).reading(text)
    for each in inputs(source):
        column = column_name(each.field or "form")
        for tree in trees(each):
            values = [value.lower() if lowercase else value for value in tree.column(column)]
            values = [value.replace(" ", "_") for value in values]  # As in 10 000.
            yield [UNKNOWN if v in MARKER_SPELLINGS else v for v in values], _heads(tree)


def _heads(tree: Tree) -> list[int]:
    indexes = {str(word["id"]): index for index, word in enumerate(tree.words)}
    heads = []
    for index, (word, head) in enumerate(zip(tree.words, tree.column("head"), strict=True)):
        if indexes[str(word["id"])] != index:
            raise NgramError(f"{tree.location(index)}: a later word has this word's number too")
        if head != "0" and head not in indexes:
            raise NgramError(f"{tree.location(index)}: its head, {head!r:.20}, is not in the tree")
        heads.append(_NO_HEAD if head == "0" else indexes[head])
    # Climb from each word until the root, or a word that an earlier climb has passed.
    passed_by: dict[int, int] = {_NO_HEAD: _NO_HEAD}
    for start in range(len(heads)):
        word_index = start
        while word_index not in passed_by:
            passed_by[word_index], word_index = start, heads[word_index]
        if passed_by[word_index] == start:
            raise NgramError(f"{tree.location(word_index)}: this word's heads form a cycle")
    return heads
