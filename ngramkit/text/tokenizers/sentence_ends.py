"""Where the sentences of running text start and end.

A sentence ends at a blank line, at the stop of any script, and at the full stops, question marks
and exclamation marks that Punkt (Kiss and Strunk 2006) takes for an end. With a language, a full
stop also has to be an end for sentencex, which knows that language's abbreviations.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
lazy import sentencex

from ngramkit.engine.array_types import Integers
from ngramkit.engine.prose.characters import STOP, Classes, CodePoints
from ngramkit.text.character_classes import NON_ASCII_STOP, code_points
from ngramkit.text.tokenizers.punkt import Punkt
from ngramkit.text.unicode_patterns import CHINESE_OR_JAPANESE, unicode_pattern

ENGLISH_ABBREVIATIONS = """
mr mrs ms messrs mme mlle dr prof rev hon st sr jr esq capt col gen lt lieut sgt maj gov sen mt
vs cf viz e.g i.e a.m p.m u.s u.k ph.d vol vols ch pp inc ltd co corp dept approx
jan feb aug sept oct nov dec
"""
OPENING = 1 << 16  # A document's first characters, which decide whether its lines are sentences.

_CLOSER = r"""["')\]}]|\s*[\u300d\u300f\uff09]"""  # A CJK bracket may have been wrapped.
_NOT_ABBREVIATION = "".join(
    rf"(?<!\b{re.escape(word)}\.)" for word in ENGLISH_ABBREVIATIONS.split()
)
_ASCII_STOP = re.compile(rf"""[.!?](?=["')\]]*(?!\S)){_NOT_ABBREVIATION}""", re.IGNORECASE)
# sentencex would keep a quotation or a bracket whole, so it is not shown them.
_QUOTE_OR_BRACKET = re.compile(r"""["()\[\]{}`\u2039\u203a]|(?<!\w)'|'(?!\w)|--""")

Span = tuple[int, int]


class Passage(NamedTuple):
    """A part of one document, which starts and ends between sentences."""

    text: str
    by_line: bool  # Whether each line is a paragraph of its own.
    first_line: int = 0  # In the document.


def lines_are_sentences(opening: str) -> bool:
    """Whether hardly any of a document's opening lines has a stop, as in a transcript."""
    lines = list(filter(str.strip, opening[:OPENING].split("\n")))
    with_stops = sum(
        bool(_ASCII_STOP.search(line) or (not line.isascii() and _other_stop(None).search(line)))
        for line in lines
    )
    return with_stops <= len(lines) / 20


class Found(NamedTuple):
    """Sentences, by their offsets in some passages that were joined by newlines."""

    text: str
    starts: Integers
    stops: Integers
    ends_run: Integers  # 1 where the end is certain, as at a blank line.
    passages: Integers  # The index of each one's passage.
    lines: Integers  # How many newlines come before each.

    def sentences(self) -> list[str]:
        text = self.text
        bounds = zip(self.starts.tolist(), self.stops.tolist(), strict=True)
        return [text[start:stop] for start, stop in bounds]


@dataclass(frozen=True)
class SentenceFinder:
    abbreviations: tuple[str, ...]
    language: str | None

    def find(self, passages: Sequence[Passage]) -> Found:
        text = "\n".join([passage.text for passage in passages])
        passage_ends = np.cumsum([len(passage.text) + 1 for passage in passages]) - 1
        codes, classes = code_points(text)
        newlines = np.flatnonzero(codes == ord("\n"))
        by_line = np.array([passage.by_line for passage in passages])
        run_ends = [passage_ends, newlines[by_line[passage_ends.searchsorted(newlines)]]]
        if not text.isascii():
            run_ends.append(self._other_ends(text, codes, classes, passage_ends))
        limits = np.sort(np.concatenate(run_ends))
        spans = _punkt(self.abbreviations, self.language).spans(text, codes, classes, limits)
        if self.language:
            spans = _confirmed_by_run(spans, text, self.language)
        starts, stops, ends_run = spans.T
        owners, lines = passage_ends.searchsorted(starts), newlines.searchsorted(starts)
        return Found(text, starts, stops, ends_run, owners, lines)

    def last_start(self, text: str, by_line: bool, start: int) -> int:
        """The index of a sentence start near the end of `text`, at or after `start`; or else 0.

        It must be a sentence start whatever follows `text`, so Punkt's last one is not trusted.
        """
        found = self.find([Passage(text[start:], by_line)])
        certain = found.starts[1:][found.ends_run[:-1] == 1]
        if len(certain):
            return start + int(certain[-1])
        return start + int(found.starts[-2]) if len(found.starts) > 3 else 0

    def _other_ends(
        self, text: str, codes: CodePoints, classes: Classes, passage_ends: Integers
    ) -> Integers:
        """The ends of `_other_stop`, which is too slow to try at every character."""
        wide = np.flatnonzero(codes > 127)
        before = wide[wide > 0] - 1
        starts = [
            wide[classes[codes[wide]] & STOP > 0],
            before[np.isin(codes[before], list(b".!?"))],
        ]
        if self.language == "el":
            starts.append(np.flatnonzero(codes == ord(";")))
        tried = np.sort(np.concatenate(starts))
        limits = passage_ends[passage_ends.searchsorted(tried)]
        match_at, ends = _other_stop(self.language).match, [0]
        for start, limit in zip(tried.tolist(), limits.tolist(), strict=True):
            if start >= ends[-1] and (match := match_at(text, start, limit)):
                ends.append(match.end())
        return np.array(ends)


def _confirmed_by_run(spans: Integers, text: str, language: str) -> Integers:
    rows, confirmed = spans.tolist(), []
    for first, after in pairwise([0, *(np.flatnonzero(spans[:, 2]) + 1).tolist()]):
        offset, run_stop = rows[first][0], rows[after - 1][1]
        run = [(start - offset, stop - offset) for start, stop, _ in rows[first:after]]
        for start, stop in _confirmed(run, text[offset:run_stop], language) if run[1:] else run:
            confirmed.append((offset + start, offset + stop, offset + stop == run_stop))
    return np.array(confirmed, np.int64).reshape(-1, 3)


def _confirmed(spans: list[Span], text: str, language: str) -> list[Span]:
    """Join the sentences that end in a full stop which is no end in this language."""
    shown = _QUOTE_OR_BRACKET.sub(lambda match: " " * len(match[0]), text).replace("\n", " ")
    if shown.islower():  # sentencex would take each full stop before a small letter for no end.
        shown = re.sub(r"(?<=\. )\w", lambda match: match[0].upper()[0], shown)
    segments = sentencex.segment(language, shown)
    starts = accumulate(map(len, segments), initial=0)
    ends = {start + len(segment.rstrip()) for start, segment in zip(starts, segments, strict=False)}
    joined = [spans[0]]
    for (start, stop), following in zip(spans, spans[1:], strict=False):
        bare = shown[start:stop].rstrip()
        if bare.endswith(".") and start + len(bare) not in ends:
            joined[-1] = joined[-1][0], following[1]
        else:
            joined.append(following)
    return joined


@cache
def _other_stop(language: str | None) -> Any:
    """The stops that Punkt does not know, with any closing marks. No space need follow them."""
    stop = NON_ASCII_STOP
    question = r"|;(?!\S)" if language == "el" else ""
    unspaced = rf"|[.!?](?<={CHINESE_OR_JAPANESE}.)(?={CHINESE_OR_JAPANESE})"
    decimal_point = r"(?<=\d)\uff0e\d"
    return unicode_pattern(
        rf"(?:(?={stop})(?!{decimal_point}){stop}{question}{unspaced})(?:{stop}|{_CLOSER})*",
    )


@lru_cache(8)
def _punkt(abbreviations: tuple[str, ...], language: str | None) -> Punkt:
    built_in = ENGLISH_ABBREVIATIONS.split() if language in (None, "en") else ()
    return Punkt({*built_in, *abbreviations})
