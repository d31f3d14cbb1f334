"""The sums behind an evaluation.

In: a stream, with each token's score. Out: the total log probabilities, for the perplexity, and a
histogram of the tokens by the longest n-gram that the model knows for them.
"""

import numpy as np

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers, integer
from ngramkit.engine.compiling.jit import kernel
from ngramkit.engine.markers import NO_CONTEXT, Markers


@kernel
def evaluation_sums(
    stream: Ids, log10s: Floats, lengths: Bytes, markers: Markers, order: int
) -> tuple[Floats, Integers]:
    """Sum over every token but the start markers, in one pass.

    `stream` is int32, `log10s` float64 and `lengths` uint8, all (tokens,). A token's length is that
    of its longest known n-gram. The results are:

    - float64 (2,): the summed log10 probabilities of the known words, and of `<unk>`.
    - int64 (order + 2,): entry n counts the known words whose n-grams are known up to order n and
      no further. The last entry counts `<unk>`.
    """
    sums, histogram = np.zeros(2, np.float64), np.zeros(order + 2, np.int64)
    words_so_far = 0  # In the sentence, with <s> and this token.
    for at in range(len(stream)):
        words_so_far += 1
        if stream[at] == markers.begin or stream[at] == NO_CONTEXT:
            words_so_far = integer(stream[at] == markers.begin)
        else:
            is_unknown = stream[at] == markers.unknown
            sums[integer(is_unknown)] += log10s[at]
            # A match that reaches the sentence's start cannot be longer, so it is known at every
            # order.
            known_order = order if lengths[at] == words_so_far else integer(lengths[at])
            histogram[order + 1 if is_unknown else known_order] += 1
    return sums, histogram


def unknown_fractions(histogram: Integers) -> list[float]:
    """For each order from 1, the share of tokens whose n-gram of that order is unknown."""
    by_known_order, unknown_words = histogram[:-1], histogram[-1]
    # At order n, the unknown n-grams are those of <unk>, and of words known only below order n.
    unknown_ngrams = unknown_words + by_known_order[:-1].cumsum()
    return [float(fraction) for fraction in unknown_ngrams / histogram.sum()]
