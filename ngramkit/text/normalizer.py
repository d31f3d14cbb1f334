"""Normalising: changes to a text's characters, apart from how it is split."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ngramkit.errors import require
from ngramkit.text.languages import has_own_casing, lower_case
from ngramkit.text.unicode_patterns import UNSPACED, unicode_pattern

STEPS = "ccnet", "lowercase", "digits", "accents", "punctuation"  # In the order of applying them.

_ASCII_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_DIGIT = re.compile(r"\d")
# The blocks of combining diacritics. Other scripts' marks are vowels, so they stay.
_ACCENTS = re.compile("[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f]+")
# What CCNet makes of wide and typographic marks. Its published models need exactly this.
_CCNET_MARKS = {
    mark: plain
    for plain, marks in {
        '"': "“”„«»「」《》",
        "'": "’´",
        ",": "，、",
        ".": "。",
        ". ": "．",
        "...": "…",
        ":": "：∶",
        ";": "；",
        "?": "？",
        "!": "！",
        "-": "–━►",
        " - ": "—",
        "~": "～",
        "%": "％",
        "(": "（",
        ")": "）",
        "[": "【",
        "]": "】",
        "<": "\u3008",
        ">": "\u3009",
    }.items()
    for mark in marks
}
_CCNET_MARK = re.compile(f"[{''.join(_CCNET_MARKS)}]")
_ASCII_CONTROLS = bytes([*range(1, 10), *range(11, 32), 127])  # Not the separators, NUL and LF.


@dataclass(frozen=True)
class Normalizer:
    """Applies `steps` to lines of text. It never adds or removes a line break or a NUL."""

    steps: tuple[str, ...]
    language: str | None = None

    @staticmethod
    def of(names: str | Iterable[str], language: str | None = None) -> Normalizer:
        """From a list of steps in any order, or one string with commas between them."""
        require(isinstance(names, Iterable), f"normalize takes names of steps: {', '.join(STEPS)}")
        listed = names.split(",") if isinstance(names, str) else names
        wanted = {str(name).strip().lower() for name in listed} - {""}
        for name in wanted:
            require(
                name in STEPS, f"no normalisation is called {name!r}; choose {', '.join(STEPS)}"
            )
        steps = tuple(step for step in STEPS if step in wanted)
        return Normalizer(
            steps, language if "lowercase" in steps and has_own_casing(language) else None
        )

    def __call__(self, data: bytes) -> bytes:
        if "ccnet" in self.steps:
            stripped = _by_line(data, bytes.strip, _ccnet)
            data = stripped.lower().translate(_ASCII_DIGITS, _ASCII_CONTROLS)
        if "lowercase" in self.steps:
            if self.language:
                data = lower_case(data.decode(), self.language).encode()
            else:
                data = _beyond_ascii(data.lower(), lower_case)
        if "digits" in self.steps:
            data = _beyond_ascii(data.translate(_ASCII_DIGITS), lambda text: _DIGIT.sub("0", text))
        if "accents" in self.steps:
            data = _beyond_ascii(data, _without_accents)
        if "punctuation" in self.steps:
            data = _without_punctuation(data.decode()).encode()
        return data


def _beyond_ascii(data: bytes, change: Callable[[str], str]) -> bytes:
    """Change only the lines that are not ASCII. In much text they are few, and decoding is slow."""
    return data if data.isascii() else _by_line(data, None, change)


def _by_line(
    data: bytes, for_ascii: Callable[[bytes], bytes] | None, for_others: Callable[[str], str]
) -> bytes:
    lines = data.split(b"\n")
    others = [number for number, line in enumerate(lines) if not line.isascii()]
    changed = for_others(b"\n".join(map(lines.__getitem__, others)).decode()).encode().split(b"\n")
    if for_ascii:
        lines = list(map(for_ascii, lines))
    for number, line in zip(others, changed, strict=False):
        lines[number] = line
    return b"\n".join(lines)


def _ccnet(text: str) -> str:
    """CCNet's steps for what is not ASCII (Wenzek et al. 2020)."""
    stripped = "\n".join(map(str.strip, text.split("\n")))
    unmarked = unicode_pattern(r"\p{Mn}+").sub("", unicodedata.normalize("NFD", stripped.lower()))
    plain = _CCNET_MARK.sub(lambda match: _CCNET_MARKS[match[0]], _DIGIT.sub("0", unmarked))
    return re.sub("[\x80-\x9f]", "", plain)


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


def _without_punctuation(text: str) -> str:
    """Drop punctuation, and leave a space where that would join two words.

    An apostrophe, a hyphen or an underscore inside a word stays, as do a point or a comma inside a
    number.
    """
    letter = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
    mark = r"[\p{P}`]"
    part_of_token = rf"(?<={letter})['_-]{letter}|(?<=\d)[.,]\d|(?<=<)/s>"
    run = rf"(?={mark})(?!{part_of_token}){mark}++"
    text = unicode_pattern(rf"\u2019(?<={letter}.)(?={letter})").sub("'", text)
    # Each run first becomes U+FFFF, which is no character, so that its neighbours can be seen.
    text = unicode_pattern(run).sub("\uffff", text)
    text = unicode_pattern(rf"\uffff(?<={letter}.)(?={letter})").sub(" ", text)
    return re.sub("\uffff(?<= .)(?: \uffff)* |\uffff", "", text)  # With one space, if it had two.
