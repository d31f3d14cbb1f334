"""The log probability of every token of a stream: the back-off rule, applied to batches."""

import numpy as np

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers, integer
from ngramkit.engine.compiling.jit import Bound, helper, kernel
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
from ngramkit.engine.log_values import LN10
from ngramkit.engine.markers import NO_CONTEXT, NOT_FOUND, markers_of
from ngramkit.engine.queries.backoff_rule import log10_uniform, log10_weight
from ngramkit.errors import NgramError

WINDOW = 512  # Tokens whose nodes fit in a core's cache.


@helper
def _match(layout: Layout, stream: Ids, nodes: Integers) -> None:
    begin, count = markers_of(id_count(layout)).begin, np.uint64(len(stream))
    one = np.uint64(1)
    for at in range(count):
        nodes[0, at] = stream[at]
    for depth in range(1, order_of(layout)):
        shorter, longer = nodes[depth - 1, : len(stream)], nodes[depth, : len(stream)]
        for at in range(min(one, count)):
            longer[at] = NOT_FOUND
        for at in range(one, count):
            # An n-gram is listed only if both its prefix and its suffix are.
            possible = (shorter[at] >= 0) & (stream[at] != begin)
            longer[at] = shorter[at - one] | (integer(possible) - 1)  # Or else all ones: NOT_FOUND.
        find_ngrams(layout, depth + 1, longer, shorter, stream)


@kernel
def match(layout: Layout, stream: Ids) -> Integers:
    """int64 (order, tokens): nodes[n - 1, at] is the n-gram ending at stream[at], or NOT_FOUND."""
    nodes = np.empty((order_of(layout), len(stream)), np.int64)
    _match(layout, stream, nodes)
    return nodes


@helper
def _back_off(layout: Layout, nodes: Integers, work: Integers, first: int, log10s: Floats) -> None:
    """ARPA's rule, for a window's tokens from `first` on. It leaves their lengths in work[0].

    Each pass does one thing to all the tokens, with no branch to mispredict, and asks for the
    memory that a later pass will read. `log10s` starts at token `first`.
    """
    one, start = np.uint64(1), np.uint64(first)
    stop = start + np.uint64(len(log10s))
    lengths, longest, leaving = work[0], work[1], work[2]
    # The longest listed n-gram gives the probability...
    for at in range(stop):
        lengths[at], longest[at] = 1, max(nodes[0, at], 0)
    for depth in range(1, order_of(layout)):
        level = nodes[depth]
        for at in range(stop):
            lengths[at] += level[at] >= 0
            longest[at] = max(longest[at], level[at])  # Higher orders have higher nodes.
    for at in range(start, stop):
        prefetch_probability(layout, longest[at])
    for at in range(start, stop):
        log10s[at - start] = log10_probability(layout, longest[at])
    # ...and each listed context that is longer than that n-gram's own gives its weight.
    for depth in range(order_of(layout) - 1 if layout.rule.backs_off else 0):
        contexts, extended, count = nodes[depth], nodes[depth + 1], np.uint64(0)
        for at in range(max(start, one), stop):
            leaving[count] = at
            count += np.uint64((contexts[at - one] >= 0) & (extended[at] < 0))
        for row in range(count):
            prefetch_backoff(layout, contexts[np.uint64(leaving[row]) - one])
        for row in range(count):
            at = np.uint64(leaving[row])  # type: ignore[assignment]
            log10s[at - start] += log10_backoff(layout, contexts[at - one])


@kernel
def score(layout: Layout, stream: Ids) -> tuple[Floats, Bytes]:
    """Each token's log10 probability, and the length of its longest listed n-gram.

    Both are 0 for a start marker.
    """
    order, begin, rule = order_of(layout), markers_of(id_count(layout)).begin, layout.rule
    follows_arpa = rule.backs_off and rule.answers_unseen_contexts and not rule.unseen_context_log10
    scores, lengths = np.empty(len(stream), np.float64), np.empty(len(stream), np.uint8)
    scratch = np.empty((order + 3, min(len(stream), WINDOW + order) + 1), np.int64)
    nodes, work = scratch[:order], scratch[order:]
    words_so_far = 0
    for start in range(0, len(stream), WINDOW):
        first, stop = max(start - order, 0), min(start + WINDOW, len(stream))
        _match(layout, stream[first:stop], nodes)
        _back_off(layout, nodes, work, start - first, scores[start:stop])
        for index in range(np.uint64(start), np.uint64(stop)):
            is_token = (stream[index] != begin) & (stream[index] != NO_CONTEXT)
            scores[index] = scores[index] if is_token else 0
            lengths[index] = work[0, index - np.uint64(first)] * is_token
        # Other rules than ARPA's also weigh contexts that are not listed, or do not back off.
        for at in range(start, start if follows_arpa else stop):
            words_so_far += 1
            if stream[at] == begin or stream[at] == NO_CONTEXT:
                words_so_far = integer(stream[at] == begin)
                continue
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
def probability(
    bound: Bound[tuple[Layout, Lexicon]], context: bytes, separator: int, word: int
) -> float:
    """P(word | context), from the context's bytes, in one call from Python."""
    layout, lexicon = bound.value
    no = np.bool_(False)
    history = _sentence_of(layout, lexicon, context, separator, no, no).stream  # type: ignore[arg-type]
    kept = min(len(history), order_of(layout) - 1)
    stream = np.empty(kept + 2, np.int32)
    stream[0], stream[kept + 1] = NO_CONTEXT, word
    for at in range(kept):
        stream[1 + at] = history[len(history) - kept + at]
    log10 = score(layout, stream)[0][-1]
    return 0.0 if np.isnan(log10) else float(np.exp(LN10 * log10))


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


@kernel
def score_last(bound: Bound[Layout], newest_first: bytes) -> tuple[float, int]:
    """The last token's log10 probability and n-gram length.

    The bytes are uint32s: its id and those before it, each plus one, and then zeros.
    """
    digits = np.frombuffer(newest_first, np.uint32)
    stream = np.empty(len(digits) + 1, np.int32)
    stream[0] = NO_CONTEXT
    for at in range(len(digits)):
        if digits[at] > id_count(bound.value) or (at and digits[at] and not digits[at - 1]):
            raise NgramError("this state is not one of this model's")
        stream[len(digits) - at] = integer(digits[at]) - 1  # A zero becomes NO_CONTEXT.
    log10s, lengths = score(bound.value, stream)
    return (-np.inf if np.isnan(log10s[-1]) else log10s[-1]), integer(lengths[-1])
