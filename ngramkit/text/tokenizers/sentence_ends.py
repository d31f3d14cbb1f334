"""Where the sentences of running text start and end.

A sentence ends at a blank line, at the stop of any script, and at the full stops, question marks
and exclamation marks that Punkt (Kiss and Strunk 2006) takes for an end. With a language, a full
stop also has to be an end for sentencex, which knows that language's abbreviations.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

from ngramkit.text.unicode_patterns import CHINESE_OR_JAPANESE, unicode_pattern

ENGLISH_ABBREVIATIONS = """
mr mrs ms messrs mme mlle dr prof rev hon st sr jr esq capt col gen lt lieut sgt maj gov sen mt
vs cf viz e.g i.e a.m p.m u.s u.k ph.d vol vols ch pp inc ltd co corp dept approx
jan feb aug sept oct nov dec
"""
OPENING = 1 << 16  # A document's first characters, which decide whether its lines are sentences.

_PARAGRAPH_END = re.compile(r"\n\s*\n")
_LINE_END = re.compile(r"\n\s*")
_CLOSER = r"""["')\]}]|\s*[\u300d\u300f\uff09]"""  # A CJK bracket may have been wrapped.
_NOT_ABBREVIATION = "".join(
    rf"(?<!\b{re.escape(word)}\.)" for word in ENGLISH_ABBREVIATIONS.split()
)
_ASCII_STOP = re.compile(rf"""[.!?](?=["')\]]*(?!\S)){_NOT_ABBREVIATION}""", re.IGNORECASE)
# sentencex would keep a quotation or a bracket whole, so it is not shown them.
_QUOTE_OR_BRACKET = re.compile(r"""["()\[\]{}`\u2039\u203a]|(?<!\w)'|'(?!\w)|--""")

Span = tuple[int, int]


def lines_are_sentences(opening: str) -> bool:
    """Whether hardly any of a document's opening lines has a stop, as in a transcript."""
    lines = list(filter(str.strip, opening[:OPENING].split("\n")))
    with_stops = sum(
        bool(_ASCII_STOP.search(line) or (not line.isascii() and _other_stop(None).search(line)))
        for line in lines
    )
    return with_stops <= len(lines) / 20


@dataclass(frozen=True)
class SentenceFinder:
    """`by_line` makes each line a paragraph of its own."""

    abbreviations: tuple[str, ...]
    language: str | None
    by_line: bool

    def spans(self, text: str) -> Iterator[Span]:
        for start, stop in self._runs(text):
            for first, last in self._spans_in_run(text[start:stop]):
                yield start + first, start + last

    def last_start(self, text: str, start: int) -> int:
        """The index of a sentence start near the end of `text`, at or after `start`; or else 0.

        It must be a sentence start whatever follows `text`, so Punkt's last one is not trusted.
        """
        certain = [first for first, _ in self._runs(text[start:]) if 0 < first < len(text) - start]
        if certain:
            return start + certain[-1]
        spans = list(self.spans(text[start:]))
        return start + spans[-2][0] if len(spans) > 3 else 0

    def _runs(self, text: str) -> Iterator[Span]:
        """The stretches between the ends that are certain."""
        breaks = (_LINE_END if self.by_line else _PARAGRAPH_END).finditer(text)
        ends = [match.end() for match in breaks]
        if not text.isascii():
            ends = sorted(
                ends + [match.end() for match in _other_stop(self.language).finditer(text)]
            )
        return zip([0, *ends], [*ends, len(text)], strict=True)

    def _spans_in_run(self, run: str) -> list[Span]:
        indent = len(run) - len(run.lstrip())
        stripped = run.strip()
        if not any(stop in stripped[:-1] for stop in ".?!"):
            return [(indent, indent + len(stripped))] if stripped else []
        is_english = self.language in (None, "en")
        spans = list(_punkt(self.abbreviations, is_english).span_tokenize(stripped))
        if self.language and len(spans) > 1:
            spans = _confirmed(spans, stripped, self.language)
        return [(indent + start, indent + stop) for start, stop in spans]


def _confirmed(spans: list[Span], text: str, language: str) -> list[Span]:
    """Join the sentences that end in a full stop which is no end in this language."""
    import sentencex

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
    # Unicode's sentence terminals, less Burmese's comma and the leader dot, plus Tibetan's stop.
    stop = r"[[\p{Sentence_Terminal}\u0f0d\u0f0e]--[.!?\u104a\u2024]]"
    question = r"|;(?!\S)" if language == "el" else ""
    unspaced = rf"|[.!?](?<={CHINESE_OR_JAPANESE}.)(?={CHINESE_OR_JAPANESE})"
    decimal_point = r"(?<=\d)\uff0e\d"
    return unicode_pattern(
        rf"(?:(?={stop})(?!{decimal_point}){stop}{question}{unspaced})(?:{stop}|{_CLOSER})*",
    )


@lru_cache(8)
def _punkt(abbreviations: tuple[str, ...], is_english: bool) -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = {
        *(ENGLISH_ABBREVIATIONS.split() if is_english else ()),
        *abbreviations,
    }
    return PunktSentenceTokenizer(parameters)
