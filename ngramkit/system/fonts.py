"""Fonts for users' words in plots. Matplotlib's own font lacks most of the world's scripts."""

import unicodedata
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams


def literal_text(text: str) -> dict[str, Any]:
    """Matplotlib's properties for drawing a text as it is, with installed fonts that have it.

    A character that no font has is written as an escape, such as \\u732b, and not as a box.
    """
    families = list(rcParams["font.family"])
    drawn = []
    for character in text:
        family = _family_with(character)
        if family and family not in families:
            families.append(family)
        drawn.append(character if family is not None else ascii(character)[1:-1])
    return {"text": "".join(drawn), "fontfamily": families, "parse_math": False}


def can_draw(text: str) -> bool:
    return all(_family_with(character) is not None for character in text)


def _family_with(character: str) -> str | None:
    """An installed family that has a character; "" if the default font has; or else None."""
    if unicodedata.category(character) == "Cc":
        return None
    default = font_manager.findfont(font_manager.FontProperties())
    if character.isascii() or font_manager.get_font(default).get_char_index(ord(character)):
        return ""
    return _other_family_with(character)


@cache
def _other_family_with(character: str) -> str | None:
    for font in font_manager.fontManager.ttflist:
        # Last Resort has a box for everything, and colour fonts cannot be drawn.
        is_plain = font.style == "normal" and font.weight in (400, "normal", "regular")
        if is_plain and "Last" not in font.name and "Emoji" not in font.name:
            try:
                if font_manager.get_font(font.fname).get_char_index(ord(character)):
                    return font.name
            except OSError, RuntimeError:  # It has been removed, or is not a font.
                continue
    return None
