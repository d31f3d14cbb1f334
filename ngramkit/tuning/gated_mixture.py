"""A mixture whose weights depend on how well each component knows the context. See gate.py."""

from collections.abc import Mapping
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Bytes, Floats, Ids
from ngramkit.engine.markers import NO_CONTEXT
from ngramkit.errors import require
from ngramkit.formats.ngk import Contents, check
from ngramkit.models.combining import combined_traits, joint_vocabulary, shared_tokenizer
from ngramkit.models.histories import Histories, TokenScores
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.widened_model import widened
from ngramkit.system import threads
from ngramkit.text.pipeline import tokenized_blocks
from ngramkit.text.source import Text
from ngramkit.tuning.cache_model import CacheModel
from ngramkit.tuning.gate import fit_gate, weights_of
from ngramkit.tuning.view_model import ViewModel
from ngramkit.tuning.word_classes import WordClasses

_FITTED_TOKENS = 250_000  # A longer dev text is sampled: the gate has too few parameters to gain.
_RUN = 1 << 15  # Tokens that are scored at a time.


class _DevBlock(NamedTuple):
    """A block of the dev text, of which every `stride`-th token is used to fit the gate."""

    stream: Ids
    earlier: Ids | None  # The text before it, for caches. With None, each sentence stands alone.
    stride: int


