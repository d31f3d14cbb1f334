"""Which of a text's words make up the vocabulary, and which become the unknown word."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Ids, Integers
from ngramkit.engine.lexing.lexicon import GrowingLexicon, look_up
from ngramkit.engine.lexing.token_edges import split_spellings
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.errors import require_whole
from ngramkit.system.paths import FilePath
from ngramkit.text.tokenizers.tokenizer import CAPITAL_UNKNOWN, UNKNOWN, Tokenizer
from ngramkit.text.vocabulary import FIRST_IDS, MARKERS, Vocabulary, require_unk_spelling, select

# The unknown word's spelling, True for the text's own, or False or None for a closed vocabulary.
Unk = str | bool | None

_END, _UNKNOWN, _BEGIN = FIRST_IDS
_CAPITAL_UNKNOWN = len(FIRST_IDS)  # The unknown word's other spellings are numbered next.


class WordRule(NamedTuple):
    """The options of `NgramCounter` that decide the vocabulary."""

    min_count: int = 1
    max_vocabulary: int | None = None
    vocabulary: Vocabulary | None = None
    unk: Unk = True

    @staticmethod
    def of(
        min_count: int,
        max_vocabulary: int | None,
        vocabulary: FilePath | Iterable[str] | None,
        unk: Unk,
        encoding: str = "utf-8",
        tokenizer: Tokenizer | None = None,
    ) -> WordRule:
        """Check the options, and read the vocabulary if one is given."""
        require_whole("min_count", min_count, 1)
        if max_vocabulary is not None:
            require_whole("max_vocabulary", max_vocabulary, 1)
        if not isinstance(unk, bool | None):
            require_unk_spelling(unk)
        spelling = unk if isinstance(unk, str) else None
        given = None
        if vocabulary is not None:
            given = Vocabulary.given(vocabulary, encoding, spelling, tokenizer)
        return WordRule(int(min_count), max_vocabulary and int(max_vocabulary), given, unk)

    @property
    def cuts_rare_words(self) -> bool:
        return self.min_count > 1 or self.max_vocabulary is not None

    def apply(self, spellings: bytes, frequencies: Integers) -> tuple[Vocabulary, Ids]:
        """The vocabulary chosen from these words and frequencies, and each word's id in it."""
        aliases = [CAPITAL_UNKNOWN, self.unk] if isinstance(self.unk, str) else [CAPITAL_UNKNOWN]
        known = GrowingLexicon(MARKERS + "".join(f"{alias}\0" for alias in aliases).encode())
        marker_ids = look_up(known.lexicon, *split_spellings(spellings))
        unk = self._spelling(
            in_lower_case=frequencies[marker_ids == _UNKNOWN].sum(),
            in_capitals=frequencies[marker_ids == _CAPITAL_UNKNOWN].sum(),
        )

        keep = (frequencies >= self.min_count) & (marker_ids == NOT_FOUND)
        if self.vocabulary is None:
            keep = self._commonest(keep, frequencies, np.arange(len(keep)))
            vocabulary = Vocabulary(select(spellings, keep) + MARKERS, unk)
            ids = np.cumsum(keep, dtype=np.int32) - 1
        else:
            vocabulary = self.vocabulary.with_unk(unk)
            ids = self.vocabulary.translate(spellings)
            keep = self._commonest(keep & (ids != NOT_FOUND), frequencies, ids)
        ids[~keep] = vocabulary.unknown
        ids[marker_ids == _END] = vocabulary.end
        ids[marker_ids == _BEGIN] = vocabulary.begin
        return vocabulary, ids

    def _spelling(self, in_lower_case: int, in_capitals: int) -> str | None:
        """How to spell the unknown word, given how often the text has `<unk>` and `<UNK>`."""
        if self.unk is not True:
            return self.unk or None
        if self.vocabulary is not None and self.vocabulary.unk != UNKNOWN:
            return self.vocabulary.unk
        return CAPITAL_UNKNOWN if in_capitals >= max(in_lower_case, 1) else UNKNOWN

    def _commonest(self, keep: Flags, frequencies: Integers, ids: Integers) -> Flags:
        """Narrow `keep` to the `max_vocabulary` most frequent words. Ties go to the lower id."""
        if self.max_vocabulary is not None:
            ranking = np.lexsort([ids, np.where(keep, -frequencies, 1)])
            keep[ranking[self.max_vocabulary :]] = False
        return keep
