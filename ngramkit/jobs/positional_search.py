"""Lv and Zhai's positional language model (2009), which rewards query words that stand together."""

from typing import Any

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers, slices
from ngramkit.engine.arrays.inversion import positions_by_id
from ngramkit.engine.jobs.positional import Positions, Query, best_positions
from ngramkit.engine.log_values import LN10
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.errors import require
from ngramkit.jobs.search import Hit, QueryLikelihood
from ngramkit.models.sampling import likeliest
from ngramkit.system import threads
from ngramkit.text.source import Text
from ngramkit.text.tokenizers.tokenizer_names import Steps, TokenizerLike

_REACH = 6  # In standard deviations. Beyond it, the kernel is below 2e-8.


class PositionalLikelihood(QueryLikelihood):
    """`QueryLikelihood` with a model at each position. A document scores by its best position.

    Each word spreads its count to the positions near it, by a Gaussian kernel. At position i:

        count(w, i) = Σ exp(-(i - j)² / 2σ²), over the positions j of w
        P(w | i) = (1 - λ) count(w, i) / Σ count(v, i) + λ P(w | collection)

    Args:
        documents: Strings or lists of tokens, or a table or a `Source`.
        smoothing: As for `QueryLikelihood`, with Σ count(v, i) as the length.
        sigma: The kernel's width σ, in tokens. With a very wide one, positions do not matter.
        mu: For Dirichlet smoothing. By default, the mean length of a document or, if that is less,
            the most that Σ count(v, i) can be.
        weight: For Jelinek-Mercer smoothing, as for `QueryLikelihood`.
        tokenizer: A tokenizer or its name, as for `NgramCounter`.
        normalize: Changes to the documents and the queries, as for `NgramCounter`.

    Examples:
        >>> import ngramkit as nk
        >>> documents = ["white a b c d e f whale", "a b c white whale d e f"]
        >>> nk.PositionalLikelihood(documents, sigma=2).search("white whale")[0].document
        1
    """

    def __init__(
        self,
        documents: Text,
        smoothing: str = "dirichlet",
        *,
        sigma: float = 25,
        mu: float | None = None,
        weight: float | None = None,
        tokenizer: TokenizerLike = "prose",
        normalize: Steps = (),
    ) -> None:
        require(0 < sigma < np.inf, f"sigma must be above 0, not {sigma}")
        options: Any = {"mu": mu, "weight": weight, "tokenizer": tokenizer, "normalize": normalize}
        super().__init__(documents, smoothing, **options)
        longest = np.diff(self._positions.document_bounds).max()
        distances = np.arange(min(int(_REACH * sigma) + 1, longest))
        self._weights = np.exp(-((distances / sigma) ** 2) / 2)
        if self._mu and mu is None:
            self._mu = min(self._mu, max(sigma * np.sqrt(2 * np.pi), 1))

    def _note_tokens(self, terms: Ids, bounds: Integers) -> None:
        self._positions = Positions(*positions_by_id(terms, self._terms.size), bounds)

    def _best(self, sums: Floats, terms: Integers, counts: Integers, top: int) -> list[Hit]:
        known = terms != NOT_FOUND
        terms = terms[known].astype(np.int64)
        query = Query(terms, counts[known].astype(np.float64), self._collection[terms])
        # Without a term of the query, a document's score depends only on its length.
        lengths = np.diff(self._positions.document_bounds)
        lacking = np.flatnonzero(sums == 0)
        shortest = lacking[likeliest(-lengths[lacking], top)] if self._mu else lacking[:top]
        documents = np.sort(np.concatenate([np.flatnonzero(sums), shortest]))
        smoothing = float(self._mu), 1.0 if self._mu else float(self._weight)

        def score(block: slice) -> Floats:
            own = documents[block]
            return best_positions(self._positions, query, self._weights, *smoothing, own)

        blocks = slices(0, len(documents), max(len(documents) // 16, 1 << 12))
        scores = np.concatenate(threads.run(score, blocks)) / LN10
        return [Hit(int(documents[at]), float(scores[at])) for at in likeliest(scores, top)]
