"""`Documents`: a batch of texts that are scored apart, and that no sentence runs across."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Integers
from ngramkit.errors import require
from ngramkit.text.blocks import Block, block_of_tokens, without_marks
from ngramkit.text.source import Sentence


class Documents(NamedTuple):
    """Consecutive records, items or lines of one input."""

    texts: Sequence[Sentence]  # A null is "".
    ids: Sequence[Any] | None = None
    source: str = "the text"
    first_row: int = 0
    unit: str = "item"  # What a message calls one.
    are_lines: bool = False  # Whether they are the lines of one running text.

    def block(self) -> Block:
        """The documents' lines, or their token lists, each line with the row of its document."""
        try:
            joined = "\n".join(self.texts)  # type: ignore[arg-type]
        except TypeError:
            require(
                not any(isinstance(text, str) and text for text in self.texts),
                f"{self.source} mixes strings with token lists; use one or the other",
            )
            return self.locate(block_of_tokens(self.texts))
        texts: Any = self.texts
        if "\r" in joined:
            texts = [text.replace("\r\n", "\n").replace("\r", "\n") for text in texts]
            joined = "\n".join(texts)
        data = without_marks(joined.encode().replace(b"\0", b" "))
        if data.count(b"\n") < len(texts):
            return self.locate(Block(data))
        return self.locate(Block(data), np.array([text.count("\n") + 1 for text in texts]))

    def locate(self, block: Block, line_counts: Integers | int = 1) -> Block:
        """A block that has this many lines per document, marked with where they came from."""
        rows = np.arange(self.first_row, self.first_row + len(self.texts)).repeat(line_counts)
        return block._replace(
            source=self.source,
            first_line=self.first_row + 1,
            unit=self.unit,
            rows=rows,
            ids=self.ids,
        )


def split_ids(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """The texts and the ids of lines that each start with an id, as Kaldi's `text` has them."""
    parts = [[*line.split(None, 1), "", ""] for line in lines]
    return [part[1] for part in parts], [part[0] for part in parts]


def split_documents(block: Block) -> Iterator[tuple[int, bytes]]:
    """The row and the text of each document in a block."""
    rows, lines = block.line_rows(), block.data.split(b"\n")
    starts = np.flatnonzero(np.diff(rows, prepend=-1)).tolist()
    for row, (start, stop) in zip(
        rows[starts].tolist(), pairwise([*starts, len(lines)]), strict=True
    ):
        yield row, b"\n".join(lines[start:stop])
