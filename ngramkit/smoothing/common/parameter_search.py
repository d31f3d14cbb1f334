"""Fits a method's one parameter on a dev text, by Brent's search."""

from collections.abc import Callable

import numpy as np
lazy from scipy.optimize import minimize_scalar

from ngramkit.engine.array_types import Floats


def best_parameter(probabilities_at: Callable[[float], Floats], least: float, most: float) -> float:
    """The value, to four digits, under which the dev tokens' probabilities are highest."""

    def cross_entropy(log_value: float) -> float:
        return float(-np.log(probabilities_at(np.exp(log_value))).mean())

    bounds = np.log([least, most])
    result = minimize_scalar(
        cross_entropy, bounds=bounds, method="bounded", options={"xatol": 1e-6}
    )
    return float(f"{np.exp(result.x):.4g}")
