"""Language codes, and the lower case of each language."""

import locale
import re

from ngramkit.errors import NgramError, warn

# Unicode's SpecialCasing.txt gives these a dotless ı as the lower case of I.
_DOTLESS_I = "tr", "az"


def language_code(language: str) -> str:
    """The two letters of ISO 639-1, from a code such as de, DE or pt-BR."""
    match = re.fullmatch(r"([a-z]{2})([-_].+)?", str(language).strip().lower())
    if not match:
        raise NgramError(f"a language is its two-letter code, such as de or tr, not {language!r}")
    if not any(name.startswith(f"{match[1]}_") for name in locale.locale_alias.values()):
        warn(
            f"no language with the code {match[1]!r} is known, so English abbreviations may be used"
        )
    return match[1]


def has_own_casing(language: str | None) -> bool:
    return language in _DOTLESS_I


def lower_case(text: str, language: str | None = None) -> str:
    """Like `str.lower`, but İ becomes a plain i, and not an i with a second dot."""
    text = text.replace("\u0130", "i").replace("I\u0307", "i").replace("i\u0307", "i")
    return (text.replace("I", "\u0131") if has_own_casing(language) else text).lower()
