"""Drawing sentences until enough of them pass the user's tests."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress

import numpy as np

from ngramkit.engine.array_types import Flags, Integers
from ngramkit.errors import require, warn

_TRIES_PER_SENTENCE = 100
_LEAST_TRIES = 1000


def passing_sentences(
    count: int,
    draw: Callable[[Integers], Iterable[Sequence[int]]],
    spell: Callable[[Sequence[int]], str],
    *,
    seed: int | None,
    is_random: bool,
    min_words: int,
    is_new: Callable[[list[str]], Flags] | None,
) -> list[str]:
    """The first `count` sentences that pass, within a limited number of tries.

    `draw` gives the word ids of a sentence for each seed, and `spell` makes those a string.
    """
    random = np.random.default_rng(seed)
    limit = max(_TRIES_PER_SENTENCE * count, _LEAST_TRIES) if is_random else count
    sentences: list[str] = []
    tries = 0
    while len(sentences) < count and tries < limit:
        batch_size = min(max(count - len(sentences), tries // 4), limit - tries)
        # With its own seed, a sentence depends neither on the others nor on the number of threads.
        seeds = random.integers(2**64, size=batch_size, dtype=np.uint64)
        drawn = [spell(ids) for ids in draw(seeds) if len(ids) >= min_words]
        sentences += compress(drawn, is_new(drawn)) if is_new and drawn else drawn
        tries += batch_size
    if len(sentences) < count:
        tests = ["long enough"] * bool(min_words) + ["unlike the text"] * bool(is_new)
        shortfall = (
            f"of {tries:,} sentences drawn, {len(sentences):,} were {' and '.join(tests)}; "
            "try a lower order, a higher temperature, or fewer words"
        )
        require(sentences, shortfall)
        warn(shortfall)
    return sentences[:count]
