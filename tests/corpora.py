"""Generated corpora."""

import numpy as np
from hypothesis import strategies as st

words = st.sampled_from(
    ["a", "b", "c", "d", "é", "a-rather-long-word", "a-rather-long-ward", "<unk>"]
)
sentences = st.lists(words, min_size=1, max_size=7)
corpora = st.lists(sentences, min_size=1, max_size=25)
orders = st.integers(1, 5)


def zipf_corpus(seed, count=400, types=300):
    """Large enough that discounts can be estimated."""
    random = np.random.default_rng(seed)
    lengths = random.integers(1, 12, count)
    return [[f"w{rank % types}" for rank in random.zipf(1.3, length)] for length in lengths]
