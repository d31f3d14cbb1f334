"""A tokenizer from its name, a user's function, or its saved settings."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from ngramkit.errors import require
from ngramkit.text.prose import Prose
from ngramkit.text.tokenizers import Custom, Tokenizer, Whitespace


class NltkTokenizer(Protocol):
    def tokenize(self, text: str, /) -> Iterable[str]: ...


TokenizerLike = str | Tokenizer | Callable[[str], Iterable[str]] | NltkTokenizer

TOKENIZERS: dict[str, type[Tokenizer]] = {kind.name: kind for kind in (Whitespace, Prose)}


def choose_tokenizer(tokenizer: TokenizerLike) -> Tokenizer:
    if isinstance(tokenizer, Tokenizer):
        return tokenizer
    if isinstance(tokenizer, str):
        names = ", ".join(TOKENIZERS)
        require(tokenizer in TOKENIZERS, f"no tokenizer is called {tokenizer!r}; choose {names}")
        return TOKENIZERS[tokenizer]()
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
        saved = TOKENIZERS[name](**fields)
    name = fields.get("label", name)
    require(chosen in (None, saved), f"it was made with the tokenizer {name}, not the one given")
    return saved
