"""A text's lines or records, each scored as it arrives."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ngramkit.cli.texts import with_ids
from ngramkit.evaluation.perplexity import Scored
from ngramkit.models.language_model import LanguageModel
from ngramkit.system.paths import is_regular
from ngramkit.text.blocks import Block
from ngramkit.text.inputs import inputs
from ngramkit.text.pipeline import file_blocks
from ngramkit.text.source import Source
from ngramkit.text.word_ids import spell_tokens


def line_scores(
    model: LanguageModel, text: Source, *, per_word: bool, bos: bool, eos: bool
) -> Iterator[list[str]]:
    """A line of output for every row of input, blank ones too, a block at a time."""

    def sentences_of(block: Block) -> Block:
        if block.is_tokenized:
            return model.tokenizer.respelled(block)
        return _a_line_per_row(model.tokenizer.by_document(block), block)

    for source in inputs(text):
        is_pipe = not is_regular(source.text)  # Its writer may be waiting for each answer.
        blocks = map(sentences_of, file_blocks(source, eager=True))
        for scored in model.score_blocks(blocks, bos=bos, eos=eos, in_parallel=not is_pipe):
            lines = _lines(scored, per_word)
            yield with_ids(lines, scored.block.ids, scored.block.source) if source.ids else lines


def _a_line_per_row(sentences: Block, original: Block) -> Block:
    """Drop a document's blank lines, but give one to each document that has no sentence."""
    if sentences.rows is None:
        return sentences
    line_end = bytes([sentences.line_end])
    has_tokens = np.diff(sentences.tokens().line_ends, prepend=0) > 0
    rows = sentences.rows[has_tokens]
    empty_rows = np.setdiff1d(original.line_rows(), rows)
    if has_tokens.all() and not len(empty_rows):
        return sentences
    lines = np.array(sentences.data.split(line_end), object)[has_tokens]
    positions = rows.searchsorted(empty_rows)
    data = line_end.join(np.insert(lines, positions, np.array(b"", object)))
    return sentences._replace(data=data, rows=np.insert(rows, positions, empty_rows))


def _lines(scored: Scored, per_word: bool) -> list[str]:
    block, sentences, log10s, lengths, totals, bos, eos = scored
    first_sentences = np.arange(len(totals))
    if block.rows is not None:
        first_sentences = np.flatnonzero(np.diff(block.rows, prepend=-1))
    lines = [f"{total:.6f}" for total in np.add.reduceat(totals, first_sentences).tolist()]
    if per_word:
        words = spell_tokens(block, bos=bos, eos=eos, keep_blank=True)
        rows = zip(words.tolist(), log10s.tolist(), lengths.tolist(), strict=True)
        tokens = [f"\t{word} {log10:.6f} {length}" for word, log10, length in rows]
        for start in sentences.bounds[:-1].tolist():
            tokens[start] = ""  # A start marker is not predicted.
        bounds = [*sentences.bounds[first_sentences].tolist(), len(tokens)]
        for number, (start, stop) in enumerate(pairwise(bounds)):
            lines[number] += "".join(tokens[start:stop])
    return lines
