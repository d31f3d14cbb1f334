"""NLTK's Punkt, asked once about each shape of candidate end. See `candidate_ends.py`."""

from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
lazy from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

from ngramkit.engine.array_types import Integers
from ngramkit.engine.prose.candidate_ends import MOST_CUTS, candidates, part_keys, sentence_spans
from ngramkit.engine.prose.characters import DIGIT, LETTER, SPACE, Classes, CodePoints
from ngramkit.text.character_classes import code_points

_MOST_SHAPES = 1 << 17  # With more, the answers are forgotten, so that memory stays bounded.


class Punkt:
    def __init__(self, abbreviations: set[str]) -> None:
        self._abbreviations = abbreviations
        self._known = np.unique(part_keys(*code_points(" ".join(abbreviations))))
        self._cuts_by_shape: dict[int, list[int]] = {}

    def spans(self, text: str, codes: CodePoints, classes: Classes, limits: Integers) -> Integers:
        """The `sentence_spans` of a text, in which no sentence crosses any of the `limits`."""
        found, runs = candidates(codes, classes, limits, self._known)
        shapes, examples, shape_of = np.unique(found.shapes, return_index=True, return_inverse=True)
        if len(self._cuts_by_shape) > _MOST_SHAPES:
            self._cuts_by_shape = {}
        answers = self._cuts_by_shape
        for shape, example in zip(shapes.tolist(), examples.tolist(), strict=True):
            if shape not in answers:
                start, first_stop, end, next_end, _ = (int(column[example]) for column in found)
                is_mark = classes[codes[first_stop:next_end]] & (LETTER | DIGIT | SPACE) == 0
                ends = self._ends_in_first_word(text[start:next_end], end - start)
                cuts = [int(is_mark[: start + at - first_stop].sum()) for at in ends]
                answers[shape] = (cuts + [0] * MOST_CUTS)[:MOST_CUTS]
        by_shape = np.array([answers[shape] for shape in shapes.tolist()], np.int64)
        cuts_by_candidate = by_shape.reshape(-1, MOST_CUTS)[shape_of]
        first_stops = np.ascontiguousarray(found.first_stops)
        return sentence_spans(codes, classes, runs, first_stops, cuts_by_candidate)

    def _ends_in_first_word(self, words: str, length: int) -> list[int]:
        """Where the sentences end whose stops are in the first word, with their closing marks."""
        *at_stops, _ = self._tokenizer.span_tokenize(words, realign_boundaries=False)
        ends = [end for _, end in at_stops if end <= length]
        return [end for _, end in islice(self._tokenizer.span_tokenize(words), len(ends))]

    @cached_property
    def _tokenizer(self) -> Any:
        parameters = PunktParameters()
        parameters.abbrev_types = self._abbreviations
        return PunktSentenceTokenizer(parameters)
