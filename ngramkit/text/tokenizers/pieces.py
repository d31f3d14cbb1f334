"""Trained subword tokenizers, run by the libraries that define them."""

import base64
import json
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar

import xxhash

from ngramkit.errors import NgramError, require
from ngramkit.system.extras import optional
from ngramkit.system.paths import FilePath
from ngramkit.text.blocks import Block, block_of_tokens
from ngramkit.text.tokenizers.tokenizer import MARKER, UNKNOWN, Tokenizer, around_markers

# The parts of a tokenizer.json that versions 1.0 and 2.0 of that format write alike.
_SAME_IN_BOTH = {
    *("Lowercase", "NFC", "NFD", "NFKC", "NFKD", "BertNormalizer"),
    *("Whitespace", "WhitespaceSplit", "BertPreTokenizer"),
    *("WordPiece", "WordLevel", "BPE"),
}


@dataclass(frozen=True)
class Pieces(Tokenizer):
    """A trained subword tokenizer, with one sentence per line.

    `definition` is the library's own file as text: JSON as it is, and a binary model in base 64.
    """

    splits_words = True
    suffix: ClassVar[str]

    definition: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.name} {xxhash.xxh32_hexdigest(self.definition.encode())}"

    @abstractmethod
    def encode(self, lines: list[str]) -> list[list[str]]:
        """The pieces of lines that hold no markers."""

    @abstractmethod
    def file(self) -> bytes:
        """The contents of the file that the library would save."""

    def split(self, sentence: str) -> list[str]:
        return around_markers(sentence, lambda text: self.encode([text.strip()])[0])

    def extend(self, prompt: str, tokens: Sequence[str]) -> str:
        prompt_tokens = self.split(prompt)
        whole = self.join([*prompt_tokens, *tokens])
        pairs = zip(self.join(prompt_tokens), whole, strict=False)
        shared = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
        return prompt.rstrip() + whole[len(shared) :]

    def pack(self, sentences: Sequence[Any]) -> Block:
        # Strings without markers are encoded in one batch. The others leave a blank line in it.
        batchable = [isinstance(each, str) and not MARKER.search(each) for each in sentences]
        lines = [
            sentence.strip() if in_batch else ""
            for sentence, in_batch in zip(sentences, batchable, strict=True)
        ]
        tokens: list[Sequence[str]] = []
        for sentence, in_batch, pieces in zip(
            sentences, batchable, self.encode(lines), strict=True
        ):
            if in_batch:
                tokens.append(pieces)
            elif isinstance(sentence, str):
                tokens.append(self.split(sentence))
            else:
                tokens.append(sentence)
        return block_of_tokens(tokens)


@dataclass(frozen=True)
class SentencePiece(Pieces):
    name = "sentencepiece"
    suffix = ".model"

    def encode(self, lines: list[str]) -> list[list[str]]:
        spaced = [line.replace("\t", " ") for line in lines]
        return self.processor().encode(spaced, out_type=str, num_threads=1)  # type: ignore[no-any-return]

    def processor(self) -> Any:
        return _processor(self.definition)

    def join(self, tokens: Sequence[str]) -> str:
        return str(_processor(self.definition).decode_pieces(list(tokens))) if tokens else ""

    def file(self) -> bytes:
        return base64.b64decode(self.definition)


@dataclass(frozen=True, eq=False)
class TokenizerJson(Pieces):
    name = "tokenizer.json"
    suffix = ".tokenizer.json"

    def __post_init__(self) -> None:
        object.__setattr__(self, "definition", _portable(self.definition))

    def encode(self, lines: list[str]) -> list[list[str]]:
        compiled, spellings = _compiled(self.definition)
        found = compiled.encode_batch(lines, add_special_tokens=False)
        return [list(map(spellings.__getitem__, encoding.ids)) for encoding in found]

    def __eq__(self, other: object) -> bool:
        """Two files that are written differently may still be the same tokenizer."""
        if not isinstance(other, TokenizerJson):
            return False
        one, another = self.definition, other.definition
        return one == another or _splitting_rules(one) == _splitting_rules(another)

    def __hash__(self) -> int:
        return hash(self.name)

    def split_word(self, word: str) -> list[str]:
        """To a tokenizer like GPT-2's, a space before the word makes it another token."""
        if word.startswith(" ") and word.strip() and not MARKER.search(word):
            return self.encode([" " + word.strip()])[0]
        return self.split(word)

    def spellings(self) -> dict[int, str]:
        """The piece for each of the tokenizer's own ids."""
        spellings = _compiled(self.definition)[1]
        return {number: piece for number, piece in spellings.items() if number is not None}

    def join(self, tokens: Sequence[str]) -> str:
        compiled = _compiled(self.definition)[0]
        ids = [number for number in map(compiled.token_to_id, tokens) if number is not None]
        return str(compiled.decode(ids))

    def file(self) -> bytes:
        return self.definition.encode()


