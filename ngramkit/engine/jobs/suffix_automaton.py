"""The passages that two texts share, found with a suffix automaton (Blumer et al. 1985).

The automaton of the indexed text has a *state* for each set of its substrings that end at the same
positions. Those are the suffixes of the state's longest one, down to where its *link* takes over.
Fed another text, it knows at each token the longest passage that ends there and is in both. That
takes linear time, however repetitive the texts are.

Most of another text shares nothing, so a Bloom filter of n-grams says where to feed it at all.
"""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Ids, Integers, integer
from ngramkit.engine.compiling.jit import helper, kernel

MAX_TOKENS = 2**29
SEPARATOR = -2  # Ends each indexed document. No token of another text has this id.
_NONE, _ROOT = -1, 0
_FROM, _TOKEN, _TO, _NEXT = range(4)  # An edge's columns. _NEXT leads through one state's edges.
_MULTIPLIER = 0x2545F4914F6CDD1D  # An odd constant, for multiplicative hashing.


class Automaton(NamedTuple):
    lengths: Ids  # By state: that of its longest substring.
    links: Ids
    first_ends: Ids  # By state: the position after its substrings' first occurrence.
    prefixes: Ids  # By position: the state of the whole text up to and with that token.
    edges: Ids  # int32 (edges, 4)
    slots: Ids  # A hash table from a state and a token to their edge.
    bloom: Integers  # int64: three bits of one entry are set for each n-gram.


