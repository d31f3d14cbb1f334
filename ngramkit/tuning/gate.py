"""The gate of a mixture of experts: weights that depend on the context.

    weights = softmax(slopes @ evidence + intercepts)

The evidence is a set of features that say how well each model knows a token's context. The arrays:

    probabilities   (models, tokens), NaN where a model has no answer
    evidence        (features, tokens)
    gate            (models, features + 1): the slopes, and then a column of intercepts
"""

import numpy as np
lazy from scipy.optimize import minimize

from ngramkit.engine.array_types import Flags, Floats
from ngramkit.errors import require
from ngramkit.system import progress

_MAX_ITERATIONS = 60
_L2_PENALTY = 20  # In nats. It has little effect unless the dev text is short.
_INTERCEPT_PENALTY = 0.01  # As a fraction of the penalty on a slope.
_MIN_LOGIT = -60  # Relative to the largest, so that no weight underflows to 0.


def weights_of(gate: Floats, evidence: Floats, present: Flags) -> Floats:
    """Each model's weight for each token: 0 if it is not `present`, and NaN if no model is."""
    slopes, intercepts = gate[:, :-1], gate[:, -1:]
    # This runs on our threads. With `@`, BLAS would start its own, which would fight with them.
    return _softmax(np.einsum("mf,ft->mt", slopes, evidence) + intercepts, present)


def _softmax(logits: Floats, present: Flags) -> Floats:
    logits = np.maximum(logits - logits.max(axis=0), _MIN_LOGIT)
    unnormalised = np.exp(logits) * present
    with np.errstate(invalid="ignore"):
        return unnormalised / unnormalised.sum(axis=0)  # type: ignore[no-any-return]


def fit_gate(probabilities: Floats, evidence: Floats) -> Floats:
    """The gate that gives these tokens the highest likelihood, found by L-BFGS."""
    answered = ~np.isnan(probabilities).all(axis=0)  # Other tokens say nothing of the weights.
    require(answered.any(), "no part has seen any context of the dev text; add a smoothed model")
    if not answered.all():
        probabilities, evidence = probabilities[:, answered], evidence[:, answered]

    # The features are strongly correlated. Whitening them (ZCA) saves most of the iterations.
    # The two small constants guard against features and directions that hardly vary.
    mean = evidence.mean(axis=1, keepdims=True)
    scale = evidence.std(axis=1, keepdims=True) + 0.1
    inputs = (evidence - mean) / scale
    feature_count, token_count = inputs.shape
    variances, axes = np.linalg.eigh(inputs @ inputs.T / token_count)
    whitening = (axes / np.sqrt(variances + 0.02)) @ axes.T
    inputs = (whitening @ inputs).astype(np.float32)

    present = ~np.isnan(probabilities)
    floored = np.fmax(probabilities, 1e-30).astype(np.float32)  # `fmax` also replaces NaN.
    gate_shape = (len(probabilities), feature_count + 1)
    penalty_by_column = np.append(np.ones(feature_count), _INTERCEPT_PENALTY)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        """The penalised negative log-likelihood per token."""
        gate = parameters.reshape(gate_shape)
        slopes, intercepts = np.split(gate.astype(np.float32), [feature_count], axis=1)
        weights = _softmax(slopes @ inputs + intercepts, present)
        weighted = weights * floored
        mixed = weighted.sum(axis=0)
        # The derivative by a model's logit is its weight minus its posterior probability.
        logit_gradient = weights - weighted / mixed
        gradient = np.column_stack([logit_gradient @ inputs.T, logit_gradient.sum(axis=1)])
        shrinkage = _L2_PENALTY * gate * penalty_by_column
        loss = (shrinkage * gate).sum() - np.log(mixed).sum(dtype=np.float64)
        return loss / token_count, (gradient + 2 * shrinkage).ravel() / token_count

    with progress.task("Fitting weights", _MAX_ITERATIONS) as advance:
        result = minimize(
            loss_and_gradient,
            np.zeros(gate_shape).ravel(),
            method="L-BFGS-B",
            jac=True,
            callback=lambda _: advance(1),
            options={"maxiter": _MAX_ITERATIONS},
        )

    # Fold the whitening into the coefficients, so that the gate applies to raw evidence.
    gate = result.x.reshape(gate_shape)
    slopes = gate[:, :-1] @ whitening / scale.T
    intercepts = gate[:, -1:] - slopes @ mean
    return np.hstack([slopes, intercepts])
