"""Back-off weights that make listed probabilities into a distribution."""

import numpy as np

from ngramkit.engine import threads
from ngramkit.engine.arrays import Floats, Integers
from ngramkit.engine.grouping import Contexts
from ngramkit.engine.logarithms import log10_of
from ngramkit.engine.printing import LOG_ZERO
from ngramkit.engine.scoring import LN10, Tables
from ngramkit.engine.trie import Trie
from ngramkit.smoothing.base import back_off

_LEAST_LEFT = 1e-7  # Below this, what a context has left over is rounding error.


def normalised(trie: Trie, log10s: Floats) -> Tables:
    """Listed probabilities are kept, unless a context's sum to 1 or more. `log10s` is reused."""
    backoffs, size = np.zeros(len(trie.offsets) - 1, np.float32), trie.sizes[0] - 1
    below = np.append(probabilities(log10s[:size]), 0)
    below /= below.sum()
    log10s[: size + 1] = log10_of(below)
    log10s[size] = LOG_ZERO

    def one_order(order: int, suffixes: Integers, below: Floats) -> Floats:
        own, start = np.empty(len(suffixes)), trie.level(order).start

        def normalise(parents: slice) -> None:
            nodes, contexts = trie.children(parents), Contexts(trie.bounds(parents))
            block = slice(nodes.start - start, nodes.stop - start)
            listed = probabilities(log10s[nodes]) * (trie.words[nodes] != size)
            listed /= contexts.by_ngram(np.maximum(contexts.by_context(listed) + _LEAST_LEFT, 1))
            own[block], weights = back_off(contexts, listed, below.take(suffixes[block]), size)
            log10s[nodes], backoffs[parents] = log10_of(own[block]), log10_of(weights)

        threads.run(normalise, trie.context_blocks(order))
        return own

    for order, suffixes in trie.suffixes_by_order():
        below = one_order(order, suffixes, below)
    return Tables.of(trie, log10s, backoffs)


def probabilities(log10s: Floats) -> Floats:
    result: Floats = np.multiply(log10s, LN10, dtype=np.float64)
    return np.exp(result, out=result)
