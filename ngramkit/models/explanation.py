"""Tables that show how a model comes to one probability. Each ends in that probability."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
lazy import pandas as pd

from ngramkit.engine.array_types import Ids
from ngramkit.engine.markers import NO_CONTEXT
from ngramkit.text.vocabulary import Vocabulary

Row = dict[str, Any]


def rows_by_order(
    history: Ids, order: int, vocabulary: Vocabulary, probability_after: Callable[[Ids], float]
) -> list[tuple[Ids, Row]]:
    """For each order that a history reaches: its context, and a row with the probability there."""
    whole = history[history != NO_CONTEXT]
    rows = []
    for length in range(min(len(whole), order - 1) + 1):
        context = whole[len(whole) - length :]
        row = {
            "order": length + 1,
            "context": " ".join(vocabulary.words[word] for word in context.tolist()),
            "probability": probability_after(as_history(context, vocabulary)),
        }
        rows.append((context, row))
    return rows


def as_history(context: Ids, vocabulary: Vocabulary) -> Ids:
    """A context with a start marker, unless it has `<s>` already."""
    if len(context) and context[0] == vocabulary.begin:
        return context
    return np.append(np.int32(NO_CONTEXT), context)


def rows_by_part(parts: Iterable[tuple[str, float, float]]) -> list[Row]:
    """From each part's name, weight and probability, the rows of a mixture's running sum.

    A part whose probability is NO_ANSWER has no weight, and the others' are renormalised.
    """
    parts = [(name, 0 if math.isnan(p) else weight, p) for name, weight, p in parts]
    total_weight = sum(weight for _, weight, _ in parts) or 1
    rows, so_far = [], 0.0
    for name, weight, probability in parts:
        so_far += weight / total_weight * probability if weight else 0
        share = {"model": name, "weight": weight / total_weight}
        rows.append({**share, "model_probability": probability, "probability": so_far})
    return rows


def as_table(rows: list[Row], probability: float) -> pd.DataFrame:
    """The last row gets the model's own `probability`, from which it differs only by rounding."""
    rows[-1]["probability"] = probability
    table = pd.DataFrame(rows)
    return table[[*table.columns.drop("probability"), "probability"]]
