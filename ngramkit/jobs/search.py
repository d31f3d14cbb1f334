"""Ranking documents for a query: by query likelihood, or by character n-gram similarity."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ngramkit.engine.array_types import Floats, Ids, Integers
from ngramkit.engine.arrays.groups import add_columns
from ngramkit.engine.lexing.lexicon import GrowingLexicon, look_up
from ngramkit.engine.lexing.token_edges import Tokens
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.errors import require, require_whole
from ngramkit.models.sampling import likeliest
from ngramkit.text.items import as_sentence
from ngramkit.text.pipeline import documents_of
from ngramkit.text.source import Sentence, Text
from ngramkit.text.tokenizers.tokenizer_names import Steps, TokenizerLike, choose_tokenizer


class Hit(NamedTuple):
    document: int  # Its index in the collection, from 0.
    score: float


class _Index(ABC):
    """An inverted index: `matrix` has a row per document and a column per term, stored by column.

    It starts as term counts, which a subclass turns into its own term weights.
    """

    def __init__(self, documents: Text) -> None:
        self._terms = GrowingLexicon(b"")
        ids = []
        lengths = [np.zeros(1, np.int64)]  # The leading 0 makes their running sum the row bounds.
        for batch in documents_of(documents, "give a list of documents"):
            tokens = self._split(batch.texts)
            ids.append(self._terms.number(tokens.text, tokens.edges))
            lengths.append(np.diff(tokens.line_ends, prepend=0))
        require(self._terms.size, "there is nothing to search: the documents have no words")
        bounds = np.concatenate(lengths).cumsum()
        terms = np.concatenate(ids)
        del ids
        self._note_tokens(terms, bounds)
        bounds = bounds.astype(np.int32 if len(terms) < 2**31 else np.int64)
        self.matrix: Any = csr_array((np.ones(len(terms), np.float32), terms, bounds)).tocsc()
        self.matrix.sum_duplicates()

    def search(self, query: Sentence, top: int = 10) -> list[Hit]:
        """Rank the documents for a query.

        Args:
            query: A string. `QueryLikelihood` also takes a list of tokens.
            top: The most documents to return.

        Returns:
            A list of named tuples, best first, each with a `document` index and its `score`. It is
            empty if no document has any term of the query.

        Examples:
            >>> import ngramkit as nk
            >>> names = ["Anne Elliot", "Captain Ahab", "Captain Wentworth"]
            >>> nk.QueryLikelihood(names, tokenizer="whitespace").search("Ahab")[0].document
            1
            >>> nk.Similarity(names).search("Ann Eliot")[0].document
            0
        """
        require_whole("top", top, 1)
        text, edges, _ = self._split([as_sentence(query, "the query")])
        # The query's terms get their own numbers first, so that unknown ones stay distinct.
        query_ids = GrowingLexicon(b"").number(text, edges)
        _, first_indexes, counts = np.unique(query_ids, return_index=True, return_counts=True)
        terms = look_up(self._terms.lexicon, text, edges)[first_indexes]
        known = terms != NOT_FOUND
        if not known.any():
            return []
        sums = np.zeros(self.matrix.shape[0], np.float32)
        columns = self.matrix.indptr, self.matrix.indices, self.matrix.data
        add_columns(*columns, terms[known], counts[known].astype(np.float32), sums)
        return self._best(sums, terms, counts, top)

    def _note_tokens(self, terms: Ids, bounds: Integers) -> None:  # noqa: B027
        """For a subclass that needs the order of the terms. `bounds` are the documents'."""

    @abstractmethod
    def _split(self, documents: Sequence[Sentence]) -> Tokens:
        """Split documents into terms, with one line of the result per document."""

    @abstractmethod
    def _best(self, sums: Floats, terms: Integers, counts: Integers, top: int) -> list[Hit]:
        """The top hits, given `sums`: the matrix times the query's term counts.

        `terms` are the query's distinct terms, with NOT_FOUND for those that no document has.
        """


