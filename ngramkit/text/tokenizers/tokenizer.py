"""The interface of tokenizers, and the default one, `Whitespace`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from ngramkit.engine.workspace.workspace import IN_MEMORY, Workspace
from ngramkit.text.blocks import Block, block_of_strings, block_of_tokens, map_blocks
from ngramkit.text.documents import Documents

BEGIN, END, UNKNOWN = "<s>", "</s>", "<unk>"
CAPITAL_UNKNOWN = "<UNK>"  # The same word, as Kaldi and CMU's tools spell it.
MARKER_SPELLINGS = BEGIN, END, UNKNOWN, CAPITAL_UNKNOWN
MARKER = re.compile(f"({'|'.join(MARKER_SPELLINGS)})")


@dataclass(frozen=True)
class Tokenizer(ABC):
    """Turns text into sentences of tokens, and back. Its fields are saved with each model."""

    name: ClassVar[str]
    splits_words: ClassVar[bool] = False
    finds_sentences: ClassVar[bool] = False  # Otherwise each line is a sentence.

    @abstractmethod
    def split(self, sentence: str) -> list[str]:
        """The tokens of one sentence."""

    def split_word(self, word: str) -> list[str]:
        """The tokens of a word that is given alone."""
        return self.split(word)

    @property
    def can_split(self) -> bool:
        """False if this was loaded from a file and the user's function has not been given again."""
        return True

    @property
    def splitter(self) -> Tokenizer:
        """This tokenizer without any normaliser."""
        return self

    def with_splitter(self, splitter: Tokenizer) -> Tokenizer:
        """Another tokenizer, with this one's normaliser if it has one."""
        return splitter

    def normalized(self, block: Block) -> Block:
        """Lines of text as the `splitter` receives them."""
        return block

    def command_options(self) -> list[str]:
        """The options that choose this tokenizer on the command line."""
        return ["--tokenizer", self.name]

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], workspace: Workspace
    ) -> Iterator[Result]:
        """Map a function that calls this tokenizer over items, in parallel where that is safe."""
        return workspace.map(function, items)

    def join(self, tokens: Sequence[str]) -> str:
        """Tokens back to text."""
        return " ".join(tokens)

    def extend(self, prompt: str, tokens: Sequence[str]) -> str:
        """A prompt as it was typed, followed by more tokens."""
        return f"{prompt.rstrip()} {self.join(tokens)}".strip() if tokens else prompt

    def respelled(self, tokens: Block) -> Block:
        """Tokens that a user listed, as this tokenizer would spell them."""
        return tokens

    def without_boilerplate(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """The lines of one source, with any that are not part of its text left blank."""
        return blocks

    def tokenize(
        self, blocks: Iterable[Block], workspace: Workspace = IN_MEMORY
    ) -> Iterator[Block]:
        """Turn the lines of one source into blocks with one sentence per line."""
        return map_blocks(self.by_line, blocks, workspace)

    def by_line(self, block: Block) -> Block:
        """Tokenize a block, treating each line as one sentence."""
        return block.with_contents_of(self.pack(block.lines()))

    def pack(self, sentences: Sequence[str | Sequence[str]]) -> Block:
        """A block with exactly one line per sentence. Only strings are split, not token lists."""
        tokens = [self.split(s) if isinstance(s, str) else s for s in sentences]
        return self.respelled(block_of_tokens(tokens))

    def by_document(self, block: Block) -> Block:
        """Tokenize a block whose `rows` say which document each line belongs to."""
        return self.by_line(block)

    def pack_documents(self, documents: Documents) -> Block:
        """A block of the documents' sentences, with their `rows`. Blank lines may be among them."""
        if all(issubclass(kind, str) for kind in set(map(type, documents.texts))):
            return self.by_document(documents.block())
        return documents.locate(self.pack(documents.texts))

    def settings(self) -> dict[str, Any]:
        """What a saved file keeps of this tokenizer."""
        return {"name": self.name, **asdict(self)}

    def summary(self) -> dict[str, Any]:
        """The settings that are short enough to show."""
        return {name: value for name, value in self.settings().items() if name != "definition"}


@dataclass(frozen=True)
class Whitespace(Tokenizer):
    """One sentence per line, split on ASCII white space. Tokens are left unchanged."""

    name = "whitespace"

    def split(self, sentence: str) -> list[str]:
        return [token.decode() for token in sentence.encode().split()]

    def tokenize(
        self, blocks: Iterable[Block], workspace: Workspace = IN_MEMORY
    ) -> Iterator[Block]:
        return iter(blocks)

    def by_line(self, block: Block) -> Block:
        return block

    def pack(self, sentences: Sequence[Any]) -> Block:
        try:
            return block_of_strings(sentences)
        except TypeError:  # Some sentences are lists of tokens.
            return super().pack(sentences)


def around_markers(sentence: str, split: Callable[[str], Iterable[str]]) -> list[str]:
    """Apply `split` to the text between markers such as `<s>`, and keep the markers whole."""
    tokens: list[str] = []
    for index, piece in enumerate(MARKER.split(sentence)):
        is_marker = index % 2 == 1  # The pattern has a group, so text and markers alternate.
        if is_marker:
            tokens.append(piece)
        elif piece.strip():
            tokens.extend(split(piece))
    return tokens
