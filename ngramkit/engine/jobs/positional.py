"""The positional language model's score for each document: that of its best position."""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Floats, Integers, integer
from ngramkit.engine.compiling.jit import kernel


class Positions(NamedTuple):
    """Where each term occurs among the tokens of all documents, end to end. All are int64."""

    term_bounds: Integers  # Term t has positions[term_bounds[t] : term_bounds[t + 1]], ascending.
    positions: Integers
    document_bounds: Integers


class Query(NamedTuple):
    terms: Integers  # int64: its distinct known terms.
    counts: Floats  # float64: how often it has each.
    collection: Floats  # float64: P(term | collection)


@kernel
def best_positions(
    index: Positions,
    query: Query,
    weights: Floats,
    mu: float,
    collection_weight: float,
    documents: Integers,
) -> Floats:
    """float64: the query's natural log probability at the best position of each of the `documents`.

    `weights` has the kernel's value at each distance, and is 0 beyond its end. Smoothing is
    Dirichlet's if `mu` is above 0, and otherwise has the fixed `collection_weight`.
    """
    term_bounds, positions, document_bounds = index
    reach, running = len(weights) - 1, np.empty(len(weights), np.float64)
    for distance in range(len(weights)):
        running[distance] = weights[distance] + (running[distance - 1] if distance else 0)
    cursors = np.empty(len(query.terms), np.int64)
    for term in range(len(cursors)):
        cursors[term] = term_bounds[query.terms[term]]
    best = np.empty(len(documents), np.float64)
    for number in range(len(documents)):
        start = document_bounds[documents[number]]
        size = document_bounds[documents[number] + 1] - start
        scratch = np.empty((3, size), np.float64)
        scales, sums, counts = scratch[0], scratch[1], scratch[2]
        # As in `QueryLikelihood`, P(w | i) = λ P(w | collection) (1 + ratio).
        for at in range(size):
            length = running[min(at, reach)] + running[min(size - 1 - at, reach)] - weights[0]
            share = mu / (length + mu) if mu else collection_weight
            scales[at], sums[at] = (1 - share) / (share * length), np.log(share)
        query_length, constant = 0.0, 0.0
        for term in range(len(cursors)):
            query_length += query.counts[term]
            constant += query.counts[term] * np.log(query.collection[term])
        for at in range(size):
            sums[at] = sums[at] * query_length + constant
        for term in range(len(cursors)):
            first, stop = cursors[term], term_bounds[query.terms[term] + 1]
            while first < stop and positions[first] < start:
                first += 1
            last = first
            while last < stop and positions[last] < start + size:
                last += 1
            cursors[term] = last
            if first == last:
                continue
            for at in range(size):
                counts[at] = 0
            for position in positions[first:last]:
                centre = integer(position) - start
                for at in range(max(centre - reach, 0), min(centre + reach + 1, size)):
                    counts[at] += weights[abs(at - centre)]
            for at in range(size):
                ratio = scales[at] * counts[at] / query.collection[term]
                sums[at] += query.counts[term] * np.log(1 + ratio)
        # An empty document has only the collection's model.
        best[number] = -np.inf if size else constant + query_length * np.log(collection_weight)
        for at in range(size):
            best[number] = max(best[number], sums[at])
    return best
