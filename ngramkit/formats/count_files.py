"""Count files in SRILM's format: each line has an n-gram's words, a tab, and its count."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers, index_type
from ngramkit.engine.arrays.groups import group_indexes
from ngramkit.engine.lexing.lexicon import GrowingLexicon
from ngramkit.engine.lexing.line_parser import MAX_COUNT, parse_counts
from ngramkit.engine.lexing.line_printer import count_lines
from ngramkit.engine.lexing.token_edges import TAB, Tokens
from ngramkit.engine.trie.builder import sum_counts
from ngramkit.engine.trie.counts import Counts
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.errors import NgramError, require, warn
from ngramkit.system import threads
from ngramkit.system.paths import File, name_of
from ngramkit.text.blocks import Block
from ngramkit.text.file_blocks import read_blocks
from ngramkit.text.vocabulary import MARKERS, Vocabulary
from ngramkit.text.word_rule import WordRule

_GOOGLE_MARKERS = b"</S>\0<S>\0"
# Provisional ids. The words are numbered after these, in order of appearance.
_END, _UNKNOWN, _BEGIN, _GOOGLE_END, _GOOGLE_BEGIN, _FIRST_WORD = range(6)

Entries = tuple[Ids, Floats]  # N-grams of one order, one per row, and their counts.


def format_counts(vocabulary: Vocabulary, counts: Counts) -> Iterator[Bytes]:
    """The text of a count file, in pieces."""
    trie, lexicon = counts.trie, vocabulary.for_writing("a count file", rb"\s")

    def lines(order: int, block: slice) -> Bytes:
        return count_lines(lexicon, trie.ngrams(order, block), counts.values[block])

    for order in range(1, trie.order + 1):
        yield from threads.imap(partial(lines, order), trie.blocks(order))


def read_counts(
    files: Sequence[File], order: int | None, encoding: str
) -> tuple[Vocabulary, Counts]:
    """Read count files, adding up repeated n-grams. `order` defaults to the longest n-gram's."""
    words = GrowingLexicon(MARKERS + _GOOGLE_MARKERS)
    source = ", ".join(map(name_of, files))
    found: dict[int, list[Entries]] = defaultdict(list)
    skipped = 0
    for file in files:
        blocks = read_blocks(file, encoding, option="--encoding-counts")
        entries = (entry for block in blocks for entry in _entries(block, words))
        for rows, counts in _with_our_markers(entries):
            begins_inside = (rows[:, 1:] == _BEGIN).any(axis=1)
            ends_inside = (rows[:, :-1] == _END).any(axis=1)
            crosses_sentences = begins_inside | ends_inside
            skipped += int(crosses_sentences.sum())
            usable = ~crosses_sentences & (counts > 0)
            if usable.any():
                found[rows.shape[1]].append((rows[usable], counts[usable]))
    if skipped:
        warn(f"{skipped:,} n-grams with <s> or </s> inside them were left out of the counts")
    require(found, f"there is nothing to train on: {source} has no counts")
    longest = max(found)
    order = order or longest
    # If the longest n-grams are all whole sentences, the text had no longer ones to list.
    are_sentences = all(
        (rows[:, 0] == _BEGIN).all() and (rows[:, -1] == _END).all() for rows, _ in found[longest]
    )
    require(
        order <= longest or are_sentences, f"{source} stops at order {longest}; ask for no more"
    )

    ngrams, amounts = [], []
    for n in range(1, max(order, longest) + 1):
        ngrams.append(np.concatenate([np.empty((0, n), np.int32), *(rows for rows, _ in found[n])]))
        amounts.append(np.concatenate([[], *(counts for _, counts in found.pop(n))]))
    total = sum(part.sum() for part in amounts)
    require(total < MAX_COUNT, f"{source}: the counts sum to more than {MAX_COUNT:,}")
    mentions = np.sum([np.bincount(rows.ravel(), minlength=words.size) for rows in ngrams], axis=0)
    mentions[_FIRST_WORD:] += 1  # A word whose count is 0 is still in the vocabulary.
    vocabulary, ids = WordRule().apply(words.spellings, mentions)
    if not mentions[[_BEGIN, _END]].any():
        warn(
            f"{source} has no <s> or </s>, so its models know nothing of how sentences start, and "
            "generate ones that never end; count the text with sentence markers"
        )
    summed = sum_counts(vocabulary.id_count, [ids[rows] for rows in ngrams], amounts)
    return vocabulary, _completed(summed, vocabulary).truncated(order)


