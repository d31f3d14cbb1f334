"""`WordVectors`: nearest words and analogies, and word2vec's text format."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from ngramkit.engine.array_types import Floats
from ngramkit.errors import NgramError, require, require_whole
from ngramkit.models.sampling import likeliest
from ngramkit.system.format_names import Format, format_of
from ngramkit.system.output import replacing
from ngramkit.system.paths import File, FilePath, name_of
from ngramkit.text.file_blocks import read_blocks


class WordVectors(Mapping[str, Floats]):
    """A mapping from each word to its vector.

    Args:
        words: The words, commonest first.
        vectors: An array with a row for each word.

    Examples:
        >>> import ngramkit as nk
        >>> nk.WordVectors(["a", "b"], [[1, 0], [3, 4]])["b"].tolist()
        [3.0, 4.0]
    """

    __eq__, __hash__ = object.__eq__, object.__hash__  # A mapping's == would fail on arrays.

    def __init__(self, words: Sequence[str], vectors: Floats) -> None:
        self.words, self.vectors = list(words), np.asarray(vectors, np.float32)
        self._rows = {word: row for row, word in enumerate(self.words)}
        for row, word in enumerate(self.words):
            if self._rows[word] != row:
                raise NgramError(f"the word {word!r:.60} has two vectors")
        require(
            self.vectors.ndim == 2 and len(self.vectors) == len(self.words),
            "give one row of vectors for each word",
        )
        is_finite = np.isfinite(self.vectors).all(axis=1)
        if not is_finite.all():
            raise NgramError(f"the vector of {self.words[is_finite.argmin()]!r:.60} is not finite")

    def most_similar(
        self, positive: str | Sequence[str] = (), negative: str | Sequence[str] = (), top: int = 10
    ) -> list[tuple[str, float]]:
        """The words nearest to a word, or to a sum and difference of words, as in an analogy.

        Args:
            positive: A word or words, whose unit vectors are added.
            negative: A word or words, whose unit vectors are subtracted.
            top: The most words to return.

        Returns:
            Pairs of a word and its cosine, nearest first. The given words are left out.

        Examples:
            >>> import ngramkit as nk
            >>> rows = [[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 1, 1], [0, 0, -1]]
            >>> vectors = nk.WordVectors(["man", "woman", "king", "queen", "serf"], rows)
            >>> vectors.most_similar(positive=["king", "woman"], negative=["man"])[0][0]
            'queen'
        """
        require_whole("top", top, 1)
        added, subtracted = self._rows_of(positive), self._rows_of(negative)
        require(added or subtracted, "give at least one word")
        target = self._units[added].sum(axis=0) - self._units[subtracted].sum(axis=0)
        cosines = self._units @ _unit(target)
        given = {*added, *subtracted}
        nearest = [row for row in likeliest(cosines, top + len(given)).tolist() if row not in given]
        return [(self.words[row], float(cosines[row])) for row in nearest[:top]]

    def similarity(self, one: str, other: str) -> float:
        """How alike two words are.

        Args:
            one: A word.
            other: Another.

        Returns:
            The cosine of their vectors.

        Examples:
            >>> import ngramkit as nk
            >>> round(nk.WordVectors(["a", "b"], [[1, 0], [3, 4]]).similarity("a", "b"), 4)
            0.6
        """
        first, second = self._units[self._rows_of([one, other])]
        return float(first @ second)

    def save(self, path: FilePath) -> None:
        """Write word2vec's text format, which gensim and most other tools load.

        Args:
            path: The file to write. It is compressed if its name says so.

        Examples:
            >>> import ngramkit as nk
            >>> nk.WordVectors(["a", "b"], [[1, 0], [3, 4]]).save("vectors.txt")
        """
        require_vector_name(path)
        for word in self.words:
            if word.encode().split() != [word.encode()]:
                raise NgramError(f"word2vec's format cannot hold {word!r:.60}, for its spaces")
        size, dimensions = self.vectors.shape
        template = "%s" + " %.6g" * dimensions + "\n"
        with replacing(path) as file:
            file.write(f"{size} {dimensions}\n".encode())
            for word, vector in zip(self.words, self.vectors, strict=True):
                file.write((template % (word, *vector.tolist())).encode())

    @classmethod
    def load(cls, file: File, *, encoding: str = "utf-8", errors: str = "strict") -> Self:
        """Read word2vec's text format.

        Args:
            file: The file, which may be compressed.
            encoding: Its encoding.
            errors: What to do with bytes that are not valid in that, as for `Source`.

        Returns:
            The vectors.

        Examples:
            >>> import ngramkit as nk
            >>> nk.WordVectors(["a", "b"], [[1, 0], [3, 4]]).save("vectors.txt")
            >>> nk.WordVectors.load("vectors.txt").words
            ['a', 'b']
        """
        require(
            format_of(file) is not Format.KENLM,
            f"{name_of(file)}: word2vec's binary format is not read; save the vectors as text",
        )
        lines = (
            (block, number, fields)
            for block in read_blocks(file, encoding, errors=errors)
            for number, line in enumerate(block.data.split(b"\n"))
            if (fields := line.split())
        )
        *_, header = next(lines, [[]])
        require(
            len(header) == 2 and all(map(bytes.isdigit, header)),
            f"{name_of(file)} does not start with its numbers of words and of dimensions",
        )
        size, dimensions = map(int, header)
        words, rows = [], []
        for block, number, (word, *values) in lines:
            try:
                rows.append(np.array(values, np.float32).reshape(dimensions))
            except ValueError:
                expected = f"expected a word and {dimensions} numbers"
                raise NgramError(f"{block.location(number)}: {expected}") from None
            words.append(word.decode())
        require(
            0 < len(words) == size,
            f"{name_of(file)} promises {size:,} words, and has {len(words):,}",
        )
        return cls(words, np.array(rows))

    @cached_property
    def _units(self) -> Floats:
        return _unit(self.vectors)

    def _rows_of(self, words: str | Sequence[str]) -> list[int]:
        listed = [words] if isinstance(words, str) else words
        for word in listed:
            if word not in self._rows:
                hint = f"; {str(word).lower()!r} has" if str(word).lower() in self._rows else ""
                raise NgramError(f"{word!r} has no vector{hint or ': it was too rare in the text'}")
        return [self._rows[word] for word in listed]

    def __getitem__(self, word: str) -> Floats:
        vector: Floats = self.vectors[self._rows[word]]
        return vector

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words, {self.vectors.shape[1]} dimensions>"


def require_vector_name(path: FilePath) -> None:
    require(
        format_of(path) in (None, Format.TEXT),
        f"{name_of(path)}: vectors are written as text; end the name in .txt or .vec",
    )


def _unit(vectors: Floats) -> Floats:
    """Scaled to length 1. A vector of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    units: Floats = vectors / np.where(lengths > 0, lengths, 1)
    return units
