"""Cache models (Kuhn and De Mori 1990): what was said lately is likely to be said again."""

from typing import Any, TypedDict

import numpy as np

from ngramkit.counts.corpus import Corpus
from ngramkit.engine.array_types import Floats, Ids
from ngramkit.engine.features.recency import recent_weight
from ngramkit.engine.markers import NO_CONTEXT
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.errors import require, require_whole
from ngramkit.formats.ngk import Contents
from ngramkit.models.histories import Histories, TokenScores
from ngramkit.models.language_model import LanguageModel
from ngramkit.text.tokenizers.tokenizer import Tokenizer
from ngramkit.text.vocabulary import Vocabulary

MAX_WINDOW = 100_000


class _Settings(TypedDict):
    order: int
    decay: float
    window: int


class CacheModel(LanguageModel):
    """Relative frequencies of the n-grams in the recent part of the text being scored.

    Like `mle`, it has no answer after an unseen context, and is meant for mixing. It does not
    remember `<unk>`, since one unknown word is not a repeat of another.

    Args:
        corpus: Only its vocabulary, which must have `<unk>`, and its tokenizer are used.
        order: The length of the n-grams.
        decay: Each token counts this many times as much as the one after it. It is above 0 and at
            most 1.
        window: How many recent tokens are remembered, up to 100,000.

    Examples:
        >>> from ngramkit.tuning import CacheModel, Corpus
        >>> cache = CacheModel(Corpus(["a b", "a c", "b c"]))
        >>> round(cache.prob("a", context="a b a c"), 4)  # Two of the four recent tokens.
        0.5
    """

    def __init__(
        self, corpus: Corpus, order: int = 1, *, decay: float = 1, window: int = 2000
    ) -> None:
        corpus.require_open()
        self._set_up(corpus.vocabulary, corpus.tokenizer, order, decay, window)

    def score_tokens(self, histories: Histories) -> TokenScores:
        return self.scores_and_evidence(histories)[0]

    def scores_and_evidence(self, histories: Histories) -> tuple[TokenScores, Floats]:
        """The evidence is whether the cache holds the context, and the log of its decayed count."""
        token_count = len(histories)
        is_running_text = histories.earlier is not None
        if histories.earlier is not None and len(histories.earlier):
            stream = np.concatenate([[NO_CONTEXT], histories.earlier, histories.stream])
            histories = Histories(stream.astype(np.int32), self.vocabulary.markers)
        # The earlier tokens fill the cache, but their scores are not returned.
        scored = slice(len(histories) - token_count, None)

        # How many tokens back each token can see.
        positions = np.arange(len(histories))
        reach = np.minimum(positions if is_running_text else histories.preceding, self._window)
        ngrams = self._ngrams(histories)
        # clock[i] counts the remembered tokens before token i, so <unk> does not age the others.
        is_remembered = ngrams[:, 0] != self.vocabulary.unknown
        clock = np.append(0, np.cumsum(is_remembered))

        if self.order == 1:  # Every remembered token within reach shares the empty context.
            tokens_in_cache = clock[:-1] - clock[positions - reach]
            context_counts = self._weights.cumsum()[tokens_in_cache][scored]
        else:
            contexts = ngrams[:, 1:].copy()  # A contiguous array, for the kernel.
            context_counts = recent_weight(contexts, clock, reach, self._weights)[scored]
        ngram_counts = recent_weight(ngrams, clock, reach, self._weights)[scored]
        with np.errstate(invalid="ignore"):  # An unseen context gives 0 / 0, which is NO_ANSWER.
            probabilities = ngram_counts / context_counts
        evidence = np.array([context_counts > 0, np.log(context_counts + 0.01)])
        return TokenScores(probabilities), evidence

    def distribution_of_ids(self, history: Ids) -> Floats:
        ngrams = self._ngrams(Histories.of_next(history, self.vocabulary.markers))
        # Latest first, so that a row's index is its age. Row 0 stands for the word to predict.
        ngrams = ngrams[::-1][: self._window + 1]
        ngrams = ngrams[ngrams[:, 0] != self.vocabulary.unknown]
        words, contexts = ngrams[:, 0], ngrams[:, 1:]
        same_context = (contexts == contexts[0]).all(axis=1)
        weights = self._weights[: len(ngrams)] * same_context
        with np.errstate(invalid="ignore"):
            return np.bincount(words, weights, len(self.vocabulary)) / weights.sum()  # type: ignore[no-any-return]

    def info(self) -> dict[str, Any]:
        return {"order": self.order, "decay": self._decay, "window": self._window}

    def contents(self) -> Contents:
        return Contents.of(self.vocabulary, {"kind": "cache", "settings": self.info()})

    @classmethod
    def from_contents(cls, contents: Contents, tokenizer: Tokenizer) -> CacheModel:
        model = cls.__new__(cls)
        model._set_up(contents.vocabulary(), tokenizer, **contents.field("settings", _Settings))
        return model

    def _set_up(
        self, vocabulary: Vocabulary, tokenizer: Tokenizer, order: int, decay: float, window: int
    ) -> None:
        require_whole("order", order, 1, MAX_ORDER)
        require_whole("window", window, 1, MAX_WINDOW)
        require(0 < decay <= 1, f"decay must be above 0 and at most 1, not {decay}")
        reach = 2 * window + order  # At worst, every other id of a stream is <s>.
        super().__init__(vocabulary, tokenizer, order, has_cache=True, history_length=reach)
        self._decay, self._window = float(decay), int(window)
        # By age: 0 for the token itself, 1 for the one before it, then decay, decay ** 2, ...
        self._weights = np.append(0, self._decay ** np.arange(window))

    def _ngrams(self, histories: Histories) -> Ids:
        """One row per token, with its n-gram reversed: the token, then the words before it."""
        return np.column_stack([histories.back(distance) for distance in range(self.order)])

    def __repr__(self) -> str:
        return f"<CacheModel: order {self.order}, decay {self._decay}, window {self._window}>"
