"""Classifying documents by language, author or topic, with one n-gram model per class."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ngramkit.counts.corpus import Corpus
from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.array_types import Flags, Floats
from ngramkit.engine.log_values import LN10
from ngramkit.engine.markers import NO_CONTEXT
from ngramkit.errors import require
from ngramkit.jobs.document_scores import DocumentScorer
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.ngram_model import NgramModel
from ngramkit.smoothing import Smoothing
from ngramkit.text.documents import Documents
from ngramkit.text.items import is_table, iterate
from ngramkit.text.pipeline import Tokenized, documents_of
from ngramkit.text.source import Sentence, Text
from ngramkit.text.tokenizers.subword_training import Subwords
from ngramkit.text.tokenizers.tokenizer_names import Steps, TokenizerLike, choose_tokenizer


@dataclass(eq=False, kw_only=True)
class NgramClassifier:
    """A text classifier with one n-gram model per class, and scikit-learn's interface.

    A document goes to the class with the highest prior times likelihood. Tokens that no class has
    seen are ignored. After `fit`, `classes_` has the labels and `models_` their models, in order.

    A document with no known letter, or mostly in a script that no class knows, has no class. Its
    label is `no_class_`, which is `""` if the labels are strings, and otherwise a negative number.

    Args:
        order: The order of each class's model.
        tokenizer: A tokenizer or its name, as for `NgramCounter`.
        smoothing: A smoothing method or its name, as for `NgramModel`.
        min_count: Tokens that occur fewer times than this, in all classes together, are unknown.
        normalize: Changes to the text, as for `NgramCounter`.

    Examples:
        >>> import ngramkit as nk
        >>> classifier = nk.NgramClassifier(order=2).fit(["aab", "ccd"], ["x", "y"])
        >>> classifier.predict(["ab", "cd"]).tolist()
        ['x', 'y']
    """

    _estimator_type = "classifier"  # How scikit-learn before 1.6 recognises a classifier.

    order: int = 5
    tokenizer: TokenizerLike = "character"
    smoothing: Smoothing | str = "kneser-ney"
    min_count: int = 1
    normalize: Steps = ()

    def fit(self, X: Text, y: Iterable[Any]) -> NgramClassifier:
        """Train one model per class, all over the same vocabulary.

        A class's prior is its share of the documents.

        Args:
            X: The documents, as strings or lists of tokens, or as a table or a `Source`.
            y: One label per document. There must be at least two classes.

        Returns:
            This classifier.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramClassifier(order=2).fit(["aab", "ccd"], ["x", "y"]).classes_.tolist()
            ['x', 'y']
        """
        documents = _documents(X)
        classes, labels = np.unique(list(iterate(y, "y is a list of labels")), return_inverse=True)
        require(labels.shape == (len(documents),), "give one label for each document")
        require(len(classes) > 1, "give documents of two classes or more")
        tokenizer = choose_tokenizer(self.tokenizer, self.normalize)
        if isinstance(tokenizer.splitter, Subwords):  # One set is learned from all classes.
            tokenizer = Corpus(iter(documents), tokenizer=tokenizer).tokenizer
        blocks = []
        for label, name in enumerate(classes.tolist()):
            members = [documents[index] for index in np.flatnonzero(labels == label)]
            blocks.append(tokenizer.pack_documents(Documents(members, source=f"class {name!r}")))
        words = Corpus(Tokenized(blocks), tokenizer=tokenizer, min_count=self.min_count).vocabulary

        def train(text: Tokenized) -> NgramModel:
            counter = NgramCounter(text, self.order, tokenizer=tokenizer, vocabulary=words)
            return NgramModel(counter, self.smoothing).without_counts()

        models = [train(Tokenized([block])) for block in blocks]
        priors = np.bincount(labels) / len(labels)
        return self._set_up(classes, models, priors)

    @classmethod
    def from_models(cls, models: Mapping[str, LanguageModel]) -> NgramClassifier:
        """Make a classifier from trained models, with equal priors.

        Args:
            models: Two or more models, by label. They must share a tokenizer, but their
                vocabularies may differ.

        Returns:
            A classifier that is ready to predict.

        Examples:
            >>> import ngramkit as nk
            >>> pets = nk.NgramModel(nk.NgramCounter(["cat dog cat dog"], order=1), "laplace")
            >>> food = nk.NgramModel(nk.NgramCounter(["jam tea jam tea"], order=1), "laplace")
            >>> classifier = nk.NgramClassifier.from_models({"pets": pets, "food": food})
            >>> classifier.predict(["tea"]).tolist()
            ['food']
        """
        require(len(models) > 1, "give two models or more")
        return cls()._set_up(np.array(list(models)), list(models.values()), np.ones(len(models)))

    def predict_log_proba(self, X: Text) -> Floats:
        """The natural logarithm of `predict_proba`.

        Args:
            X: The documents, as strings or lists of tokens, or as a table or a `Source`.

        Returns:
            An array with a row per document, and a column for each of `classes_`.

        Examples:
            >>> import ngramkit as nk
            >>> classifier = nk.NgramClassifier(order=2).fit(["aab", "ccd"], ["x", "y"])
            >>> classifier.predict_log_proba([""]).round(3).tolist()  # Just the priors: log(1/2)
            [[-0.693, -0.693]]
        """
        log_posteriors, _ = self.posteriors(X)
        return log_posteriors

    def posteriors(self, X: Text) -> tuple[Floats, Flags]:
        """`predict_log_proba`, and whether each document has a class."""
        require(hasattr(self, "classes_"), "this classifier is not fitted; call fit first")
        log10s, _, (known, unknown) = self._scorer.all_totals(_checked(X), self._evidence)
        has_class = 2 * known > unknown
        # The floor avoids NaN where every model finds a document impossible.
        log_likelihoods = np.maximum(LN10 * np.where(has_class, log10s, 0).T, -1e12)
        scores = log_likelihoods + np.log(self._priors)
        # A log-softmax, shifted by the maximum so that the sum cannot underflow.
        scores -= scores.max(axis=1, keepdims=True)
        return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)), has_class

    def predict_proba(self, X: Text) -> Floats:
        """The posterior probability of each class. A document with no class gets the priors.

        Args:
            X: The documents, as strings or lists of tokens, or as a table or a `Source`.

        Returns:
            An array with a row per document, and a column for each of `classes_`.

        Examples:
            >>> import ngramkit as nk
            >>> classifier = nk.NgramClassifier(order=2).fit(["aab", "ccd"], ["x", "y"])
            >>> (classifier.predict_proba(["ab"]) > 0.5).tolist()
            [[True, False]]
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Text) -> NDArray[Any]:
        """The likeliest class of each document.

        Args:
            X: The documents, as strings or lists of tokens, or as a table or a `Source`.

        Returns:
            An array with one label per document, which is `no_class_` for one with no class.

        Examples:
            >>> import ngramkit as nk
            >>> classifier = nk.NgramClassifier(order=2).fit(["aab", "ccd"], ["x", "y"])
            >>> classifier.predict(["cd", "123"]).tolist()
            ['y', '']
        """
        log_posteriors, has_class = self.posteriors(X)
        labels: NDArray[Any] = self.classes_[log_posteriors.argmax(axis=1)]
        return labels if has_class.all() else np.where(has_class, labels, np.array(self.no_class_))

    def score(self, X: Text, y: Iterable[Any]) -> float:
        """The accuracy on labelled documents.

        Args:
            X: The documents, as strings or lists of tokens, or as a table or a `Source`.
            y: Their true labels.

        Returns:
            The share of documents whose label is predicted correctly.

        Examples:
            >>> import ngramkit as nk
            >>> classifier = nk.NgramClassifier(order=2).fit(["aab", "ccd"], ["x", "y"])
            >>> classifier.score(["ab", "cd"], ["x", "x"])
            0.5
        """
        return float(np.mean(self.predict(X) == np.array(list(y))))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: Any) -> NgramClassifier:
        for name, value in parameters.items():
            require(name in self.get_params(), f"NgramClassifier has no parameter {name!r}")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            "classifier",
            TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(two_d_array=False, string=True),
        )

    def _set_up(
        self, classes: NDArray[Any], models: Sequence[LanguageModel], priors: Floats
    ) -> NgramClassifier:
        self._scorer = DocumentScorer(models, classifying=True)
        self._priors = priors
        self._evidence = _kinds_of_evidence(self._scorer, models)
        self.classes_ = classes
        # It is of the labels' own type, because scikit-learn's metrics refuse a mix of types.
        self.no_class_ = min(int(classes.min()), 0) - 1 if classes.dtype.kind in "biuf" else ""
        self.models_ = models
        return self


