"""Whether a generated sentence copies from a text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ngramkit.counts.corpus import Corpus
from ngramkit.engine.array_types import Flags, Ids, Integers, slices
from ngramkit.engine.markers import Markers
from ngramkit.text.source import Text
from ngramkit.text.tokenizers.tokenizer import Tokenizer, Whitespace

SHARED_WORDS = 8
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_CHUNK = 1 << 20


class Novelty:
    """Holds a 64-bit hash of each run of `SHARED_WORDS` words, and of each shorter sentence."""

    def __init__(self, text: Text, tokenizer: Tokenizer, encoding: str) -> None:
        # It is words that are compared, even if the model has characters or subwords.
        self._tokenizer = (
            tokenizer.with_splitter(Whitespace()) if tokenizer.splits_words else tokenizer
        )
        corpus = Corpus(text, tokenizer=self._tokenizer, encoding=encoding, purpose="be unlike")
        self._vocabulary, stream = corpus.vocabulary, corpus.stream
        markers = self._vocabulary.markers
        parts = [_hashes(stream, part, markers)[1] for part in slices(0, len(stream), _CHUNK)]
        self._hashes = np.concatenate(parts)
        self._hashes.sort()

    def is_new(self, sentences: Sequence[str], prompt: str) -> Flags:
        """For each sentence, whether it copies nothing. Runs within the prompt do not count."""
        block = self._tokenizer.pack(sentences)
        stream, bounds, *_ = self._vocabulary.encode(block, keep_blank=True)
        starts, hashes = _hashes(stream, slice(0, len(stream)), self._vocabulary.markers)
        found = self._hashes.take(self._hashes.searchsorted(hashes), mode="clip") == hashes
        owners = bounds.searchsorted(starts, "right") - 1
        last_word = starts - bounds[owners] + SHARED_WORDS - 1
        found &= last_word > len(self._tokenizer.split(prompt))
        return ~np.isin(np.arange(len(sentences)), owners[found])


def _hashes(stream: Ids, part: slice, markers: Markers) -> tuple[Integers, NDArray[np.uint64]]:
    """Where each run starts in a part of a stream, and its hash. A short sentence is one run."""
    starts = np.arange(max(part.start, 1), part.stop)
    starts = starts[stream[starts] != markers.begin]
    hashes = np.zeros(len(starts), np.uint64)
    has_ended, has_unknown = np.zeros((2, len(starts)), np.bool_)
    for offset in range(SHARED_WORDS):
        words = stream.take(starts + offset, mode="clip")
        has_ended |= words == markers.end
        words[has_ended] = markers.end
        has_unknown |= words == markers.unknown
        hashes = (
            hashes ^ (hashes >> np.uint64(29)) ^ words.astype(np.uint64)
        ) * _MULTIPLIER + _MULTIPLIER
    is_run = (~has_ended | (stream[starts - 1] == markers.begin)) & ~has_unknown
    return starts[is_run], hashes[is_run]
