"""Trained subword tokenizers, run by the libraries that define them."""

import base64
import json
import threading
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from os.path import commonprefix
from pathlib import Path
from typing import Any, ClassVar

import xxhash

from ngramkit.errors import NgramError
from ngramkit.extras import optional
from ngramkit.text.blocks import Block, block_of_tokens
from ngramkit.text.reading import FilePath
from ngramkit.text.tokenizers import MARKER, UNKNOWN, Tokenizer, around_markers

_SEEDING = threading.Lock()


@dataclass(frozen=True)
class Pieces(Tokenizer):
    """One sentence a line. `definition` is the library's file, as text."""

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
        """What the library would save."""

    def split(self, sentence: str) -> list[str]:
        return around_markers(sentence, lambda text: self.encode([text.strip()])[0])

    def extend(self, prompt: str, tokens: Sequence[str]) -> str:
        opening = self.split(prompt)
        whole = self.join([*opening, *tokens])
        return prompt.rstrip() + whole[len(commonprefix([self.join(opening), whole])) :]

    def pack(self, sentences: Sequence[Any]) -> Block:
        plain = [isinstance(s, str) and not MARKER.search(s) for s in sentences]
        lines = [
            s.strip() if is_plain else "" for s, is_plain in zip(sentences, plain, strict=True)
        ]
        return block_of_tokens(
            [
                pieces if is_plain else self.split(s) if isinstance(s, str) else s
                for s, is_plain, pieces in zip(sentences, plain, self.encode(lines), strict=True)
            ]
        )


@dataclass(frozen=True)
class SentencePiece(Pieces):
    name = "sentencepiece"
    suffix = ".model"

    # While counting: segmentations are drawn in proportion to their probability to this power.
    sampling: float | None = None

    def encode(self, lines: list[str]) -> list[list[str]]:
        encode, lines = _processor(self.definition).encode, [s.replace("\t", " ") for s in lines]
        if self.sampling is None:
            return encode(lines, out_type=str, num_threads=1)  # type: ignore[no-any-return]
        with _SEEDING:  # The library has one generator. Seeded by the text, results repeat.
            seed = xxhash.xxh32_intdigest("\n".join(lines).encode()) >> 1
            optional("sentencepiece", "subwords").set_random_generator_seed(seed)
            drawing = {"enable_sampling": True, "alpha": self.sampling, "nbest_size": -1}
            return encode(lines, out_type=str, num_threads=1, **drawing)  # type: ignore[no-any-return]

    def join(self, tokens: Sequence[str]) -> str:
        return str(_processor(self.definition).decode_pieces(list(tokens))) if tokens else ""

    def file(self) -> bytes:
        return base64.b64decode(self.definition)


@dataclass(frozen=True)
class TokenizerJson(Pieces):
    name = "tokenizer.json"
    suffix = ".tokenizer.json"

    def encode(self, lines: list[str]) -> list[list[str]]:
        compiled, spellings = _compiled(self.definition)
        found = compiled.encode_batch(
            lines, add_special_tokens=False, padding=None, truncation=None
        )
        return [list(map(spellings.__getitem__, encoding.ids)) for encoding in found]

    def join(self, tokens: Sequence[str]) -> str:
        compiled = _compiled(self.definition)[0]
        return str(compiled.decode([n for n in map(compiled.token_to_id, tokens) if n is not None]))

    def file(self) -> bytes:
        return self.definition.encode()


def read_pieces(path: FilePath) -> Pieces:
    """A tokenizer.json, or else a SentencePiece model."""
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


@lru_cache(4)
def _processor(definition: str) -> Any:
    library = optional("sentencepiece", "subwords")
    return library.SentencePieceProcessor(model_proto=base64.b64decode(definition))


@lru_cache(4)
def _compiled(definition: str) -> tuple[Any, dict[int, str]]:
    """The tokenizer, and each id's piece. Its own unknown piece is spelled `<unk>`."""
    compiled = optional("tokenizers", "subwords").Tokenizer.from_str(definition).compile()
    model = json.loads(definition)["model"]
    spellings = {number: piece for piece, number in compiled.get_vocab().items()}
    unknown = model.get("unk_id", compiled.token_to_id(model.get("unk_token") or UNKNOWN))
    return compiled, spellings | {unknown: UNKNOWN}
