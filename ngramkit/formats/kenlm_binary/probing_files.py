"""Reading and writing KenLM's probing files."""

import struct
from collections.abc import Iterator

import numpy as np

from ngramkit.engine.array_types import Bytes, Flags, Floats, Integers
from ngramkit.engine.arrays.groups import group_indexes
from ngramkit.engine.layouts.interface import BackoffRule
from ngramkit.engine.layouts.probing import KEY_BYTES, Probing, hash_table, longer_keys, word_hashes
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.lexing.token_edges import split_spellings
from ngramkit.engine.log_values import CLOSED_LOG10, LOG_ZERO
from ngramkit.errors import require, warn
from ngramkit.formats.kenlm_binary.header import PROBING, PROBING_WITH_REST, Header, Words
from ngramkit.formats.ngk import check
from ngramkit.system import progress
from ngramkit.system.output import replacing
from ngramkit.system.paths import FilePath
from ngramkit.text.vocabulary import MARKERS, Vocabulary

_MULTIPLIER = 1.5  # KenLM's default.
_USUAL_MAX_ORDER = 6
_ENTRY_WITH_ONE_VALUE = KEY_BYTES + 4


def read_probing(data: Bytes, header: Header, words: Words) -> tuple[Vocabulary, Probing]:
    sizes, start = header.sizes, len(header.to_bytes())
    value_bytes = 12 if header.kind == PROBING_WITH_REST else 8
    offset = start + 8 + header.entries(sizes[0]) * _ENTRY_WITH_ONE_VALUE  # After the words' table.
    tables = [(offset, sizes[0] + 1, value_bytes)]
    for order, size in enumerate(sizes[1:], 2):
        offset += tables[-1][1] * tables[-1][2]
        entry_bytes = KEY_BYTES + value_bytes if order < len(sizes) else _ENTRY_WITH_ONE_VALUE
        tables.append((offset, header.entries(size), entry_bytes))
    offset += tables[-1][1] * tables[-1][2]
    check(offset + 8 <= len(data), "size")
    version, word_count = struct.unpack_from("<2I", data.data, start)
    check(version == 0 and word_count <= sizes[0] + 1, "words")

    (unknown_log10,) = struct.unpack_from("<f", data.data, tables[0][0])
    vocabulary, ids = words.read(
        data[offset:], word_count, is_closed=abs(unknown_log10) == -CLOSED_LOG10
    )
    kenlm_ids = np.zeros(vocabulary.id_count, np.int32)
    kenlm_ids[ids] = np.arange(word_count)
    return vocabulary, Probing.of(data, tables, kenlm_ids, BackoffRule(closed=vocabulary.is_closed))


def write_probing(path: FilePath, vocabulary: Vocabulary, tables: Tables) -> None:
    trie = tables.trie
    require(trie.order > 1, "KenLM has no unigram models; save this one as .ngk or .arpa")
    if trie.order > _USUAL_MAX_ORDER:
        warn(f"KenLM loads only orders up to {_USUAL_MAX_ORDER}, unless it was compiled for more")
    vocabulary.for_writing("a KenLM binary", rb" \t\r\n")
    # KenLM's ids: <unk> is 0, and the others follow in our order.
    our_ids = np.array([vocabulary.unknown, *range(vocabulary.unknown), vocabulary.begin])
    kenlm_ids = our_ids.argsort().astype(np.int32)
    spellings = b"<unk>\0" + vocabulary.spellings.removesuffix(MARKERS) + b"</s>\0<s>\0"
    header = Header(PROBING, _MULTIPLIER, trie.sizes)
    word_table = hash_table(
        word_hashes(*split_spellings(spellings))[1:],
        np.arange(1, len(our_ids), dtype=np.uint32).view(np.float32).reshape(-1, 1),
        header.entries(len(our_ids)),
    )
    with replacing(path) as file, progress.task("Writing", len(trie.words)) as advance:
        file.write(header.to_bytes() + struct.pack("<2I", 0, len(our_ids)))
        file.write(word_table.data)
        for order, (keys, is_suffix) in enumerate(_keys_by_order(tables, kenlm_ids), 1):
            values = _flagged_values(tables, order, is_suffix)
            if order == 1:
                file.write(values[our_ids].tobytes() + bytes(8))  # It has one spare entry.
            else:
                file.write(hash_table(keys, values, header.entries(len(keys))).data)
            advance(len(keys))
        file.write(spellings)


def _keys_by_order(tables: Tables, kenlm_ids: Integers) -> Iterator[tuple[Integers, Flags]]:
    """Each order's keys, and which of its n-grams are the suffix of a longer one."""
    trie = tables.trie
    keys: Integers = kenlm_ids.astype(np.int64)
    first_words = kenlm_ids.astype(np.int32)
    for order, suffixes in trie.suffixes_by_order():
        is_suffix = np.zeros(len(keys), np.bool_)
        is_suffix[suffixes] = True
        yield keys, is_suffix
        first_words = first_words.take(group_indexes(trie.bounds(trie.level(order - 1))))
        keys = longer_keys(keys.take(suffixes), first_words)
    yield keys, np.zeros(len(keys), np.bool_)


def _flagged_values(tables: Tables, order: int, is_suffix: Flags) -> Floats:
    """float32: a row per n-gram, with the signs that tell KenLM when to stop searching."""
    trie, nodes = tables.trie, tables.trie.level(order)
    log10s = np.where(np.isfinite(tables.log10s[nodes]), tables.log10s[nodes], np.float32(LOG_ZERO))
    magnitudes = np.abs(np.minimum(log10s, np.float32(0)))
    columns = [np.where(is_suffix, magnitudes, -magnitudes)]
    if order < trie.order:
        weights = np.maximum(tables.backoffs[nodes], np.float32(LOG_ZERO))
        zeros = np.where(np.diff(trie.bounds(nodes)) > 0, np.float32(0), np.float32(-0.0))
        columns.append(np.where(weights == 0, zeros, weights))
    return np.column_stack(columns)
