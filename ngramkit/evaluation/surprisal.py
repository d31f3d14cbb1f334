"""The surprisal of each word of a text, as it was typed."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
lazy import pandas as pd

from ngramkit.errors import require
from ngramkit.evaluation.perplexity import BITS_PER_LOG10, Scored
from ngramkit.text.blocks import Block
from ngramkit.text.documents import Documents
from ngramkit.text.inputs import inputs
from ngramkit.text.pipeline import documents_of, running_block
from ngramkit.text.source import Sentence, Source
from ngramkit.text.tokenizers.tokenizer import Tokenizer
from ngramkit.text.typed_words import Aligner
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.text.word_ids import spell_tokens


class Model(Protocol):
    """What this needs of a `LanguageModel`, which imports this file."""

    vocabulary: Vocabulary
    tokenizer: Tokenizer

    @property
    def unknown_share(self) -> float: ...

    def score_blocks(self, packed: Iterable[Block], *, running: bool = ...) -> Iterator[Scored]: ...


def surprisal_tables(model: Model, text: Source) -> Iterator[pd.DataFrame]:
    """The table of `LanguageModel.surprisal`, in parts."""
    sources, aligner = list(inputs(text)), Aligner(model.tokenizer)
    waiting: deque[tuple[Documents, Sequence[Sentence]]] = deque()

    def blocks() -> Iterator[Block]:
        for source in sources:
            for batch, kept_texts, block in _tokenized(source, model.tokenizer):
                waiting.append((batch, kept_texts))
                yield block._replace(starts_source=batch.first_row == 0)

    word_count = 0
    for scored in model.score_blocks(blocks(), running=True):
        batch, kept_texts = waiting.popleft()
        table = _table(model, aligner, batch, kept_texts, scored)
        if len(sources) > 1:
            table["source"] = batch.source
        if any(source.ids for source in sources):
            table["id"] = pd.Series(scored.block.ids_of(table.row.to_numpy()), dtype=object)
        word_count += len(table)
        if len(table):
            yield table
    require(word_count, "there is nothing to measure: the text has no words")


def _tokenized(
    source: Source, tokenizer: Tokenizer
) -> Iterator[tuple[Documents, Sequence[Sentence], Block]]:
    """Each batch of documents, their texts without any boilerplate, and their sentences."""
    batches = documents_of(source, "a text")
    for batch in batches:
        if not tokenizer.finds_sentences or not all(isinstance(text, str) for text in batch.texts):
            yield batch, batch.texts, tokenizer.pack_documents(batch)
        elif not batch.are_lines:
            yield (
                batch,
                [_blanked(text, tokenizer) for text in batch.texts],
                tokenizer.pack_documents(batch),
            )
        else:  # Sentences run across its lines, so the whole file is one batch.
            batch = batch._replace(
                texts=[*batch.texts, *(text for rest in batches for text in rest.texts)]
            )
            (kept,) = tokenizer.without_boilerplate(iter([running_block(batch)]))
            parts = list(tokenizer.tokenize([kept]))
            sentences = kept._replace(
                data=b"\n".join(part.data for part in parts),
                rows=np.concatenate([part.line_rows() for part in parts]),
            )
            pairs = zip(batch.texts, kept.data.split(b"\n"), strict=False)
            yield batch, [text if line else "" for text, line in pairs], sentences


def _blanked(text: Any, tokenizer: Tokenizer) -> str:
    """A document with spaces in place of any lines of boilerplate, so that offsets still hold."""
    if "***" not in text:
        return str(text)
    (kept,) = tokenizer.without_boilerplate(iter([Block(text.encode())]))
    pairs = zip(text.split("\n"), kept.lines(), strict=True)
    return "\n".join(line if kept_line.strip() else " " * len(line) for line, kept_line in pairs)


def _table(
    model: Model, aligner: Aligner, batch: Documents, texts: Sequence[Sentence], scored: Scored
) -> pd.DataFrame:
    stream, bounds = scored.sentences.stream, scored.sentences.bounds
    is_word = scored.is_predicted() & (stream != model.vocabulary.end)
    rows = scored.rows().repeat(np.diff(bounds))[is_word] - batch.first_row
    numbers, starts, ends, owners = aligner.align(
        texts, spell_tokens(scored.block)[is_word].tolist(), rows
    )

    is_unknown = stream[is_word] == model.vocabulary.unknown
    log10s = scored.log10s[is_word] + is_unknown * np.log10(model.unknown_share)
    lengths = np.zeros(len(numbers), np.int64)
    np.maximum.at(lengths, owners, scored.lengths[is_word])
    typed = [text if isinstance(text, str) else " ".join(text) for text in batch.texts]
    spans = zip(numbers.tolist(), starts.tolist(), ends.tolist(), strict=True)
    return pd.DataFrame(
        {
            "row": numbers + batch.first_row,
            "word": [typed[number][start:end] for number, start, end in spans],
            "start": starts,
            "end": ends,
            "bits": 0 - np.bincount(owners, log10s, len(numbers)) * BITS_PER_LOG10,
            "oov": np.bincount(owners, is_unknown, len(numbers)) > 0,
            "ngram_length": lengths,
        }
    )
