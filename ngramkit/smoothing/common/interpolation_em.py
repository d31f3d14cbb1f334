"""Fits Jelinek-Mercer's weights on a dev text, by expectation-maximisation (EM).

Read the model as a way to generate a token. Start at the top order. If the order has seen the
context, stop there with probability lambda, its weight, and draw from its relative frequencies.
Otherwise go down one order. Below the unigrams, draw from the uniform distribution.

The hidden variable is the order at which each token stopped, and each iteration sets

    lambda = expected tokens that stop at the order / expected tokens that could have stopped there
"""

import numpy as np

from ngramkit.engine.array_types import Flags, Floats
from ngramkit.smoothing.common.held_out import HeldOut

_MAX_ITERATIONS = 500
_TOLERANCE = 1e-6
_INITIAL_WEIGHT = 0.5
_PSEUDO_COUNT = 1e-9  # Keeps the initial weight for an order that has seen none of the contexts.
_MAX_WEIGHT = 1 - 1e-6  # A weight of 1 would give the unseen words no probability.


def best_weights(held_out: HeldOut, *, uniform: bool) -> tuple[float, ...]:
    """The weight of each order, from the unigrams up, under which the dev text is likeliest.

    Without a `uniform` part, the unigrams' weight is 1, and unseen words are left out.
    """
    orders = held_out.orders
    context_seen = np.array([order.context_seen for order in orders])
    relative_frequencies = np.array(
        [order.counts / np.maximum(order.context_total(), 1) for order in orders]
    )
    weights = np.full(len(orders), _INITIAL_WEIGHT)
    if not uniform:
        weights[0] = 1
        possible = orders[0].counts > 0
        context_seen, relative_frequencies = (
            context_seen[:, possible],
            relative_frequencies[:, possible],
        )
    for _ in range(_MAX_ITERATIONS):
        stops, chances_to_stop = _expected_counts(
            weights, context_seen, relative_frequencies, held_out.vocabulary_size
        )
        # The M step.
        updated = (stops + _INITIAL_WEIGHT * _PSEUDO_COUNT) / (chances_to_stop + _PSEUDO_COUNT)
        updated = np.minimum(updated, _MAX_WEIGHT)
        if not uniform:
            updated[0] = 1
        largest_change = np.abs(updated - weights).max()
        weights = updated
        if largest_change < _TOLERANCE:
            break
    return tuple(weights.tolist())


def _expected_counts(
    weights: Floats, context_seen: Flags, relative_frequencies: Floats, vocabulary_size: int
) -> tuple[Floats, Floats]:
    """The E step: per order, how many tokens stop there, and how many reach it in a seen context.

    The 2-D arrays have a row per order, from the unigrams up, and a column per dev token.
    """
    stop_probability = weights[:, None] * context_seen
    # The probability of passing this order and all those above it.
    pass_probability = np.cumprod(1 - stop_probability[::-1], axis=0)[::-1]

    # The probability of stopping at this order and drawing the token. All reach the top one.
    drawn_here = stop_probability * relative_frequencies
    drawn_here[:-1] *= pass_probability[1:]
    drawn_from_uniform = pass_probability[0] / vocabulary_size
    drawn_here_or_below = drawn_from_uniform + drawn_here.cumsum(axis=0)
    token_probability = drawn_here_or_below[-1]

    stops = (drawn_here / token_probability).sum(axis=1)
    chances_to_stop = (context_seen * drawn_here_or_below / token_probability).sum(axis=1)
    return stops, chances_to_stop