def _kinds_of_evidence(scorer: DocumentScorer, models: Sequence[LanguageModel]) -> list[Flags]:
    """Flags for the ids that speak for a document having a class, and for those against.

    For it are the known tokens that have a letter, unless the classes are not made of letters.
    Against it are unknown characters and subwords. Unknown words are too common to say anything.
    """
    vocabulary = scorer.vocabulary
    known = np.arange(vocabulary.id_count) < vocabulary.end
    has_letter = known & [any(map(str.isalpha, word)) for word in vocabulary.words]

    def is_mostly_letters(model: LanguageModel) -> bool:
        unigrams = model.distribution_of_ids(np.array([NO_CONTEXT], np.int32))
        unigrams = unigrams[: model.vocabulary.end]
        lettered = has_letter[vocabulary.translate(model.vocabulary.spellings)][: len(unigrams)]
        return bool(unigrams[lettered].sum() > unigrams[~lettered].sum())

    unknown = np.zeros(vocabulary.id_count, np.bool_)
    unknown[vocabulary.unknown] = scorer.tokenizer.splits_words
    return [has_letter if all(map(is_mostly_letters, models)) else known, unknown]


def _checked(X: Text) -> Text:
    is_matrix = getattr(X, "ndim", 1) > 1 and not is_table(X)
    require(not is_matrix, "X is a table; pass its one column of texts, as X[:, 0]")
    return X


def _documents(X: Text) -> list[Sentence]:
    batches = documents_of(_checked(X), "X is a list of documents")
    return [text for batch in batches for text in batch.texts]
