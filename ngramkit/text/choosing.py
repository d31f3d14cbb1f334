"""A tokenizer from its name, its file, a user's function, or its saved settings."""

import os
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from ngramkit.errors import require
from ngramkit.text.characters import Character
from ngramkit.text.pieces import SentencePiece, TokenizerJson, read_pieces
from ngramkit.text.prose import Prose
from ngramkit.text.reading import FilePath
from ngramkit.text.subwords import KINDS, Subwords
from ngramkit.text.tokenizers import Custom, Tokenizer, Whitespace


class NltkTokenizer(Protocol):
    def tokenize(self, text: str, /) -> Iterable[str]: ...


TokenizerLike = FilePath | Tokenizer | Callable[[str], Iterable[str]] | NltkTokenizer

_NAMED: dict[str, Tokenizer] = {
    **{kind.name: kind() for kind in (Whitespace, Prose, Character)},
    **{kind: Subwords(kind) for kind in KINDS},
}
_SAVED: dict[str, Any] = {
    kind.name: kind for kind in (Whitespace, Prose, Character, SentencePiece, TokenizerJson)
}


def choose_tokenizer(tokenizer: TokenizerLike) -> Tokenizer:
    if isinstance(tokenizer, Tokenizer):
        return tokenizer
    if isinstance(tokenizer, str) and tokenizer in _NAMED:
        return _NAMED[tokenizer]
    if isinstance(tokenizer, str | os.PathLike):
        advice = f"choose {', '.join(_NAMED)}, or a tokenizer's file"
        require(os.path.isfile(tokenizer), f"no tokenizer is called {str(tokenizer)!r}; {advice}")
        return read_pieces(tokenizer)
    usable = callable(getattr(tokenizer, "tokenize", tokenizer))
    require(usable, f"a tokenizer is a name, a function or an NLTK tokenizer, not {tokenizer!r}")
    return Custom.of(tokenizer)


def restore_tokenizer(settings: dict[str, Any], given: TokenizerLike | None) -> Tokenizer:
    """The tokenizer that was saved. One that is given as well must be that one."""
    fields = dict(settings)
    name = fields.pop("name")
    chosen = None if given is None else choose_tokenizer(given)
    if name == Custom.name:
        sample = None if fields["sample"] is None else tuple(fields["sample"])
        function = chosen.function if isinstance(chosen, Custom) else None
        saved: Tokenizer = Custom(function, fields["label"], sample)
    else:
        saved = _SAVED[name](**fields)
    name = fields.get("label", name)
    require(chosen in (None, saved), f"it was made with the tokenizer {name}, not the one given")
    return saved
