"""A model's probability for every n-gram of a trie that is not its own, as mixing needs.

The trie has each n-gram's prefix and suffix. So the model's node for an n-gram is one search away
from its node for the prefix, and what it backs off to is the suffix's probability, already known.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers, integer
from ngramkit.engine.compiling.jit import kernel
from ngramkit.engine.layouts.interface import find_child, log10_probability, order_of
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.log_values import LN10
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.queries.backoff_rule import log10_uniform, log10_weight
from ngramkit.engine.trie.trie import Trie
from ngramkit.system import threads


def probabilities_in(
    tables: Tables, trie: Trie, suffixes: Iterable[tuple[int, Integers]], own_ids: Ids
) -> Floats:
    """float64, by node of `trie`. `own_ids` has the model's id for each of the trie's words."""
    probabilities = np.empty(len(trie.words))
    probabilities[trie.level(1)] = 10 ** tables.log10s.take(own_ids).astype(np.float64)
    own_nodes = np.empty(len(trie.offsets) - 1, np.int64)  # The top order's are not needed.
    own_nodes[: len(own_ids)] = own_ids[: len(own_nodes)]

    def score(order: int, suffix_of: Integers, contexts: slice) -> None:
        first, stop = contexts.start, contexts.stop
        _score(tables, trie, order, first, stop, suffix_of, own_ids, own_nodes, probabilities)

    for order, suffix_of in suffixes:
        threads.run(partial(score, order, suffix_of), trie.context_blocks(order))
    return probabilities


@kernel
def _score(
    tables: Tables,
    trie: Trie,
    order: int,
    first_context: int,
    stop_context: int,
    suffix_of: Integers,
    own_ids: Ids,
    own_nodes: Integers,
    probabilities: Floats,
) -> None:
    """Fill `own_nodes` and `probabilities` for the children of a range of the trie's contexts."""
    first_ngram, first_suffix = trie.starts[order - 1], trie.starts[order - 2]
    is_too_long = order > order_of(tables)  # Then the model does not see the first word.
    backs_off = is_too_long or tables.rule.backs_off
    unlisted_weight = 1.0 if is_too_long else np.exp(LN10 * log10_weight(tables, NOT_FOUND))
    for context in range(first_context, stop_context):
        start, stop = integer(trie.offsets[context]), integer(trie.offsets[context + 1])
        own_context = NOT_FOUND if is_too_long else own_nodes[context]
        weight = np.nan  # Not worked out until a word needs it.
        for node in range(start, stop):
            word, found = own_ids[trie.words[node]], NOT_FOUND
            if own_context != NOT_FOUND:
                found = find_child(tables, own_context, word)
            if node < len(own_nodes):
                own_nodes[node] = found
            if found != NOT_FOUND:
                probabilities[node] = np.exp(LN10 * log10_probability(tables, found))
                continue
            if own_context == NOT_FOUND:
                weight = unlisted_weight
            elif np.isnan(weight):
                weight = np.exp(LN10 * log10_weight(tables, own_context))
            if backs_off:
                lower = probabilities[first_suffix + suffix_of[node - first_ngram]]
            else:
                lower = np.exp(LN10 * log10_uniform(tables, word))
            probabilities[node] = weight * lower
