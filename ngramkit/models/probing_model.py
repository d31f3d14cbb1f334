"""`ProbingModel`: a KenLM probing binary, queried as it lies."""

from functools import cached_property
from typing import Any

from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.array_types import Ids
from ngramkit.engine.layouts.probing import Probing
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.errors import NgramError
from ngramkit.models.decoder import Decoder, HistoryDecoder
from ngramkit.models.explanation import Row
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.ngram_model import NgramModel
from ngramkit.smoothing.common.method import Smoothing


class ProbingModel(NgramModel):
    """It has no `tables`, so it does what any model can with scores alone."""

    layout: Probing

    distribution_of_ids = LanguageModel.distribution_of_ids
    proposals = LanguageModel.proposals
    scores_and_evidence = LanguageModel.scores_and_evidence
    _sample = LanguageModel._sample  # type: ignore[assignment]

    @property
    def tables(self) -> Tables:
        raise NgramError(
            "this needs a list of the model's n-grams, and a KenLM probing binary holds only their "
            "hashes; use its ARPA file, or a binary that was built with `build_binary trie`"
        )

    @property
    def sizes(self) -> list[int]:
        return list(self.settings["ngrams"])

    @cached_property
    def decoder(self) -> Decoder:
        return HistoryDecoder(self, self.layout)

    def info(self) -> dict[str, Any]:
        return super().info() | {"layout": "probing"}

    def _explanation(
        self,
        word: int,
        history: Ids,
        counter: NgramCounter | None,
        smoothing: Smoothing | str | None,
    ) -> list[Row]:
        return LanguageModel._explanation(self, word, history, counter, smoothing)
