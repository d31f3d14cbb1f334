"""Reading KenLM's tries, with or without quantised values and shortened pointers.

Its trie runs backwards: an n-gram's parent is its suffix, and its record holds its first word.
"""

from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers
from ngramkit.engine.arrays.bit_fields import column
from ngramkit.engine.arrays.groups import group_indexes
from ngramkit.engine.layouts.interface import BackoffRule
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.log_values import CLOSED_LOG10
from ngramkit.engine.trie.builder import TrieBuilder
from ngramkit.errors import require
from ngramkit.formats.kenlm_binary.header import (
    QUANTISED_SHORT_TRIE,
    QUANTISED_TRIE,
    SHORT_TRIE,
    Header,
    Words,
)
from ngramkit.formats.ngk import check
from ngramkit.system import progress
from ngramkit.text.vocabulary import Vocabulary

_UNIGRAM = np.dtype([("log10", "<f4"), ("backoff", "<f4"), ("first_child", "<u8")])
_SIGN_BIT = 1 << 31


class _Cursor:
    """Takes a file's parts in turn, and refuses one that runs past its end."""

    def __init__(self, data: Bytes, offset: int) -> None:
        self.data, self.offset = data, offset

    def take(self, count: int, dtype: Any = np.uint8) -> Any:
        start, self.offset = self.offset, self.offset + count * np.dtype(dtype).itemsize
        check(self.offset <= len(self.data), "size")
        return self.data[start : self.offset].view(dtype)


class _Order(NamedTuple):
    """One order's records, which are decoded only when they are needed."""

    records: Bytes
    size: int
    widths: dict[str, int]  # Of a record's fields, in order.
    codebooks: dict[str, Floats]  # If it is quantised.
    pointer_tops: Integers | None  # The first record whose pointer has each value of the cut bits.

    def field(self, name: str, count: int) -> Integers:
        before = list(self.widths.values())[: list(self.widths).index(name)]
        return column(
            self.records, sum(before), self.widths[name], sum(self.widths.values()), count
        )

    def values(self, name: str) -> Floats:
        codes = self.field(name, self.size)
        if self.codebooks:
            return self.codebooks[name].take(codes)
        return (codes | (_SIGN_BIT if name == "log10" else 0)).astype(np.uint32).view(np.float32)

    def first_children(self) -> Integers:
        pointers = self.field("pointer", self.size + 1)
        if self.pointer_tops is not None:
            tops = (
                self.pointer_tops.searchsorted(np.arange(self.size + 1, dtype=np.uint64), "right")
                - 1
            )
            pointers |= tops << self.widths["pointer"]
        return pointers


def read_trie(data: Bytes, header: Header, words: Words) -> tuple[Vocabulary, Tables]:
    sizes, cursor = header.sizes, _Cursor(data, len(header.to_bytes()))
    cursor.take(1 + sizes[0], "<u8")  # The words' hashes, which our own lexicon stands in for.
    codebooks = _codebooks(cursor, header)
    unigrams = cursor.take(sizes[0] + 2, _UNIGRAM)
    orders = [
        _order(cursor, header, order, codebooks[order - 2]) for order in range(2, len(sizes) + 1)
    ]
    is_closed = unigrams["log10"][0] == CLOSED_LOG10
    vocabulary, ids = words.read(data[cursor.offset :], sizes[0], is_closed=bool(is_closed))
    require(len(ids) == vocabulary.id_count, "it has both <unk> and that word; leave out --unk")

    builder = TrieBuilder(vocabulary.id_count)
    rows: Ids = ids[:, None]
    first_children = unigrams["first_child"][: sizes[0] + 1].astype(np.int64)
    with progress.task("Unpacking", sum(sizes[1:])) as advance:
        for number, order in enumerate(orders, 2):
            is_sound = first_children[0] == 0 and first_children[-1] == order.size
            check(is_sound and (first_children[1:] >= first_children[:-1]).all(), "pointers")
            first_words = order.field("word", order.size)
            check(first_words.max(initial=0) < len(ids), "word ids")
            rows = np.column_stack(
                [ids.take(first_words), rows.take(group_indexes(first_children), axis=0)]
            )
            builder.add_rows([rows])
            check(builder.trie.sizes == sizes[:number], "n-grams")
            if number < len(sizes):
                first_children = order.first_children()
            advance(order.size)

    trie = builder.trie
    log10s, backoffs = (
        np.empty(len(trie.words), np.float32),
        np.empty(len(trie.offsets) - 1, np.float32),
    )
    log10s[ids], backoffs[ids] = unigrams["log10"][: len(ids)], unigrams["backoff"][: len(ids)]
    for number, (order, indexes) in enumerate(zip(orders, builder.row_indexes, strict=True), 2):
        log10s[trie.level(number)][indexes] = order.values("log10")
        if number < trie.order:
            backoffs[trie.level(number)][indexes] = order.values("backoff")
    check((log10s < np.inf).all() and (backoffs < np.inf).all(), "values")
    backoffs += 0  # KenLM's -0 is a flag, and becomes 0.
    return vocabulary, Tables.of(trie, log10s, backoffs, BackoffRule(closed=vocabulary.is_closed))


