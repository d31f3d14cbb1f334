"""A report's texts: their names, their tokenizer, and holding out a dev text."""

import os
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from ngramkit.counts.counter import NgramCounter
from ngramkit.errors import require
from ngramkit.system.format_names import stem_of
from ngramkit.system.paths import is_folder, is_url, name_of
from ngramkit.text.blocks import Block
from ngramkit.text.pipeline import Buffered, Tokenized, tokenized_blocks
from ngramkit.text.source import Source, Text
from ngramkit.text.tokenizers.prose import looks_like_prose
from ngramkit.text.tokenizers.subword_training import Subwords
from ngramkit.text.tokenizers.tokenizer import Tokenizer

_HELD_OUT = 0.1


def label_of(text: Any) -> str:
    """A file's or a folder's own name, which says nothing of where it is kept."""
    file = Source.of(text).text
    if not isinstance(file, str | os.PathLike):
        return "the text"
    name = name_of(file) if is_url(file) else os.path.abspath(file).replace(os.sep, "/")
    if is_folder(file):
        return PurePosixPath(name).name or "the folder"
    if "*" in name and not os.path.exists(name):  # A pattern is named after its folder.
        return PurePosixPath(name.partition("*")[0].rpartition("/")[0]).name or "the texts"
    return stem_of(name)


def labelled(labels: Iterable[str], texts: Iterable[Text]) -> dict[str, Text]:
    """The texts by label. A label that repeats gets a number."""
    named: dict[str, Text] = {}
    for label, text in zip(labels, texts, strict=True):
        distinct, number = label, 1
        while distinct in named:
            number += 1
            distinct = f"{label} ({number})"
        named[distinct] = text
    return named


def read_texts(texts: Mapping[str, Text], encoding: str) -> dict[str, Buffered]:
    """Read each text once, as it may be a pipe. Any later message calls it by its label."""
    return {
        label: Buffered(
            [block._replace(source=label) for block in blocks]
            for blocks in Buffered.of(text, encoding)
        )
        for label, text in texts.items()
    }


def is_prose(text: Buffered) -> bool:
    """Whether most of a text's files or first records look like running prose."""
    firsts = [blocks[0] for blocks in text if blocks and not blocks[0].is_tokenized]
    together = Block(b"\n".join(block.data[: 200_000 // len(firsts) + 2000] for block in firsts))
    return looks_like_prose(together, line_ends_too=True)


def count_and_tokenize(
    texts: Mapping[str, Buffered], tokenizer: Tokenizer, counting: dict[str, Any]
) -> tuple[NgramCounter, dict[str, Tokenized]]:
    """Count the first text, and tokenize all. Given only one, its last tenth is the dev text."""
    (label, first), *others = texts.items()
    is_untrained = isinstance(tokenizer.splitter, Subwords)  # Those have a sentence per line.
    training: Any = (
        first if is_untrained else Tokenized(tokenized_blocks(first, tokenizer, "utf-8"))
    )
    named: dict[str, Any] = {label: training, **dict(others)}
    if not others:
        parts = _split(list(chain.from_iterable(training)) if is_untrained else training, label)
        training, dev = (Buffered([part]) if is_untrained else Tokenized(part) for part in parts)
        named = {f"{label}, first nine tenths": training, f"{label}, last tenth": dev}
    counter = NgramCounter(training, tokenizer=tokenizer, **counting)
    return counter, {
        name: Tokenized(tokenized_blocks(text, counter.tokenizer, "utf-8"))
        for name, text in named.items()
    }


def _split(blocks: list[Block], label: str) -> tuple[list[Block], list[Block]]:
    """Blocks of a sentence per line, cut before the last tenth of those sentences."""
    sentences = [np.flatnonzero(np.diff(block.tokens().line_ends, prepend=0)) for block in blocks]
    totals = np.cumsum([0, *map(len, sentences)])
    require(totals[-1] > 1, f"{label} has too few sentences to hold any out; add a dev text")
    kept = totals[-1] - max(round(_HELD_OUT * totals[-1]), 1)
    at = int(totals.searchsorted(kept)) - 1  # The block that has the last kept sentence.
    block, cut = blocks[at], sentences[at][kept - totals[at] - 1] + 1
    line_end = bytes([block.line_end])
    lines = block.data.split(line_end)
    before, after = (
        block._replace(data=line_end.join(part), rows=None, ids=None)
        for part in (lines[:cut], lines[cut:])
    )
    return [*blocks[:at], before], [after, *blocks[at + 1 :]]
