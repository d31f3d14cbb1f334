"""The vocabulary, tokenizer and traits of a model that is built from other models."""

from collections.abc import Sequence
from typing import Any

from ngramkit.errors import NgramError, require
from ngramkit.models.language_model import LanguageModel
from ngramkit.text.tokenizers.tokenizer import Tokenizer
from ngramkit.text.tokenizers.tokenizer_names import common_tokenizer
from ngramkit.text.vocabulary import Vocabulary


def joint_vocabulary(models: Sequence[LanguageModel]) -> Vocabulary:
    return Vocabulary.union(*(model.vocabulary for model in models))


def combined_traits(models: Sequence[LanguageModel]) -> dict[str, Any]:
    """The combined model's `LanguageModel` arguments, other than vocabulary and tokenizer."""
    return {
        "order": max(model.order for model in models),
        "is_distribution": all(model.is_distribution for model in models),
        "has_cache": any(model.has_cache for model in models),
        "history_length": max(model.history_length for model in models),
    }


def shared_tokenizer(models: Sequence[LanguageModel]) -> Tokenizer:
    """The tokenizer that all the models use. It is an error if they differ."""
    require(len(models), "give at least one model")
    for model in models:
        require(isinstance(model, LanguageModel), f"{model!r} is not a model; open files with load")
    tokenizer = common_tokenizer([model.tokenizer for model in models])
    if tokenizer is None:
        names = " and ".join(dict.fromkeys(f"{model.tokenizer!s:.80}" for model in models))
        raise NgramError(
            f"the models must predict the same tokens, but their tokenizers differ: {names} "
            "(an ARPA file uses the tokenizer that it is loaded with; to reuse another model's "
            "subwords, train with --tokenizer OTHER.ngk)"
        )
    return tokenizer