def _codebooks(cursor: _Cursor, header: Header) -> list[dict[str, Floats]]:
    """For each order from 2, the values that its codes stand for. They are empty if it has none."""
    middle_orders = len(header.sizes) - 2
    if header.kind not in (QUANTISED_TRIE, QUANTISED_SHORT_TRIE):
        return [{}] * (middle_orders + 1)
    version, probability_bits, weight_bits = cursor.take(8)[:3].tolist()
    check(version == 2 and probability_bits <= 25 and weight_bits <= 25, "quantisation")
    middle = [
        {
            "log10": cursor.take(1 << probability_bits, "<f4"),
            "backoff": cursor.take(1 << weight_bits, "<f4"),
        }
        for _ in range(middle_orders)
    ]
    return [*middle, {"log10": cursor.take(1 << probability_bits, "<f4")}]


def _order(cursor: _Cursor, header: Header, order: int, codebooks: dict[str, Floats]) -> _Order:
    size, is_top = header.sizes[order - 1], order == len(header.sizes)
    widths = {"word": header.sizes[0].bit_length()}
    if codebooks:  # Here the weight comes first.
        widths |= {name: len(codebooks[name]).bit_length() - 1 for name in sorted(codebooks)}
    else:
        widths |= {"log10": 31} if is_top else {"log10": 31, "backoff": 32}
    pointer_tops = None
    if not is_top:
        children = header.sizes[order]
        widths["pointer"] = children.bit_length()
        if header.kind in (SHORT_TRIE, QUANTISED_SHORT_TRIE):
            cut_bits, pointer_tops = _pointer_tops(cursor, size, children)
            widths["pointer"] -= cut_bits
    records = cursor.take(-(-(size + 1) * sum(widths.values()) // 8) + 8)
    return _Order(records, size, widths, codebooks, pointer_tops)


def _pointer_tops(cursor: _Cursor, size: int, children: int) -> tuple[int, Integers]:
    """How many top bits are cut from an order's pointers, and the table that restores them."""
    start, full_bits = cursor.offset, children.bit_length()
    version, most_cut = cursor.take(2).tolist()
    check(version == 0, "pointers")

    def cost_in_bits(cut_bits: int) -> int:
        return 64 * (children >> (full_bits - cut_bits)) - cut_bits * (size + 1)

    cut_bits = min(range(min(full_bits, most_cut) + 1), key=cost_in_bits)
    count = (children >> (full_bits - cut_bits)) + 1
    cursor.offset = start + (-start % 8) + 8
    tops = cursor.take(count, "<u8")
    cursor.offset = start + 8 * (count + 1) + 7
    return cut_bits, tops
