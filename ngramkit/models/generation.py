"""Drawing sentences until enough of them pass the user's tests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, islice

import numpy as np

from ngramkit.engine.array_types import Flags, Integers
from ngramkit.errors import require, warn

_TRIES_PER_SENTENCE = 100
_LEAST_TRIES = 1000
_MOST_SEEDS = 1 << 17  # In one batch.
_TESTED_TOGETHER = 256


def passing_sentences(
    count: int,
    draw: Callable[[Integers], Iterable[Sequence[int]]],
    spell: Callable[[Sequence[int]], str],
    *,
    seed: int | None,
    is_random: bool,
    min_words: int,
    is_new: Callable[[list[str]], Flags] | None,
) -> Iterator[str]:
    """The first `count` sentences that pass, as they come, within a limited number of tries.

    `draw` gives the word ids of a sentence for each seed, and `spell` makes those a string.
    """
    random = np.random.default_rng(seed)
    limit = max(_TRIES_PER_SENTENCE * count, _LEAST_TRIES) if is_random else count
    passed = tries = 0
    while passed < count and tries < limit:
        batch_size = min(max(count - passed, (tries - passed) // 4), limit - tries, _MOST_SEEDS)
        # With its own seed, a sentence depends neither on the others nor on the number of threads.
        seeds = random.integers(2**64, size=batch_size, dtype=np.uint64)
        drawn = (spell(ids) for ids in draw(seeds) if len(ids) >= min_words)
        for sentence in islice(_new(drawn, is_new) if is_new else drawn, count - passed):
            passed += 1
            yield sentence
        tries += batch_size
    if passed < count:
        tests = ["long enough"] * bool(min_words) + ["unlike the text"] * bool(is_new)
        shortfall = (
            f"of {tries:,} sentences drawn, {passed:,} were {' and '.join(tests)}; "
            "try a lower order, a higher temperature, or fewer words"
        )
        require(passed, shortfall)
        warn(shortfall)


def _new(sentences: Iterator[str], is_new: Callable[[list[str]], Flags]) -> Iterator[str]:
    while batch := list(islice(sentences, _TESTED_TOGETHER)):
        yield from compress(batch, is_new(batch))
