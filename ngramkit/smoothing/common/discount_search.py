"""Fits Kneser-Ney's discounts on a dev text, by minimising its cross-entropy with L-BFGS.

Each order turns a token's probability after the shorter context h' into

    P(w | h) = (a(hw) - D(a(hw))) / a(h) + gamma(h) P(w | h')
    gamma(h) = (D_1 N1(h .) + D_2 N2(h .) + D_3 N3+(h .)) / a(h)

in the notation of kneser_ney.py. This is linear in the order's discounts, so their coefficients are
computed once. The gradient comes from backpropagation through the orders.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize

from ngramkit.engine.array_types import Flags, Floats, Integers
from ngramkit.smoothing.common.held_out import HeldOut, HeldOutOrder

_BOUNDS = [(0.01, 1), (0.01, 2), (0.01, 3)]  # Of D_1, D_2 and D_3.


class _OrderTerms(NamedTuple):
    """What one order's formula needs besides its discounts. The last axis is the dev tokens."""

    counts: Integers  # a(hw)
    context_total: Floats  # a(h), or 1 if h is unseen.
    context_unseen: Flags
    discount_used: Flags  # (3, tokens): which discount is subtracted from a(hw), if any.
    weight_per_discount: Floats  # (3, tokens): N1, N2 and N3+, each divided by a(h).

    @staticmethod
    def of(order: HeldOutOrder) -> _OrderTerms:
        context_total = np.maximum(order.context_total(), 1)
        return _OrderTerms(
            counts=order.counts,
            context_total=context_total,
            context_unseen=~order.context_seen,
            discount_used=_discount_used(order.counts),
            weight_per_discount=order.context_sum(_discount_used) / context_total,
        )


def best_discounts(held_out: HeldOut, *, modified: bool) -> list[list[float]]:
    """D_1, D_2 and D_3 for each order, from the unigrams up. Unless `modified`, they are equal."""
    orders = [_OrderTerms.of(order) for order in held_out.orders]
    parameters_per_order = 3 if modified else 1

    def as_discounts(parameters: Floats) -> Floats:
        """From the optimiser's flat vector to a row of three discounts per order."""
        return parameters.reshape(-1, parameters_per_order) * np.ones(3)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        loss, gradient = _cross_entropy(as_discounts(parameters), orders, held_out.vocabulary_size)
        if not modified:  # One parameter stands for all three discounts.
            gradient = gradient.sum(axis=1)
        return loss, gradient.ravel()

    bounds = _BOUNDS[:parameters_per_order] * len(orders)
    start = np.array([upper / 2 for _, upper in bounds])
    result = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-9)
    discounts: list[list[float]] = as_discounts(result.x).round(5).tolist()
    return discounts


def _cross_entropy(
    discounts: Floats, orders: list[_OrderTerms], vocabulary_size: int
) -> tuple[float, Floats]:
    """The dev text's cross-entropy in nats, and its gradient, shaped like `discounts`."""
    token_count = len(orders[0].counts)

    # The forward pass, from the uniform distribution up to the top order.
    probabilities = np.full(token_count, 1 / vocabulary_size)
    shorter_by_order, weights_by_order = [], []
    for order, order_discounts in zip(orders, discounts, strict=True):
        kept = (order.counts - order_discounts @ order.discount_used) / order.context_total
        backoff_weights = order_discounts @ order.weight_per_discount
        backoff_weights[order.context_unseen] = 1
        shorter_by_order.append(probabilities)
        weights_by_order.append(backoff_weights)
        probabilities = kept + backoff_weights * probabilities
    loss = -np.log(probabilities).mean()

    # The backward pass. `upstream` is the loss's derivative by the current order's probabilities.
    gradient = np.empty_like(discounts)
    upstream = -1 / (probabilities * token_count)
    for index in reversed(range(len(orders))):
        order = orders[index]
        # A larger discount raises the back-off weight, and lowers what the n-gram keeps.
        through_weight = order.weight_per_discount @ (shorter_by_order[index] * upstream)
        through_kept = order.discount_used @ (upstream / order.context_total)
        gradient[index] = through_weight - through_kept
        upstream = upstream * weights_by_order[index]
    return loss, gradient


def _discount_used(counts: Integers) -> Flags:
    """One row each for D_1, D_2 and D_3, which flags the counts that it is subtracted from."""
    return np.array([counts == 1, counts == 2, counts >= 3])
