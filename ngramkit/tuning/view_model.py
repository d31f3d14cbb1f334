"""Skip models and class models: Kneser-Ney over a view of the history.

A view is a list of features, each the word or the word's class at some distance. The model is
trained in view_layers.py, whose docstring explains layers and targets.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ngramkit.counts.corpus import Corpus
from ngramkit.engine.array_types import Floats, Ids, Integers, frozen
from ngramkit.engine.features.feature_layers import Layer, Walk, deepen
from ngramkit.engine.markers import NO_CONTEXT, NOT_FOUND
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.errors import require, require_whole
from ngramkit.formats.ngk import Contents, check
from ngramkit.models.histories import Histories, TokenScores
from ngramkit.models.language_model import LanguageModel
from ngramkit.text.tokenizers.tokenizer import Tokenizer
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.tuning.view_layers import estimate
from ngramkit.tuning.word_classes import EXTRA_CLASSES, MAX_CLASSES, Feature, WordClasses

_UNSEEN_COUNT = 0.1  # For a word that the corpus lacks, so that it has a share of its class.


class ViewModel(LanguageModel):
    """A skip or class model: modified Kneser-Ney whose context is any list of features.

    Args:
        corpus: The training text. Its vocabulary must have `<unk>`.
        context: The features, which back-off drops from the last to the first. Each is a distance,
            for the word that far back, or `classes.at(distance)`, for that word's class. So
            `[1, 2]` is the trigram model, and `[2, 3]` skips the previous word.
        predict: Word classes. If given, the model predicts the class, and then the word by its
            relative frequency within the class.
        min_context_count: Contexts seen fewer times than this are left out, after smoothing.

    Examples:
        >>> from ngramkit.tuning import Corpus, ViewModel
        >>> skip = ViewModel(Corpus(["a b", "a c", "b c"]), [2])
        >>> skip.prob("c", context="<s> a") == skip.prob("c", context="<s> b")
        True
    """

    context: tuple[Feature, ...]
    predicted: WordClasses | None
    _shares: Floats  # Each word's probability within its class.
    _unigrams: Floats  # Each target's probability with no context.
    _layers: list[Layer]

    def __init__(
        self,
        corpus: Corpus,
        context: Sequence[int | Feature],
        *,
        predict: WordClasses | None = None,
        min_context_count: int = 1,
    ) -> None:
        require_whole("min_context_count", min_context_count, 1)
        require(isinstance(corpus, Corpus), "a ViewModel is made from Corpus(text)")
        corpus.require_open()
        self._set_up(corpus.vocabulary, corpus.tokenizer, context, predict)
        histories = Histories(corpus.stream, self.vocabulary.markers)
        counts = np.maximum(corpus.frequencies[: len(self.vocabulary)], _UNSEEN_COUNT)
        targets = self._targets
        target_counts = np.bincount(targets, counts)
        columns = (_column(feature, histories) for feature in self.context)
        token_targets = targets[histories.back(0)]
        self._unigrams, self._layers = estimate(
            columns, token_targets, len(target_counts), min_context_count
        )
        self._shares = (counts / target_counts[targets]).astype(np.float32)

    def score_tokens(self, histories: Histories) -> TokenScores:
        return self.scores_and_evidence(histories)[0]

    def scores_and_evidence(self, histories: Histories) -> tuple[TokenScores, Floats]:
        """The evidence has three rows, about the layers that have seen the token's context.

        They are 1 plus the number of those layers, the log of the product of their back-off
        weights, and the log of the product of their numbers of distinct followers.
        """
        words, count = histories.back(0), len(histories)
        targets = self._targets[words]
        contexts, followers = np.zeros((2, count), np.int64)
        probabilities = self._unigrams[targets].astype(float)
        evidence = np.ones((3, count))
        walk = Walk(contexts, followers, probabilities, evidence)  # `deepen` updates it in place.
        lengths = np.ones(count, np.uint8)
        for depth, (feature, layer) in enumerate(zip(self.context, self._layers, strict=True)):
            deepen(layer, _column(feature, histories), targets, walk)
            if depth < self._ngram_depth:
                lengths += followers != NOT_FOUND  # Adds 1 where the longer n-gram was seen.
        np.log(evidence[1:], out=evidence[1:])
        return TokenScores(probabilities * self._shares[words], lengths), evidence

    def distribution_of_ids(self, history: Ids) -> Floats:
        probabilities = self._unigrams.astype(float)
        context: Integers = np.zeros(1, np.int64)  # An array of one, as `find` takes arrays.
        for feature, layer in zip(self.context, self._layers, strict=True):
            if feature.distance > len(history):
                break
            value = _feature_values(feature, history[[-feature.distance]])
            context = layer.contexts.find(context, value)
            index = context[0]
            if index == NOT_FOUND:
                break
            seen = layer.followers.children(slice(index, index + 1))
            probabilities *= layer.weights[index]
            probabilities[layer.followers.words[seen]] = layer.probabilities[seen]
        if self.predicted is None:
            return probabilities
        return probabilities[self._targets] * self._shares  # type: ignore[no-any-return]

    @property
    def word_classes(self) -> list[WordClasses]:
        """The distinct `WordClasses` objects that the model uses."""
        used = [self.predicted, *(feature.classes for feature in self.context)]
        by_identity = {id(classes): classes for classes in used if classes is not None}
        return list(by_identity.values())

    def info(self) -> dict[str, Any]:
        return {
            "context": list(map(str, self.context)),
            "predicts": "word" if self.predicted is None else "class",
            "classes": [classes.count for classes in self.word_classes],
            "entries": [len(layer.probabilities) for layer in self._layers],
        }

    def contents(self) -> Contents:
        arrays: dict[str, Any] = {"shares": self._shares, "first": self._unigrams}
        numbers = {}  # Features refer to their word classes by number, or by None for words.
        for number, word_classes in enumerate(self.word_classes):
            numbers[id(word_classes)] = number
            arrays[f"classes{number}"] = word_classes.ids
        for depth, layer in enumerate(self._layers):
            arrays[f"probabilities{depth}"] = layer.probabilities
            arrays[f"weights{depth}"] = layer.weights
            arrays[f"contexts{depth}.words"] = layer.contexts.words
            arrays[f"contexts{depth}.offsets"] = layer.contexts.offsets
            arrays[f"followers{depth}.words"] = layer.followers.words
            arrays[f"followers{depth}.offsets"] = layer.followers.offsets
        description = {
            "kind": "view",
            "context": [[distance, numbers.get(id(classes))] for distance, classes in self.context],
            "predicted": numbers.get(id(self.predicted)),
            "classings": len(numbers),
        }
        return Contents.of(self.vocabulary, description, **arrays)

    @classmethod
    def from_contents(cls, contents: Contents, tokenizer: Tokenizer) -> ViewModel:
        model = cls.__new__(cls)
        vocabulary = contents.vocabulary()
        features = contents.field("context", list[tuple[int, int | None]])
        predicted = contents.field("predicted", int | None)
        classes: dict[int | None, WordClasses | None] = {None: None}
        class_limit = MAX_CLASSES + EXTRA_CLASSES
        for number in range(contents.field("classings", int)):
            ids = contents.ids(f"classes{number}", class_limit, size=vocabulary.id_count)
            classes[number] = WordClasses.from_ids(vocabulary, ids)
        numbers_used = {predicted, *(number for _, number in features)}
        check(numbers_used <= classes.keys(), "classings")
        context = [Feature(distance, classes[number]) for distance, number in features]
        model._set_up(vocabulary, tokenizer, context, classes[predicted])

        model._unigrams = contents.array("first", np.float32, size=int(model._targets.max()) + 1)
        target_count = len(model._unigrams)
        model._layers = []
        context_count = 1
        for depth in range(len(context)):
            contexts = contents.branches(f"contexts{depth}", context_count, 2**31)
            context_count = len(contexts.words)
            followers = contents.branches(f"followers{depth}", context_count, target_count)
            follower_count = len(followers.words)
            probabilities = contents.array(f"probabilities{depth}", np.float32, size=follower_count)
            weights = contents.array(f"weights{depth}", np.float32, size=context_count)
            model._layers.append(Layer(contexts, followers, frozen(probabilities), frozen(weights)))
        model._shares = contents.array("shares", np.float32, size=len(vocabulary))
        return model

    def _set_up(
        self,
        vocabulary: Vocabulary,
        tokenizer: Tokenizer,
        context: Sequence[int | Feature],
        predicted: WordClasses | None,
    ) -> None:
        features = [item if isinstance(item, Feature) else Feature(item) for item in context]
        for feature in features:
            require_whole("a distance", feature.distance, 1, MAX_ORDER - 1)
        self.context = tuple(Feature(int(distance), classes) for distance, classes in features)
        self.predicted = predicted
        farthest = max((feature.distance for feature in self.context), default=0)
        super().__init__(vocabulary, tokenizer, order=farthest + 1)
        for classes in self.word_classes:
            require(classes.vocabulary == vocabulary, "the classes come from another vocabulary")

    @cached_property
    def _targets(self) -> Ids:
        """What is predicted for each word of V: the word itself, or its class."""
        if self.predicted is None:
            return np.arange(len(self.vocabulary), dtype=np.int32)
        # Numbered without gaps, as a class with no words must get no probability.
        class_ids = self.predicted.ids[: len(self.vocabulary)]
        _, renumbered = np.unique(class_ids, return_inverse=True)
        return renumbered.astype(np.int32)

    @cached_property
    def _ngram_depth(self) -> int:
        """How many of the first layers are those of an ordinary n-gram model."""
        if self.predicted is not None:
            return 0
        for depth, feature in enumerate(self.context):
            if feature.classes is not None or feature.distance != depth + 1:
                return depth
        return len(self.context)

    def __repr__(self) -> str:
        target = "w0" if self.predicted is None else "c0"
        return f"<ViewModel: {target} after {' '.join(map(str, self.context))}>"


def _column(feature: Feature, histories: Histories) -> Ids:
    """The feature's value for each token."""
    return _feature_values(feature, histories.back(feature.distance))


def _feature_values(feature: Feature, words: Ids) -> Ids:
    """The words themselves, or their classes if the feature has any. `NO_CONTEXT` is kept."""
    if feature.classes is None:
        return words
    return np.where(words == NO_CONTEXT, words, feature.classes.ids.take(words))
