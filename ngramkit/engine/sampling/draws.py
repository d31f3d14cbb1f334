"""Random numbers, and a draw from a list of weights."""

import numpy as np

from ngramkit.engine.array_types import Floats, Integers
from ngramkit.engine.compiling.jit import helper, kernel

_ROUNDING = 1e-7


@helper
def uniform(state: Integers) -> float:
    """The next number in [0, 1) from SplitMix64 (Steele, Lea and Flood 2014)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel
def uniforms(states: Integers) -> Floats:
    """The next number from each of many uint64 states, which are advanced."""
    numbers = np.empty(len(states), np.float64)
    for index in range(len(states)):
        numbers[index] = uniform(states[index : index + 1])
    return numbers


@kernel
def nucleus_mass(top_p: float, total: float) -> float:
    """A word is in the nucleus if the likelier words together hold less than this."""
    return top_p * total * (1 - _ROUNDING) if top_p < 1 else np.inf


@kernel
def draw_index(weights: Floats, mass: float, number: float) -> int:
    """An index, in proportion to its weight, from the fewest first weights that hold `mass`.

    `number` is uniform in [0, 1).
    """
    count, total = 0, 0.0
    while count < len(weights) and total < mass:
        total += weights[count]
        count += 1
    goal, index, total = number * total, 0, weights[0]
    while total <= goal and index < count - 1:
        index += 1
        total += weights[index]
    return index