def automaton_of(tokens: Ids, order: int) -> Automaton:
    size = len(tokens)
    lengths, links, first_ends = np.empty((3, 2 * size + 1), np.int32)
    empty = Automaton(
        lengths,
        links,
        first_ends,
        prefixes=np.empty(size, np.int32),
        edges=np.empty((3 * size + 1, 4), np.int32),
        slots=np.full(1 << (4 * size).bit_length(), _NONE, np.int32),
        bloom=np.zeros(1 << (size // 2).bit_length(), np.int64),
    )
    states, edges = _build(empty, tokens, order)
    kept = lengths[:states], links[:states], first_ends[:states]
    return Automaton(*kept, empty.prefixes, empty.edges[:edges], empty.slots, empty.bloom)


@helper
def _slot(automaton: Automaton, state: int, token: int) -> int:
    """The slot that has this edge, or the empty one where it would go."""
    slots, edges = automaton.slots, automaton.edges
    slot = ((((integer(state) << 32) + token) * _MULTIPLIER) >> 31) & (len(slots) - 1)
    while slots[slot] != _NONE and (
        edges[slots[slot], _FROM] != state or edges[slots[slot], _TOKEN] != token
    ):
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@helper
def _edge(automaton: Automaton, state: int, token: int) -> int:
    return integer(automaton.slots[_slot(automaton, state, token)])


@helper
def _add_edge(
    automaton: Automaton, first_edges: Ids, edge: int, state: int, token: int, target: int
) -> None:
    automaton.slots[_slot(automaton, state, token)] = edge
    edges = automaton.edges
    edges[edge, _FROM], edges[edge, _TOKEN], edges[edge, _TO] = state, token, target
    edges[edge, _NEXT], first_edges[state] = first_edges[state], edge


@kernel
def _ngram_hashes(tokens: Ids, order: int) -> Integers:
    """int64, by position: a rolling hash of the `order` tokens that end there."""
    hashes, rolling, oldest_factor = np.empty(len(tokens), np.int64), 0, 1
    for _ in range(order):
        oldest_factor *= _MULTIPLIER
    for at in range(len(tokens)):
        leaving = tokens[at - order] * oldest_factor if at >= order else 0
        rolling = rolling * _MULTIPLIER + tokens[at] - leaving
        hashes[at] = (rolling ^ (rolling >> 32)) * _MULTIPLIER
    return hashes


@helper
def _bloom_bits(bloom: Integers, hashed: int) -> tuple[int, int]:
    bits = (1 << (hashed >> 16 & 63)) | (1 << (hashed >> 22 & 63)) | (1 << (hashed >> 28 & 63))
    return (hashed >> 34) & (len(bloom) - 1), bits


@kernel
def _build(automaton: Automaton, tokens: Ids, order: int) -> tuple[int, int]:
    """Fill an automaton in, a token at a time. Returns the numbers of its states and edges."""
    lengths, links, first_ends, prefixes, edges, _, bloom = automaton
    for hashed in _ngram_hashes(tokens, order):
        entry, bits = _bloom_bits(bloom, hashed)
        bloom[entry] |= bits
    first_edges = np.empty(len(lengths), np.int32)
    lengths[_ROOT], links[_ROOT], first_ends[_ROOT], first_edges[_ROOT] = 0, _NONE, 0, _NONE
    state_count, edge_count, last = integer(1), integer(0), integer(_ROOT)
    for at in range(len(tokens)):
        token, state, new = integer(tokens[at]), last, state_count
        state_count += 1
        lengths[new], links[new], first_ends[new], first_edges[new] = at + 1, _ROOT, at + 1, _NONE
        prefixes[at] = last = new
        # Each suffix of the text so far that had not yet been followed by this token now has.
        while state != _NONE and _edge(automaton, state, token) == _NONE:
            _add_edge(automaton, first_edges, edge_count, state, token, new)
            state, edge_count = integer(links[state]), edge_count + 1
        if state == _NONE:
            continue
        old = integer(edges[_edge(automaton, state, token), _TO])
        if lengths[old] == lengths[state] + 1:
            links[new] = old
            continue
        # Only the shorter substrings of `old` end here too, so they move to a state of their own.
        clone, state_count = state_count, state_count + 1
        lengths[clone], links[clone] = lengths[state] + 1, links[old]
        first_ends[clone], first_edges[clone] = first_ends[old], _NONE
        links[old] = links[new] = clone
        edge = first_edges[old]
        while edge != _NONE:
            label, target = integer(edges[edge, _TOKEN]), integer(edges[edge, _TO])
            _add_edge(automaton, first_edges, edge_count, clone, label, target)
            edge, edge_count = edges[edge, _NEXT], edge_count + 1
        while state != _NONE and edges[_edge(automaton, state, token), _TO] == old:
            edges[_edge(automaton, state, token), _TO] = clone
            state = integer(links[state])
    return state_count, edge_count


@kernel
def matches(automaton: Automaton, tokens: Ids, ends: Integers, order: int) -> tuple[Ids, Ids]:
    """By position in other documents: the longest shared passage that ends there, and its state.

    A length below `order` is given as 0. `ends` is int64 (documents,).
    """
    match_lengths, states = np.empty(len(tokens), np.int32), np.empty(len(tokens), np.int32)
    hashes = _ngram_hashes(tokens, order)
    for at in range(len(tokens)):  # A pass of its own, in which the cache misses overlap.
        entry, bits = _bloom_bits(automaton.bloom, hashes[at])
        match_lengths[at] = automaton.bloom[np.uint64(entry)] & bits == bits
    for document in range(len(ends)):
        start = ends[document - 1] if document else 0
        fed, state, length = start, integer(_ROOT), 0
        for at in range(start, ends[document]):
            if not match_lengths[at]:
                continue
            if fed <= at - order:  # No longer passage can reach back over the gap.
                fed, state, length = at + 1 - order, _ROOT, 0
            for position in range(fed, at + 1):
                token = integer(tokens[position])
                edge = _edge(automaton, state, token)
                while edge == _NONE and state != _ROOT:
                    state = integer(automaton.links[state])
                    length, edge = automaton.lengths[state], _edge(automaton, state, token)
                if edge != _NONE:
                    state, length = integer(automaton.edges[edge, _TO]), length + 1
            fed = at + 1
            match_lengths[at], states[at] = length if length >= order else 0, state
    return match_lengths, states


class Reached(NamedTuple):
    """By state: the longest of its substrings that another text has had, and in which document."""

    lengths: Ids
    documents: Integers  # int64
    earliest: Integers  # int64: the first document that had any of them.


@kernel
def note_matches(reached: Reached, states: Ids, lengths: Ids, documents: Integers) -> Flags:
    """Add some matches, in order of their documents. Returns which were the longest so far."""
    is_record = np.empty(len(states), np.bool_)
    for at in range(len(states)):
        is_record[at] = lengths[at] > reached.lengths[states[at]]
        reached.earliest[states[at]] = min(reached.earliest[states[at]], documents[at])
        if is_record[at]:
            reached.lengths[states[at]], reached.documents[states[at]] = lengths[at], documents[at]
    return is_record


@kernel
def spread_matches(automaton: Automaton, reached: Reached, by_length: Integers) -> None:
    """Make `reached` give each state's longest suffix that was matched, in whichever state.

    `by_length` is int64: the states but for the root, shortest first.
    """
    lengths, documents, earliest = reached
    for at in range(len(by_length) - 1, -1, -1):  # A match in a state includes all of its link.
        state = by_length[at]
        link = automaton.links[state]
        is_new = lengths[link] < automaton.lengths[link] or earliest[state] < documents[link]
        if lengths[state] and is_new:
            lengths[link], documents[link] = automaton.lengths[link], earliest[state]
        earliest[link] = min(earliest[link], earliest[state])
    for state in by_length:
        if not lengths[state]:
            link = automaton.links[state]
            lengths[state], documents[state] = lengths[link], documents[link]


@kernel
def coverage(match_lengths: Ids, ends: Integers, order: int) -> Integers:
    """int64 (3, documents): the tokens covered, the longest passage, and its last token."""
    found = np.empty((3, len(ends)), np.int64)
    for document in range(len(ends)):
        covered, longest, last, covered_to = 0, 0, 0, 0
        for at in range(ends[document - 1] if document else 0, ends[document]):
            if match_lengths[at] >= order:
                covered += at + 1 - max(covered_to, at + 1 - order)
                covered_to = at + 1
                if match_lengths[at] > longest:
                    longest, last = match_lengths[at], at
        found[0, document], found[1, document], found[2, document] = covered, longest, last
    return found