def read_pieces(path: FilePath) -> Pieces:
    """Read a tokenizer's file: a tokenizer.json if it ends in .json, or else SentencePiece's."""
    data = Path(path).read_bytes()
    try:
        if Path(path).suffix.lower() == ".json":
            pieces: Pieces = TokenizerJson(data.decode("utf-8-sig"))
        else:
            pieces = SentencePiece(base64.b64encode(data).decode())
        pieces.split("a")
    except NgramError:
        raise
    except Exception as error:  # Neither library has an exception of its own.
        kinds = "a tokenizer.json or a SentencePiece .model"
        raise NgramError(f"{path} is not {kinds}: {error!s:.100}") from None
    return pieces


def _portable(definition: str) -> str:
    """Convert a tokenizer.json from format 2.0 to 1.0, which every version of the library reads.

    One that needs the features of format 2.0 is left as it is.
    """
    if not re.match(r'\s*{\s*"version"\s*:\s*"2.0"', definition):
        return definition
    document = json.loads(definition)
    parts = [document.get(name) for name in ("normalizer", "pre_tokenizer", "decoder", "model")]
    if (
        any(part and part["type"] not in _SAME_IN_BOTH for part in parts)
        or document.pop("piece_normalizer", None)
        or document["model"].pop("byte_level", False)
    ):
        return definition
    document.pop("role_to_token", None)
    unused = dict.fromkeys(["post_processor", "padding", "truncation"])
    return json.dumps(document | unused | {"version": "1.0"}, ensure_ascii=False)


@lru_cache(4)
def _splitting_rules(definition: str) -> list[Any]:
    """The parts of a tokenizer.json that decide the pieces, without options that are off."""

    def plain(part: Any) -> Any:
        if isinstance(part, dict):
            return {name: plain(value) for name, value in part.items() if value}
        return list(map(plain, part)) if isinstance(part, list) else part

    library = optional("tokenizers", "subwords")
    document = json.loads(library.Tokenizer.from_str(definition).to_str())  # With its defaults.
    added = [token["content"] for token in document.get("added_tokens", [])]
    return [added, *(plain(document[name]) for name in ("normalizer", "pre_tokenizer", "model"))]


@lru_cache(4)
def _processor(definition: str) -> Any:
    library = optional("sentencepiece", "subwords")
    return library.SentencePieceProcessor(model_proto=base64.b64decode(definition))


@lru_cache(4)
def _compiled(definition: str) -> tuple[Any, dict[int, str]]:
    """The tokenizer, and each id's piece. Its own unknown piece is spelled `<unk>`."""
    library = optional("tokenizers", "subwords")
    document = json.loads(definition)
    model = document["model"]
    is_old_library = library.__version__.startswith("0.")
    require(
        not (is_old_library and document.get("version") == "2.0"),
        f"this tokenizer.json needs tokenizers 1.0 or later, not {library.__version__}",
    )
    bare = document | {"padding": None, "truncation": None}
    tokenizer = library.Tokenizer.from_str(json.dumps(bare))
    compiled = tokenizer if is_old_library else tokenizer.compile()
    spellings = {number: piece for piece, number in compiled.get_vocab().items()}
    unknown = model.get("unk_id", compiled.token_to_id(model.get("unk_token") or UNKNOWN))
    return compiled, spellings | {unknown: UNKNOWN}
