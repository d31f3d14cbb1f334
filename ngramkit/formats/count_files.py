"""Count files, as SRILM has them: an n-gram's words, a tab, and its count."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from ngramkit.engine import threads
from ngramkit.engine.arrays import Bytes, Floats, Ids, index_type
from ngramkit.engine.building import sum_counts
from ngramkit.engine.counting import Counts
from ngramkit.engine.grouping import owners
from ngramkit.engine.lexicon import GrowingLexicon
from ngramkit.engine.parsing import MAX_COUNT, parse_counts
from ngramkit.engine.printing import count_lines
from ngramkit.engine.trie import MAX_ORDER
from ngramkit.errors import NgramError, require, warn
from ngramkit.text.blocks import Block
from ngramkit.text.numbering import WordRule
from ngramkit.text.vocabulary import MARKERS, Vocabulary

_END, _BEGIN = 0, 2  # As MARKERS numbers them.


def format_counts(vocabulary: Vocabulary, counts: Counts) -> Iterator[Bytes]:
    """The text of a count file, in pieces."""
    vocabulary.refuse_spaces("a count file")
    trie, lexicon = counts.trie, vocabulary.lexicon

    def lines(order: int, block: slice) -> Bytes:
        return count_lines(lexicon, trie.ngrams(order, block), counts.values[block])

    for order in range(1, trie.order + 1):
        yield from threads.imap(partial(lines, order), trie.blocks(order))


def read_counts(blocks: Iterable[Block], order: int | None) -> tuple[Vocabulary, Counts]:
    """Lines that repeat an n-gram are summed. With no `order`, it is that of the longest line."""
    words, source = GrowingLexicon(MARKERS), "the count file"
    found: dict[int, list[tuple[Ids, Floats]]] = defaultdict(list)
    skipped = 0
    for block in blocks:
        source = block.source
        for rows, counts in _entries(block, words):
            crosses = (rows[:, 1:] == _BEGIN).any(axis=1) | (rows[:, :-1] == _END).any(axis=1)
            skipped += int(crosses.sum())
            usable = ~crosses & (counts > 0) & (rows[:, -1] != _BEGIN)
            if usable.any():
                found[rows.shape[1]].append((rows[usable], counts[usable]))
    if skipped:
        warn(f"{skipped:,} n-grams with <s> or </s> inside them were left out of the counts")
    require(found, f"there is nothing to train on: {source} has no counts")
    longest = max(found)
    order = order or longest
    whole = all((r[:, 0] == _BEGIN).all() and (r[:, -1] == _END).all() for r, _ in found[longest])
    require(order <= longest or whole, f"{source} stops at order {longest}; ask for no more")

    vocabulary, ids = WordRule().apply(words.spellings, np.ones(words.size, np.int64))
    ngrams, amounts = [], []
    for n in range(1, max(order, longest) + 1):
        ngrams.append(ids[np.concatenate([np.empty((0, n), np.int32), *(r for r, _ in found[n])])])
        amounts.append(np.concatenate([[], *(counts for _, counts in found[n])]))
    total = sum(part.sum() for part in amounts)
    require(total < MAX_COUNT, f"{source}: the counts sum to more than {MAX_COUNT:,}")
    summed = _completed(sum_counts(vocabulary.begin + 1, ngrams, amounts))
    return vocabulary, summed.truncated(order)


def _entries(block: Block, words: GrowingLexicon) -> Iterator[tuple[Ids, Floats]]:
    """A block's rows and their counts, for each order in it."""
    tokens = block.tokens()
    entries = parse_counts(tokens)
    if entries.fault:
        line = block.lines()[entries.faulty_line]
        message = f"expected words and then a whole number, not {line!r:.80}"
        raise NgramError(f"{block.place(entries.faulty_line)}: {message}")
    orders = entries.second.astype(np.int64)
    if orders.max(initial=0) > MAX_ORDER:
        place = block.place(entries.lines[orders.argmax()])
        raise NgramError(f"{place}: an n-gram can have at most {MAX_ORDER} words")
    ids = words.number(tokens.text, entries.words)
    of_word = np.repeat(orders, orders)
    for order in np.flatnonzero(np.bincount(orders)):
        yield ids[of_word == order].reshape(-1, order), entries.first[orders == order]


def _completed(counts: Counts) -> Counts:
    """An n-gram occurred at least as often as its extensions did, whether or not a file says so."""
    trie, values = counts.trie, counts.values.astype(np.float64)
    for order, suffixes in reversed(list(trie.suffixes_by_order())):
        longer, shorter = values[trie.level(order)], values[trie.level(order - 1)]
        for groups in suffixes, owners(trie.bounds(trie.level(order - 1))):
            np.maximum(shorter, np.bincount(groups, longer, len(shorter)), out=shorter)
    values[trie.sizes[0] - 1] = 0
    return Counts.of(trie, values.astype(index_type(int(values[trie.level(1)].sum()))))
