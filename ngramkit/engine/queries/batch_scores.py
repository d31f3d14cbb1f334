"""The log probability of every token of a stream: the back-off rule, applied to batches."""

import numpy as np

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers, integer
from ngramkit.engine.compiling.intrinsics import choose
from ngramkit.engine.compiling.jit import Bound, kernel
from ngramkit.engine.layouts.interface import (
    Layout,
    find_ngrams,
    id_count,
    log10_backoff,
    log10_probability,
    order_of,
    prefetch_backoff,
    prefetch_probability,
)
from ngramkit.engine.lexing.lexicon import Lexicon, look_up
from ngramkit.engine.lexing.stream import Sentences, pad, sentence_totals
from ngramkit.engine.lexing.token_edges import BREAK, SPACE, split
from ngramkit.engine.markers import NO_CONTEXT, NOT_FOUND, markers_of
from ngramkit.engine.queries.backoff_rule import log10_uniform, log10_weight

WINDOW = 4096  # Tokens whose nodes fit in a core's cache.


@kernel
def match(layout: Layout, stream: Ids) -> Integers:
    """int64 (order, tokens): nodes[n - 1, at] is the n-gram ending at stream[at], or NOT_FOUND."""
    order, begin = order_of(layout), markers_of(id_count(layout)).begin
    nodes = np.empty((order, len(stream)), np.int64)
    for at in range(len(stream)):
        nodes[0, at] = stream[at]
    for depth in range(1, order):
        shorter, longer = nodes[depth - 1], nodes[depth]
        for at in range(len(stream)):
            # An n-gram is listed only if both its prefix and its suffix are.
            possible = (at > 0) & (shorter[at] >= 0) & (stream[at] != begin)
            longer[at] = choose(possible, shorter[at - 1], NOT_FOUND)
        find_ngrams(layout, depth + 1, longer, shorter, stream)
    return nodes


@kernel
def score(layout: Layout, stream: Ids) -> tuple[Floats, Bytes]:
    """Each token's log10 probability, and the length of its longest listed n-gram.

    Both are 0 for a start marker. Each pass over a window does one thing to all of its tokens, with
    no branch to mispredict, and asks for the memory that a later pass will read.
    """
    order, begin, rule = order_of(layout), markers_of(id_count(layout)).begin, layout.rule
    follows_arpa = rule.backs_off and rule.answers_unseen_contexts and not rule.unseen_context_log10
    scores, lengths = np.empty(len(stream), np.float64), np.empty(len(stream), np.uint8)
    # A row for each time that a token backs off: its index, and the context that it leaves.
    backoffs = np.empty((min(len(stream), WINDOW) * order, 2), np.int64)
    words_so_far = 0
    for start in range(0, len(stream), WINDOW):
        first, stop = max(start - order, 0), min(start + WINDOW, len(stream))
        nodes, count = match(layout, stream[first:stop]), 0

        # The longest listed n-gram gives the probability...
        for at in range(start, stop):
            length = 0
            for depth in range(order):
                length += nodes[depth, at - first] >= 0
            lengths[at] = length
            prefetch_probability(layout, nodes[length - 1, at - first])
        # ...and each listed context that is longer than that n-gram's own gives its weight.
        for depth in range(order - 1 if rule.backs_off else 0):
            for at in range(max(start, 1), stop):
                backoffs[count, 0], backoffs[count, 1] = at, nodes[depth, at - first - 1]
                count += (backoffs[count, 1] >= 0) & (lengths[at] <= depth + 1)
        for row in range(count):
            prefetch_backoff(layout, backoffs[row, 1])
        for at in range(start, stop):
            scores[at] = log10_probability(layout, nodes[lengths[at] - 1, at - first])
        for row in range(count):
            scores[backoffs[row, 0]] += log10_backoff(layout, backoffs[row, 1])

        # Other rules than ARPA's also weigh contexts that are not listed, or do not back off.
        for at in range(start, stop):
            words_so_far += 1
            if stream[at] == begin or stream[at] == NO_CONTEXT:
                scores[at], lengths[at], words_so_far = 0, 0, integer(stream[at] == begin)
            elif not follows_arpa:
                longest = min(words_so_far - 1, order - 1)
                listed = max(integer(lengths[at - 1]), 1)
                if rule.backs_off and listed < longest:
                    scores[at] += log10_weight(layout, NOT_FOUND) * (longest - listed)
                elif not rule.backs_off and lengths[at] <= longest:
                    context = nodes[longest - 1, at - first - 1]
                    scores[at] = log10_weight(layout, context) + log10_uniform(layout, stream[at])
    return scores, lengths


@kernel
def _sentence_of(
    layout: Layout, lexicon: Lexicon, data: bytes, separator: int, bos: bool, eos: bool
) -> Sentences:
    text, edges, line_ends = split(data, separator, integer(BREAK))
    ids, markers = look_up(lexicon, text, edges), markers_of(id_count(layout))
    keep_blank = np.bool_(True)  # A literal True would have Numba compile `pad` a second time.
    return pad(ids, line_ends, markers, bos, eos, keep_blank)  # type: ignore[arg-type]


@kernel
def score_sentence(
    bound: Bound[tuple[Layout, Lexicon]], data: bytes, separator: int, bos: bool, eos: bool
) -> tuple[float, int]:
    """Every step from a sentence's bytes to its log10 probability, in one call from Python.

    Also returns how many markers stood inside the sentence, and so became `<unk>`.
    """
    layout, lexicon = bound.value
    sentence = _sentence_of(layout, lexicon, data, separator, bos, eos)
    totals = sentence_totals(score(layout, sentence.stream)[0], sentence.bounds)
    return float(totals[0]), sentence.stray_markers


@kernel
def score_words(
    bound: Bound[tuple[Layout, Lexicon]], data: bytes, bos: bool, eos: bool
) -> list[tuple[float, int, bool]]:
    """For each token of a sentence: its log10 probability, its n-gram's length, and if OOV."""
    layout, lexicon = bound.value
    stream = _sentence_of(layout, lexicon, data, integer(SPACE), bos, eos).stream
    log10s, lengths = score(layout, stream)
    unknown = markers_of(id_count(layout)).unknown
    return [
        (
            -np.inf if np.isnan(log10s[at]) else log10s[at],
            integer(lengths[at]),
            stream[at] == unknown,
        )
        for at in range(1, len(stream))
    ]
