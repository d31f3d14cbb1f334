"""`tune`, and the fixed list of models that it mixes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ngramkit.counts.corpus import Corpus
from ngramkit.counts.counter import NgramCounter
from ngramkit.errors import require
from ngramkit.models.combining import shared_tokenizer
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.ngram_model import NgramModel
from ngramkit.system import threads
from ngramkit.system.memory import available_memory, format_size
from ngramkit.text.pipeline import Tokenized, tokenized_blocks
from ngramkit.text.source import Text
from ngramkit.text.tokenizers.tokenizer_names import common_tokenizer
from ngramkit.tuning.cache_model import CacheModel
from ngramkit.tuning.gated_mixture import GatedMixture
from ngramkit.tuning.view_model import ViewModel
from ngramkit.tuning.word_classes import Feature, WordClasses

_BYTES_PER_TOKEN = 300  # The least memory that tuning is expected to need.
_ORDER = 5
_MIN_CONTEXT_COUNT = 3  # Rarer contexts would take half of the memory, for 0.4% of perplexity.
# Each skip model's context, as distances back from the predicted word.
_SKIPS = {"skip 1": [2, 3, 4], "skip 2": [1, 3, 4]}
# The number of classes; whether the class is predicted first; and the context, as the class (c) or
# word (w) at each distance. Each model has classes of its own, so that their mistakes differ.
_CLASSES = [
    (500, True, "c1 c2 c3"),
    (300, True, "c1 w1 c2 w2"),
    (200, True, "c1 c2 c3"),
    (150, False, "c1 c2 w3"),
    (110, False, "c1 c2 c3 c4"),
    (80, True, "c1 c2 w1 c3"),
    (60, False, "c1 w2 c3"),
    (40, False, "c1 w1 c2 w2"),
    (25, True, "c1 c2 w1 c3"),
]
# Each cache's order and decay.
_CACHES = {
    "short cache": (1, 0.99),
    "long cache": (1, 0.998),
    "bigram cache": (2, 0.999),
    "trigram cache": (3, 0.999),
}


def tune(
    text: Text,
    *,
    dev: Text,
    cache: bool = False,
    with_models: Sequence[LanguageModel] | Mapping[str, LanguageModel] = (),
    encoding: str = "utf-8",
    **options: Any,
) -> GatedMixture:
    """Train Kneser-Ney, skip and class models, and mix them with weights fitted on a dev text.

    Args:
        text: The training text, in any form that `NgramCounter` takes.
        dev: The text on which the weights are fitted. It must not be part of the training text.
        cache: Whether to add cache models, so that a token's probability also depends on the
            sentences before it.
        with_models: More models to mix in, of any kind, as a list or by name. Their tokenizer is
            then the default.
        encoding: The encoding of both texts' files.
        **options: `NgramCounter`'s options for the tokenizer and the vocabulary.

    Returns:
        A `GatedMixture` of the models.

    Examples:
        >>> import ngramkit as nk
        >>> model = nk.tune(["a b", "a c", "b c"], dev=["a b c"])
        >>> round(float(model.distribution("a").sum()), 4)
        1.0
    """
    require(not isinstance(with_models, LanguageModel), "with_models is a list of models")
    others = list(with_models.values() if isinstance(with_models, Mapping) else with_models)
    if others:
        options.setdefault("tokenizer", shared_tokenizer(others))
    corpus = Corpus(text, encoding=encoding, **options)
    require(
        common_tokenizer([corpus.tokenizer, *(model.tokenizer for model in others)]),
        "the models to mix in have another tokenizer; name none, and theirs is used",
    )
    held_out = Tokenized(tokenized_blocks(dev, corpus.tokenizer, encoding))
    require(held_out, "there is nothing to fit on: the dev text has no words")
    parts = components(corpus, cache=cache)
    names = with_models if isinstance(with_models, Mapping) else [type(m).__name__ for m in others]
    for name, model in zip(names, others, strict=True):
        parts[f"{name} ({len(parts)})" if name in parts else name] = model
    return GatedMixture(parts, held_out)


def components(corpus: Corpus, *, cache: bool = False) -> dict[str, LanguageModel]:
    """Train the models that `tune` mixes.

    Args:
        corpus: The training text. Its vocabulary must have `<unk>`.
        cache: Whether to include the four cache models.

    Returns:
        A dict from names to models: a Kneser-Ney 5-gram, two skip models, nine class models, and
        any caches.

    Examples:
        >>> from ngramkit.tuning import Corpus, components
        >>> list(components(Corpus(["a b", "a c", "b c"])))[:4]
        ['kneser-ney', 'skip 1', 'skip 2', '500 classes']
    """
    needed = _BYTES_PER_TOKEN * len(corpus.stream)
    advice = f"tuning on this text takes {format_size(needed)} or more; use train, or less text"
    require(needed < available_memory(), f"too little memory is free: {advice}")
    corpus.require_open()
    bigrams = NgramCounter.from_corpus(corpus, 2)
    view = partial(ViewModel, corpus, min_context_count=_MIN_CONTEXT_COUNT)

    def class_model(plan: tuple[int, bool, str]) -> ViewModel:
        count, predicts_class, context = plan
        classes = WordClasses(bigrams, count)
        features = []
        for name in context.split():
            kind, distance = name[0], int(name[1:])
            features.append(classes.at(distance) if kind == "c" else Feature(distance))
        return view(features, predict=classes if predicts_class else None)

    parts: dict[str, LanguageModel] = {
        "kneser-ney": NgramModel(NgramCounter.from_corpus(corpus, _ORDER)),
        **{name: view(distances) for name, distances in _SKIPS.items()},
    }
    class_models = threads.run(class_model, _CLASSES, "Tuning")
    for (count, _, _), model in zip(_CLASSES, class_models, strict=True):
        parts[f"{count} classes"] = model
    if cache:
        for name, (order, decay) in _CACHES.items():
            parts[name] = CacheModel(corpus, order, decay=decay)
    return parts