class QueryLikelihood(_Index):
    """A search index that ranks documents by the probability that they give the query.

    Each document has a unigram model, smoothed with that of the whole collection (Zhai and
    Lafferty 2001). A score is the log10 probability of the query's words, leaving out those that
    no document has.

        P(w | d) = (1 - λ) count(w, d) / |d| + λ P(w | collection)

    Args:
        documents: Strings or lists of tokens, or a table or a `Source`.
        smoothing: `"dirichlet"`, where `λ = mu / (|d| + mu)`, or `"jelinek-mercer"`, where
            `λ = weight`.
        mu: For Dirichlet smoothing, above 0. By default, the mean length of a document.
        weight: For Jelinek-Mercer smoothing, between 0 and 1. By default, 0.5.
        tokenizer: A tokenizer or its name, as for `NgramCounter`.
        normalize: Changes to the documents and the queries, as for `NgramCounter`.

    Examples:
        >>> import ngramkit as nk
        >>> index = nk.QueryLikelihood(["a b", "a c", "b c"], tokenizer="whitespace")
        >>> (hit,) = index.search("a c", top=1)
        >>> hit.document, round(10**hit.score, 4)  # (0.5 * 1/2 + 0.5 * 1/3) ** 2
        (1, 0.1736)
    """

    def __init__(
        self,
        documents: Text,
        smoothing: str = "dirichlet",
        *,
        mu: float | None = None,
        weight: float | None = None,
        tokenizer: TokenizerLike = "prose",
        normalize: Steps = (),
    ) -> None:
        smoothing = smoothing.lower().replace("_", "-")
        dirichlet = smoothing == "dirichlet"
        require(dirichlet or smoothing == "jelinek-mercer", "choose dirichlet or jelinek-mercer")
        require(
            mu is None or (dirichlet and 0 < mu < np.inf),
            "mu applies only to dirichlet smoothing, and must be above 0",
        )
        require(
            weight is None or (not dirichlet and 0 < weight < 1),
            "weight applies only to jelinek-mercer smoothing, and must be between 0 and 1",
        )
        self.tokenizer = choose_tokenizer(tokenizer, normalize)
        super().__init__(documents)
        matrix = self.matrix
        lengths = np.bincount(matrix.indices, matrix.data, matrix.shape[0])
        term_counts = np.add.reduceat(matrix.data, matrix.indptr[:-1], dtype=float)
        self._collection = term_counts / lengths.sum()  # P(w | collection)
        self._mu = (mu or float(lengths.mean())) if dirichlet else 0
        self._weight = weight or 0.5
        lambdas = (
            self._mu / (lengths + self._mu) if dirichlet else np.full(len(lengths), self._weight)
        )
        # P(w | d) = λ P(w | collection) (1 + ratio), where
        #     ratio = (1 - λ) count(w, d) / (λ |d| P(w | collection)).
        # The matrix holds log10(1 + ratio), which is 0 wherever the count is, and so stays sparse.
        scales = (1 - lambdas) / (lambdas * np.maximum(lengths, 1))
        matrix.data *= scales.astype(np.float32)[matrix.indices]
        matrix.data /= np.repeat(self._collection.astype(np.float32), np.diff(matrix.indptr))
        np.log10(1 + matrix.data, out=matrix.data)
        self._log10_lambdas = np.log10(lambdas).astype(np.float32)

    def _split(self, documents: Sequence[Sentence]) -> Tokens:
        return self.tokenizer.pack(documents).tokens()

    def _best(self, sums: Floats, terms: Integers, counts: Integers, top: int) -> list[Hit]:
        known = terms != NOT_FOUND
        terms, counts = terms[known], counts[known]
        sums += int(counts.sum()) * self._log10_lambdas
        # This factor is the same for every document, so it is added after the ranking.
        collection_log10 = float(counts @ np.log10(self._collection[terms]))
        best = likeliest(sums, top).tolist()
        return [Hit(document, float(sums[document]) + collection_log10) for document in best]


class Similarity(_Index):
    """A search index for misspelt names and near-duplicates.

    A score is the cosine between the character n-gram counts of the query and of a document. Case
    and spacing are normalised, and a space is added at either end. Scores of 0 are left out.

    Args:
        documents: Strings, or a table or a `Source`.
        order: The length of the character n-grams.

    Examples:
        >>> import ngramkit as nk
        >>> (hit,) = nk.Similarity(["whale", "ship"]).search("Whales")
        >>> hit.document, round(hit.score, 2)  # 4 shared trigrams / sqrt(5 * 6)
        (0, 0.73)
    """

    def __init__(self, documents: Text, order: int = 3) -> None:
        require_whole("order", order, 1, 100)
        self.order = order
        super().__init__(documents)
        matrix = self.matrix
        squared_norms = np.zeros(matrix.shape[0], np.float32)
        np.add.at(squared_norms, matrix.indices, matrix.data**2)
        matrix.data /= np.sqrt(squared_norms)[matrix.indices]

    def _split(self, documents: Sequence[Any]) -> Tokens:
        require(all(isinstance(text, str) for text in documents), "Similarity takes only strings")
        padded = [f" {' '.join(text.split())} " for text in documents]
        lines = "\n".join(padded).replace("  ", "")  # A blank document loses its padding.
        data = unicodedata.normalize("NFKC", lines.replace("\0", " ")).casefold().encode()
        text = np.frombuffer(data + b"\n" + bytes(64), np.uint8).copy()
        # A character starts at each byte that is not a UTF-8 continuation byte, 0b10xxxxxx. The
        # byte after the last line break is included, as the end of the last character.
        character_starts = np.flatnonzero((text[: len(data) + 2] >> 6) != 0b10)
        line_numbers = np.append(0, np.cumsum(text[character_starts[:-1]] == ord("\n")))
        # An n-gram starts at each character from which the next `order` hold no line break.
        firsts = np.flatnonzero(line_numbers[: -self.order] == line_numbers[self.order :])
        edges = np.column_stack([character_starts[firsts], character_starts[firsts + self.order]])
        line_ends = np.bincount(line_numbers[firsts], minlength=len(documents)).cumsum()
        return Tokens(text, edges.ravel(), line_ends)

    def _best(self, sums: Floats, terms: Integers, counts: Integers, top: int) -> list[Hit]:
        query_norm = float(np.linalg.norm(counts))
        return [
            Hit(document, min(float(sums[document]) / query_norm, 1))
            for document in likeliest(sums, top).tolist()
            if sums[document]
        ]
