"""Queries work on any layout that has the operations."""

import os
import subprocess
import sys

# In a process and a cache of its own, as the cache does not watch this file.
DENSE_BIGRAMS = """
from typing import NamedTuple
import numpy as np
import ngramkit as nk
from ngramkit.engine.layouts.interface import BackoffRule
from ngramkit.engine.queries.batch_scores import score

class Dense(NamedTuple):
    "The bigram ab is the node size + a * size + b, and is listed unless its value is NaN."
    size: int
    log10s: np.ndarray
    backoffs: np.ndarray
    rule: BackoffRule

    def order_of(self): return 2
    def id_count(self): return self.size
    def log10_probability(self, node): return self.log10s[node]
    def log10_backoff(self, node): return self.backoffs[node]
    def prefetch_probability(self, node): pass
    def prefetch_backoff(self, node): pass

    def find_ngrams(self, length, nodes, suffixes, words):
        for at in range(len(nodes)):
            child = self.size * (1 + nodes[at]) + words[at]
            nodes[at] = child if nodes[at] >= 0 and not np.isnan(self.log10s[child]) else -1

# The ids of a, b, </s>, <unk> and <s> are 0 to 4.
log10s = np.full(30, np.nan)
log10s[:5] = np.log10([0.4, 0.3, 0.2, 0.1, 1e-99])
log10s[[5 + 4 * 5 + 0, 5 + 0 * 5 + 1, 5 + 1 * 5 + 2]] = np.log10([0.7, 0.65, 0.6])
layout = Dense(5, log10s, np.log10([0.5, 0.5, 1, 1, 0.5]), BackoffRule())
scores, lengths = score(layout, np.array([4, 0, 1, 0, 3, 2], np.int32))
assert np.allclose(10**scores, [1, 0.7, 0.65, 0.5 * 0.4, 0.5 * 0.1, 0.2]), scores
assert lengths.tolist() == [0, 2, 2, 1, 1, 1]
"""


def test_another_layout_is_scored_by_the_same_kernel(tmp_path):
    (script := tmp_path / "dense.py").write_text(DENSE_BIGRAMS)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, script], env=variables, check=True)
