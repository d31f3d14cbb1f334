"""A tokenizer from its name, its file, a user's function, or its saved settings."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import msgspec

from ngramkit.errors import NgramError, require
from ngramkit.system.paths import FilePath
from ngramkit.text.languages import language_code
from ngramkit.text.normalizer import Normalizer
from ngramkit.text.tokenizers.character import Character
from ngramkit.text.tokenizers.custom import Custom
from ngramkit.text.tokenizers.normalized import Normalized
from ngramkit.text.tokenizers.pieces import SentencePiece, TokenizerJson, read_pieces
from ngramkit.text.tokenizers.prose import Prose
from ngramkit.text.tokenizers.subword_training import KINDS, Subwords
from ngramkit.text.tokenizers.tokenizer import Tokenizer, Whitespace


class NltkTokenizer(Protocol):
    def tokenize(self, text: str, /) -> Iterable[str]: ...


TokenizerLike = FilePath | Tokenizer | Callable[[str], Iterable[str]] | NltkTokenizer
Steps = str | Iterable[str]  # The names of the steps of normalising.

_NAMED: dict[str, Tokenizer] = {
    **{kind.name: kind() for kind in (Whitespace, Prose, Character)},
    **{kind: Subwords(kind) for kind in KINDS},
}
_SAVED: dict[str, Any] = {
    kind.name: kind for kind in (Whitespace, Prose, Character, SentencePiece, TokenizerJson, Custom)
}


def choose_tokenizer(
    tokenizer: TokenizerLike, normalize: Steps = (), language: str | None = None
) -> Tokenizer:
    """The tokenizer that the arguments `tokenizer=`, `normalize=` and `language=` stand for."""
    chosen = _tokenizer_of(tokenizer)
    splitter = chosen.splitter
    code = None if language is None else language_code(language)
    if isinstance(splitter, Prose):
        code = code or splitter.language
        chosen = chosen.with_splitter(replace(splitter, language=code))
    normalizer = Normalizer.of(normalize or (), code)
    require(
        language is None or isinstance(splitter, Prose) or "lowercase" in normalizer.steps,
        "a language applies only to --tokenizer prose and to --normalize lowercase",
    )
    if not normalizer.steps:
        return chosen
    normalized = Normalized(chosen.splitter, normalizer)
    require(
        not isinstance(chosen, Normalized) or chosen == normalized,
        "this tokenizer already has another normalisation; leave out --normalize",
    )
    return normalized


def given_tokenizer(
    tokenizer: TokenizerLike | None, normalize: Steps = (), language: str | None = None
) -> Tokenizer | None:
    """`choose_tokenizer` for existing counts or models, or None if no argument was given."""
    if tokenizer is None and not normalize and language is None:
        return None
    chosen = choose_tokenizer("whitespace" if tokenizer is None else tokenizer, normalize, language)
    if isinstance(chosen.splitter, Subwords):
        raise chosen.splitter.untrained()
    return chosen


def saved_settings(tokenizer: Tokenizer, spellings: Iterable[bytes]) -> dict[str, Any]:
    """Its settings, less any of `prose`'s that go without saying, which old releases refuse."""
    settings, splitter = tokenizer.settings(), tokenizer.splitter
    if isinstance(splitter, Prose):
        if splitter.language is None:
            del settings["language"]
        if splitter.word_rules == Prose.word_rules_of(b"".join(spellings)):
            del settings["word_rules"]
    return settings


def restore_tokenizer(
    settings: dict[str, Any], given: Tokenizer | None, spellings: Iterable[bytes]
) -> Tokenizer:
    """Rebuild the tokenizer that was saved with these vocabularies. A given one must match it."""
    name = settings.get("name")
    require(
        isinstance(name, str) and name in _SAVED,
        f"its tokenizer, {name!r:.40}, is unknown; it may need a newer ngramkit",
    )
    if name == Prose.name and "word_rules" not in settings:
        settings = {**settings, "word_rules": Prose.word_rules_of(b"".join(spellings))}
    try:
        saved: Tokenizer = msgspec.convert({**settings, "function": None}, _SAVED[str(name)])
        if steps := msgspec.convert(settings.get("normalize", []), list[str]):
            casing = msgspec.convert(settings.get("casing"), str | None)
            saved = Normalized(saved, Normalizer.of(steps, casing))
    except msgspec.ValidationError:
        raise NgramError("it is damaged (bad tokenizer); restore or remake it") from None
    # Older files have a "sampling" setting, which is always null.
    unknown = settings.keys() - saved.settings().keys() - {"sampling"}
    require(not unknown, f"its tokenizer has settings that need a newer ngramkit: {unknown}")
    if given is None:
        return saved
    splitter = given.splitter
    if isinstance(splitter, Prose) and isinstance(saved.splitter, Prose):
        splitter = replace(splitter, word_rules=saved.splitter.word_rules)
    # The saved normaliser need not be given again.
    chosen = (given if isinstance(given, Normalized) else saved).with_splitter(splitter)
    label = settings.get("label", name)
    require(chosen == saved, f"it was made with the tokenizer {label}, not the one given")
    return chosen


def _tokenizer_of(tokenizer: TokenizerLike) -> Tokenizer:
    if isinstance(tokenizer, Tokenizer):
        return tokenizer
    if isinstance(tokenizer, str) and tokenizer.lower() in _NAMED:
        return _NAMED[tokenizer.lower()]
    if isinstance(tokenizer, str | os.PathLike):
        advice = f"choose {', '.join(_NAMED)}, or a tokenizer's file"
        require(os.path.isfile(tokenizer), f"no tokenizer is called {str(tokenizer)!r}; {advice}")
        return read_pieces(tokenizer)
    usable = callable(getattr(tokenizer, "tokenize", tokenizer))
    require(usable, f"a tokenizer is a name, a function or an NLTK tokenizer, not {tokenizer!r}")
    return Custom.of(tokenizer)


def common_tokenizer(tokenizers: Sequence[Tokenizer]) -> Tokenizer | None:
    """The tokenizer that they all equal, or None. One that still has its function is preferred."""
    best = max(tokenizers, key=lambda tokenizer: tokenizer.can_split)
    return best if all(tokenizer == best for tokenizer in tokenizers) else None
