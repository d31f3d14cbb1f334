"""Mixture weights: checking them, and fitting them by expectation-maximisation."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from ngramkit.engine.array_types import Floats, slices
from ngramkit.errors import require
from ngramkit.system import threads

Weights = Sequence[float] | Floats


def checked_weights(weights: Weights, count: int) -> Floats:
    """The weights in proportion, so that they sum to 1."""
    values = np.array(weights, np.float64)
    require(values.shape == (count,), f"there are {count} models, so give {count} weights")
    require((values >= 0).all(), f"weights cannot be negative or missing: {values.tolist()}")
    require(0 < values.sum() < np.inf, f"weights cannot sum to {values.sum():g}")
    return values / values.sum()


def em_steps(probabilities: Floats) -> Iterator[tuple[Floats, float]]:
    """Yield the weights and their average log2-likelihood at each EM step, from equal weights.

    `probabilities` has a row per token t and a column per model m. Rows of zeros say nothing about
    the weights, and are left out. One step is

        weight[m] <- mean over t of  weight[m] p[t, m] / Σ_k weight[k] p[t, k]
    """
    possible = probabilities.any(axis=1)
    require(possible.any(), "no model gives any token a probability, so weights cannot be fitted")
    rows = probabilities if possible.all() else probabilities[possible]
    weights = np.full(rows.shape[1], 1 / rows.shape[1])

    def expectation(block: slice) -> Floats:
        """Each model's sum of p / mixed over these tokens, followed by their log2-likelihood."""
        mixed = np.einsum("tm,m->t", rows[block], weights)
        ratio_sums = np.einsum("tm,t->m", rows[block], 1 / mixed)
        return np.append(ratio_sums, np.log2(mixed).sum())

    while True:
        block_sums = threads.run(expectation, slices(0, len(rows), 1 << 16))
        means = np.sum(block_sums, axis=0) / len(rows)
        mean_ratios, log_likelihood = means[:-1], means[-1]
        yield weights, float(log_likelihood)
        weights = weights * mean_ratios


def em_history(probabilities: Floats, tolerance: float, max_steps: int) -> list[Floats]:
    """The weights at each step, until the average log-likelihood gains less than `tolerance`."""
    history = []
    previous = -np.inf
    for weights, likelihood in islice(em_steps(probabilities), max_steps + 1):
        history.append(weights)
        if likelihood - previous < tolerance:
            break
        previous = likelihood
    return history
