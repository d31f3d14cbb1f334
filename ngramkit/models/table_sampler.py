"""Runs the sampling kernels on an n-gram model's tables, and keeps what they have worked out."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ngramkit.engine.array_types import Ids, Integers, slices
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.queries.distribution import contexts_of
from ngramkit.engine.sampling.proposals import Tempered, propose_each
from ngramkit.engine.sampling.rankings import Rankings
from ngramkit.engine.sampling.sentences import Cutoff, sample
from ngramkit.models.sampling import BATCH, Proposals, Sampling
from ngramkit.system import threads


class TableSampler:
    """Its running sums and rankings are filled in on need, and are for one temperature."""

    def __init__(self, tables: Tables, temperature: float) -> None:
        self.temperature = temperature
        self._tables = tables
        self._tempered = Tempered.of(tables.node_count, temperature)
        self._idle_rankings: list[Rankings] = []  # Each is lent to one thread at a time.

    def sentences(self, prompt: Ids, states: Integers, sampling: Sampling) -> Iterator[list[int]]:
        """The word ids for each random state. They end in REJECTED where no word was found."""
        draw = partial(self._draw, contexts_of(self._tables, prompt[None])[0], sampling)
        batches = [states[span] for span in slices(0, len(states), BATCH)]
        # A second thread would have to sort the same lists again.
        for words, ends in (map if sampling.has_cutoff else threads.imap)(draw, batches):
            word_ids, start = words.tolist(), 0
            for stop in ends.tolist():
                yield word_ids[start:stop]
                start = stop

    def proposals(self, histories: Ids, states: Integers) -> Proposals:
        nodes = contexts_of(self._tables, histories)
        return Proposals(*propose_each(self._tables, self._tempered, nodes, states))

    def _draw(self, prompt: Integers, sampling: Sampling, states: Integers) -> tuple[Ids, Integers]:
        tables, max_words = self._tables, min(int(sampling.max_words), 2**62)
        if not sampling.has_cutoff:
            return sample(tables, self._tempered, None, prompt, states, max_words)
        try:
            rankings = self._idle_rankings.pop()
        except IndexError:
            rankings = Rankings.of(tables, self._tempered.exponent)
        top_k = min(sampling.top_k or 0, tables.id_count())
        cutoff = Cutoff(rankings, float(sampling.top_p), np.empty(top_k, np.int32), np.empty(top_k))
        drawn = sample(tables, self._tempered, cutoff, prompt, states, max_words)
        self._idle_rankings.append(rankings)
        return drawn