def _with_our_markers(of_file: Iterable[Entries]) -> list[Entries]:
    """Treat Google's <S> and </S> as the markers, unless the file also has <s> or </s>."""
    entries = list(of_file)
    if not any(((rows == _BEGIN) | (rows == _END)).any() for rows, _ in entries):
        for rows, _ in entries:
            rows[rows == _GOOGLE_BEGIN] = _BEGIN
            rows[rows == _GOOGLE_END] = _END
    return entries


def _entries(block: Block, words: GrowingLexicon) -> Iterator[Entries]:
    """A block's n-grams and their counts, for each order that it has."""
    tokens = block.tokens()
    entries = parse_counts(tokens)
    if entries.fault:
        line = block.lines()[entries.faulty_line]
        message = f"expected words and then a whole number, not {line!r:.80}"
        raise NgramError(f"{block.location(entries.faulty_line)}: {message}")
    _refuse_extra_columns(block, tokens, entries.lines)
    orders = entries.second.astype(np.int64)
    if orders.max(initial=0) > MAX_ORDER:
        location = block.location(entries.lines[orders.argmax()])
        raise NgramError(f"{location}: an n-gram can have at most {MAX_ORDER} words")
    ids = words.number(tokens.text, entries.words)
    order_of_word = np.repeat(orders, orders)
    for order in np.flatnonzero(np.bincount(orders)):
        yield ids[order_of_word == order].reshape(-1, order), entries.first[orders == order]


def _refuse_extra_columns(block: Block, tokens: Tokens, lines: Integers) -> None:
    """Refuse a line with an extra column, such as a year, a rank or a tag, among its words.

    A line with a tab after every word is accepted, unless one of its words is a number.
    """
    starts, line_ends = tokens.edges[::2], tokens.line_ends
    # A tab is expected only before a line's first token or before its count.
    tokens_after_tabs = starts.searchsorted(np.flatnonzero(tokens.text == TAB))
    is_first_or_count = np.zeros(len(starts) + 1, np.bool_)
    is_first_or_count[np.concatenate([[0], line_ends, line_ends[lines] - 1])] = True
    unexpected = tokens_after_tabs[~is_first_or_count[tokens_after_tabs]]
    suspects = np.unique(line_ends.searchsorted(unexpected, "right"))
    texts = block.data.split(b"\n") if len(suspects) else []
    for line in suspects.tolist():
        columns = [column.split() for column in texts[line].split(b"\t") if column.strip()]
        has_spaced_column = any(len(column) > 1 for column in columns)
        has_number_as_word = any(column[0].isdigit() for column in columns[:-1])
        if has_spaced_column or has_number_as_word:
            raise NgramError(
                f"{block.location(line)}: a count file has one tab, between the words and the "
                f"count, but this line is {texts[line].decode()!r:.80}; "
                "keep only those two columns"
            )


def _completed(counts: Counts, vocabulary: Vocabulary) -> Counts:
    """Raise each n-gram's count to at least the sum over its left or its right extensions.

    An n-gram occurred at least that often, even if the file leaves it out or gives it less.
    """
    trie, values = counts.trie, counts.values.astype(np.float64)
    for order, suffixes in reversed(list(trie.suffixes_by_order())):
        longer, shorter = values[trie.level(order)], values[trie.level(order - 1)]
        for groups in suffixes, group_indexes(trie.bounds(trie.level(order - 1))):
            np.maximum(shorter, np.bincount(groups, longer, len(shorter)), out=shorter)
    # <s> and </s> each occur once per sentence, and that count is stored under </s> only.
    values[vocabulary.end] = values[[vocabulary.end, vocabulary.begin]].max()
    values[vocabulary.begin] = 0
    return Counts.of(trie, values.astype(index_type(int(values[trie.level(1)].sum()))))
