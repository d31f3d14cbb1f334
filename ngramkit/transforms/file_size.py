"""Finding how many n-grams fit in a file of a given size, by writing trial files."""

import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from ngramkit.errors import require
from ngramkit.models.ngram_model import NgramModel

_CLOSE_ENOUGH = 0.99
_TRIALS = 12
_TYPICAL_BYTES = 13  # Per n-gram, for the first guess.


def largest_within(
    limit: float, suffix: str, keeping: Callable[[int], NgramModel], least: int, most: int
) -> NgramModel:
    """The model of `least` to `most` n-grams that best fills the limit, by the secant method."""
    best = keeping(least)
    low, low_bytes = least, _file_size(best, suffix)
    require(
        low_bytes <= limit,
        f"the unigrams alone take {low_bytes:,} bytes; to drop words, give a vocabulary",
    )
    high, bytes_per_ngram = most + 1, float(_TYPICAL_BYTES)  # `high` is known to be too many.
    for _ in range(_TRIALS):
        if low + 1 >= high or low_bytes >= _CLOSE_ENOUGH * limit:
            break
        goal = (1 + _CLOSE_ENOUGH) / 2 * limit
        count = min(max(low + int((goal - low_bytes) / bytes_per_ngram), low + 1), high - 1)
        model = keeping(count)
        size = _file_size(model, suffix)
        bytes_per_ngram = max((size - low_bytes) / (count - low), 1)
        if size <= limit:
            best, low, low_bytes = model, count, size
        else:
            high = count
    return best


def _file_size(model: NgramModel, suffix: str) -> int:
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, f"trial{suffix}")
        model.save(path)
        return path.stat().st_size
