"""Any tokenizer, together with a normaliser."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ngramkit.engine.lexing.token_edges import NEWLINE
from ngramkit.engine.workspace.workspace import IN_MEMORY, Workspace
from ngramkit.text.blocks import Block, block_of_tokens
from ngramkit.text.normalizer import Normalizer
from ngramkit.text.tokenizers.tokenizer import Tokenizer


@dataclass(frozen=True)
class Normalized(Tokenizer):
    """Normalises text before the `inner` tokenizer splits it.

    If that tokenizer finds sentences, it needs their capitals and stops, so it goes first.
    """

    inner: Tokenizer
    normalizer: Normalizer

    def __str__(self) -> str:
        return f"{','.join(self.normalizer.steps)} and {self.inner}"

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name

    @property
    def splits_words(self) -> bool:  # type: ignore[override]
        return self.inner.splits_words

    @property
    def finds_sentences(self) -> bool:  # type: ignore[override]
        return self.inner.finds_sentences

    @property
    def can_split(self) -> bool:
        return self.inner.can_split

    @property
    def splitter(self) -> Tokenizer:
        return self.inner

    def with_splitter(self, splitter: Tokenizer) -> Tokenizer:
        return Normalized(splitter, self.normalizer)

    def normalized(self, block: Block) -> Block:
        if block.line_end == NEWLINE:
            return block._replace(data=self.normalizer(block.data))
        line_end = bytes([block.line_end])
        return block._replace(data=line_end.join(map(self.normalizer, block.data.split(line_end))))

    def split(self, sentence: str) -> list[str]:
        if self.finds_sentences:
            return self._text(" ".join(self.inner.split(sentence))).split()
        return self.inner.split(self._text(sentence))

    def respelled(self, tokens: Block) -> Block:
        """Listed words are normalised. Listed subwords are not, as they have marks of their own."""
        return self.inner.respelled(tokens if self.splits_words else self.normalized(tokens))

    def pack(self, sentences: Sequence[Any]) -> Block:
        if self.finds_sentences or not all(isinstance(each, str) for each in sentences):
            return self.respelled(
                block_of_tokens([self.split(s) if isinstance(s, str) else s for s in sentences])
            )
        text = self._text("\n".join(sentence.replace("\n", " ") for sentence in sentences))
        return self.inner.pack(text.split("\n"))

    def by_line(self, block: Block) -> Block:
        return self._around(self.inner.by_line, block)

    def by_document(self, block: Block) -> Block:
        return self._around(self.inner.by_document, block)

    def tokenize(
        self, blocks: Iterable[Block], workspace: Workspace = IN_MEMORY
    ) -> Iterator[Block]:
        if self.finds_sentences:
            return map(self.normalized, self.inner.tokenize(blocks, workspace))
        return self.inner.tokenize(map(self.normalized, blocks), workspace)

    def without_boilerplate(self, blocks: Iterator[Block]) -> Iterator[Block]:
        return self.inner.without_boilerplate(blocks)

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], workspace: Workspace
    ) -> Iterator[Result]:
        return self.inner.map(function, items, workspace)

    def join(self, tokens: Sequence[str]) -> str:
        return self.inner.join(tokens)

    def extend(self, prompt: str, tokens: Sequence[str]) -> str:
        return self.inner.extend(prompt, tokens)

    def command_options(self) -> list[str]:
        options = [*self.inner.command_options(), "--normalize", ",".join(self.normalizer.steps)]
        if self.normalizer.language and not self.finds_sentences:
            options += ["--language", self.normalizer.language]
        return options

    def settings(self) -> dict[str, Any]:
        settings = {**self.inner.settings(), "normalize": list(self.normalizer.steps)}
        return settings | ({"casing": self.normalizer.language} if self.normalizer.language else {})

    def _text(self, text: str) -> str:
        return self.normalizer(text.encode()).decode()

    def _around(self, tokenize: Callable[[Block], Block], block: Block) -> Block:
        if self.finds_sentences:
            return self.normalized(tokenize(block))
        return tokenize(self.normalized(block))