class GatedMixture(LanguageModel):
    """A mixture of models whose weights depend on the context.

    The weights are a softmax of a linear function of the models' evidence, such as how well each
    knows the context. As in a `Mixture`, the vocabulary is the union of theirs.

    Args:
        components: A mapping from names to models of any kind, which must share a tokenizer. At
            least one must not be a cache.
        dev: The text on which the weights are fitted.
        encoding: The encoding of the dev text's files.

    Examples:
        >>> from ngramkit.tuning import Corpus, GatedMixture, ViewModel
        >>> corpus = Corpus(["a b", "a c", "b c"])
        >>> parts = {"bigram": ViewModel(corpus, [1]), "skip": ViewModel(corpus, [2])}
        >>> mixture = GatedMixture(parts, dev=["a b c"])
        >>> round(float(mixture.distribution("a").sum()), 4)
        1.0
    """

    components: dict[str, LanguageModel]
    gate: Floats
    uses_threads = True

    def __init__(
        self, components: Mapping[str, LanguageModel], dev: Text, *, encoding: str = "utf-8"
    ) -> None:
        self._set_up(components)
        blocks = list(tokenized_blocks(dev, self.tokenizer, encoding))
        streams = [self.vocabulary.encode(block).stream for block in blocks]
        require(any(map(len, streams)), "there is nothing to fit on: the dev text has no words")
        stride = 1 + sum(map(len, streams)) // _FITTED_TOKENS
        dev_blocks = [
            _DevBlock(stream, earlier, stride)
            for stream, (_, earlier) in zip(streams, self.with_earlier(blocks), strict=True)
        ]
        if self.has_cache:
            # The gate must also suit single sentences, for which the caches are nearly empty.
            dev_blocks += [_DevBlock(stream, None, 5 * stride) for stream in streams]

        def sample(block: _DevBlock) -> tuple[Floats, Floats]:
            histories = Histories(block.stream, self.vocabulary.markers, block.earlier)
            probabilities, _, evidence = self._score_parts(histories)
            # Copies, so that the full arrays can be freed.
            return probabilities[:, :: block.stride].copy(), evidence[:, :: block.stride].copy()

        samples = threads.run(sample, dev_blocks, "Scoring the dev text")
        probabilities = np.hstack([block_probabilities for block_probabilities, _ in samples])
        evidence = np.hstack([block_evidence for _, block_evidence in samples])
        del samples  # Fitting needs the memory.
        self.gate = fit_gate(probabilities, evidence)

    @property
    def word_classes(self) -> dict[int, WordClasses]:
        """The `WordClasses` that the components use, keyed by their number of classes."""
        views = (part for part in self.components.values() if isinstance(part, ViewModel))
        return {classes.count: classes for view in views for classes in view.word_classes}

    def score_tokens(self, histories: Histories) -> TokenScores:
        return self.scores_and_evidence(histories)[0]

    def log10probs_of_ids(self, stream: Ids, earlier: Ids | None = None) -> tuple[Floats, Bytes]:
        """In runs of sentences so short that all the components' rows stay in the cache."""
        if len(stream) <= _RUN:
            return super().log10probs_of_ids(stream, earlier)
        starts = np.flatnonzero((stream == self.vocabulary.begin) | (stream == NO_CONTEXT))
        _, firsts = np.unique(starts // _RUN, return_index=True)
        score_run = super().log10probs_of_ids

        def score(run: tuple[int, int]) -> tuple[Floats, Bytes]:
            start, stop = run
            before = earlier
            if earlier is not None and self.has_cache:
                before = np.append(earlier, stream[:start])[-self.history_length :]
            return score_run(stream[start:stop], before)

        runs = list(pairwise([0, *starts[firsts[1:]].tolist(), len(stream)]))
        log10s, lengths = zip(*threads.run(score, runs), strict=True)
        return np.concatenate(log10s), np.concatenate(lengths)

    def scores_and_evidence(self, histories: Histories) -> tuple[TokenScores, Floats]:
        probabilities, lengths, evidence = self._score_parts(histories)
        weights = weights_of(self.gate, evidence, ~np.isnan(probabilities))
        mixed = (weights * np.fmax(probabilities, 0)).sum(axis=0)  # `fmax` turns NaN into 0.
        return TokenScores(mixed, lengths), evidence

    def distribution_of_ids(self, history: Ids) -> Floats:
        history = history[-self.history_length - 1 :]
        sentence = np.append(np.int32(NO_CONTEXT), history)
        probabilities, _, evidence = self._score_parts(
            Histories.of_next(sentence, self.vocabulary.markers)
        )
        # The last column is the next word's. The evidence does not depend on which word that is.
        present = ~np.isnan(probabilities[:, -1:])
        weights = weights_of(self.gate, evidence[:, -1:], present)
        total = np.zeros(len(self.vocabulary))
        for weight, part in zip(weights.ravel(), self._parts, strict=True):
            if weight:
                total += weight * part.distribution_of_ids(history)
        return total

    def info(self) -> dict[str, Any]:
        return {**super().info(), "components": list(self.components)}

    def contents(self) -> Contents:
        parts = [part.contents() for part in self.components.values()]
        about = {"kind": "gated", "names": list(self.components)}
        return Contents.of_parts(parts, about, gate=self.gate.ravel())

    @classmethod
    def from_parts(cls, contents: Contents, parts: list[LanguageModel]) -> GatedMixture:
        model = cls.__new__(cls)
        names = contents.field("names", list[str])
        check(len(set(names)) == len(names) == len(parts), "names")
        model._set_up(dict(zip(names, parts, strict=True)))
        # Scoring an empty text shows how many rows of evidence the components give.
        no_tokens = Histories(np.empty(0, np.int32), model.vocabulary.markers)
        _, _, evidence = model._score_parts(no_tokens)
        columns = len(evidence) + 1  # One for each row of evidence, and the intercept.
        gate = contents.array("gate", np.float64, size=len(parts) * columns)
        model.gate = gate.reshape(len(parts), columns)
        return model

    def _parts_at(self, histories: Histories) -> list[tuple[str, float, float]]:
        probabilities, _, evidence = self._score_parts(histories)
        weights = weights_of(self.gate, evidence, ~np.isnan(probabilities))
        columns = self.components, weights[:, -1].tolist(), probabilities[:, -1].tolist()
        return list(zip(*columns, strict=True))

    def _score_parts(self, histories: Histories) -> tuple[Floats, Bytes, Floats]:
        """Score the tokens with every component.

        Returns the probabilities, with one row per component; the length of the longest n-gram
        that any component matched; and all the components' rows of evidence, stacked.
        """
        answers = [part.scores_and_evidence(histories) for part in self._parts]
        scores, evidence = zip(*answers, strict=True)
        probabilities, lengths = zip(*scores, strict=True)
        return np.array(probabilities), reduce(np.maximum, lengths), np.vstack(evidence)

    def _set_up(self, components: Mapping[str, LanguageModel]) -> None:
        require(isinstance(components, Mapping), 'name the parts, as in {"name": model}')
        models = list(components.values())
        tokenizer = shared_tokenizer(models)
        super().__init__(joint_vocabulary(models), tokenizer, **combined_traits(models))
        require(
            not all(isinstance(model, CacheModel) for model in models),
            "caches cannot be mixed alone: they need a ViewModel or another model",
        )
        self.components = dict(components)
        self._parts = [widened(model, self.vocabulary) for model in models]

    def __repr__(self) -> str:
        return f"<GatedMixture of {', '.join(self.components)}>"
