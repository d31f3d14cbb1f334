"""A training text, read once and held as ids."""

from collections.abc import Iterable
from itertools import chain, islice

from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import require, warn
from ngramkit.system.paths import FilePath, name_of
from ngramkit.text.pipeline import blocks_by_input, tokenized_blocks
from ngramkit.text.source import Source, Text
from ngramkit.text.tokenizers.prose import looks_like_prose
from ngramkit.text.tokenizers.subword_training import Subwords
from ngramkit.text.tokenizers.tokenizer import MARKER, Whitespace
from ngramkit.text.tokenizers.tokenizer_names import Steps, TokenizerLike, choose_tokenizer
from ngramkit.text.word_ids import read_stream
from ngramkit.text.word_rule import Unk, WordRule


class Corpus:
    """A training text, read once and held as word ids, from which several models can be made.

    Args:
        text: The training text, in any form that `NgramCounter` takes.
        tokenizer: How to split it, as for `NgramCounter`.
        normalize: Changes to the text, as for `NgramCounter`.
        language: Its language, as for `NgramCounter`.
        min_count: Words that occur fewer times than this become `<unk>`.
        max_vocabulary: Keep only this many of the most frequent words.
        vocabulary: The words to keep, or a file such as a word list or a lexicon.
        unk: The unknown word's spelling, True for the text's own, or False for a closed vocabulary.
        encoding: The encoding of the text's files and the vocabulary's.
        workspace: The memory budget, temporary folder and Dask client to work with.
        purpose: What the text is for, as an error says it. Only training gets advice on tokenizers.

    Examples:
        >>> from ngramkit.tuning import Corpus
        >>> Corpus(["a b", "a c", "b c"])
        <Corpus: 9 tokens, <Vocabulary of 5 words>>
    """

    def __init__(
        self,
        text: Text,
        *,
        tokenizer: TokenizerLike = "whitespace",
        normalize: Steps = (),
        language: str | None = None,
        min_count: int = 1,
        max_vocabulary: int | None = None,
        vocabulary: FilePath | Iterable[str] | None = None,
        unk: Unk = True,
        encoding: str = "utf-8",
        workspace: Workspace | None = None,
        purpose: str = "train on",
    ) -> None:
        self.tokenizer = chosen = choose_tokenizer(tokenizer, normalize, language)
        self.rule = WordRule.of(min_count, max_vocabulary, vocabulary, unk, encoding, chosen)
        self.workspace = workspace = workspace or Workspace()
        if isinstance(subwords := chosen.splitter, Subwords):
            raw_lines = chain.from_iterable(blocks_by_input(text, encoding))
            pieces, lines = subwords.train(map(chosen.normalized, raw_lines), workspace)
            self.tokenizer = chosen.with_splitter(pieces)
            blocks = subwords.for_counting(pieces, lines, workspace)
        else:
            blocks = tokenized_blocks(text, chosen, encoding, workspace)
        first_blocks = list(islice(blocks, 2))
        if (
            purpose == "train on"
            and chosen.splitter == Whitespace()
            and any(map(looks_like_prose, first_blocks))
        ):
            warn(
                f"{first_blocks[0].source} looks like running prose, but is being read as one "
                'sentence per line; consider --tokenizer prose (tokenizer="prose" in Python)'
            )
        if isinstance(unk, str) and not self._keeps_whole(unk):
            warn(
                f"this tokenizer does not keep {unk} whole, so that is only how saved files spell "
                "the unknown word; in texts, write it as <unk>"
            )
        self.vocabulary, self.stream, self.frequencies = read_stream(
            chain(first_blocks, blocks), self.rule, workspace
        )
        name = first_blocks[0].source if first_blocks else name_of(Source.of(text).text)
        require(len(self.stream), f"there is nothing to {purpose}: {name} has no words")

    def require_open(self) -> None:
        """Refuse a closed vocabulary, for the models that need `<unk>`."""
        message = "tuned models always have <unk>; leave out unk=False"
        require(not self.vocabulary.is_closed, message)

    def _keeps_whole(self, word: str) -> bool:
        """Whether the tokenizer leaves this word as one unchanged token."""
        if MARKER.fullmatch(word) or not self.tokenizer.can_split:
            return True
        return self.tokenizer.split(word) == [word]

    def __repr__(self) -> str:
        tokens = self.frequencies[: len(self.vocabulary)].sum()
        return f"<Corpus: {tokens:,} tokens, {self.vocabulary!r}>"
