"""The built-in smoothing methods, by the names that users give them."""

from dataclasses import fields
from typing import Any

from ngramkit import smoothing
from ngramkit.errors import NgramError, require
from ngramkit.smoothing.common.method import Smoothing

METHODS: dict[str, Any] = {
    method.name: method
    for method in (
        smoothing.MLE,
        smoothing.Laplace,
        smoothing.UniformInterpolation,
        smoothing.GoodTuring,
        smoothing.Katz,
        smoothing.AbsoluteDiscounting,
        smoothing.WittenBell,
        smoothing.JelinekMercer,
        smoothing.KneserNey,
        smoothing.MaximumEntropy,
        smoothing.StupidBackoff,
    )
}


def _letters(name: object) -> str:
    return "".join(filter(str.isalpha, str(name).lower()))


# So "Kneser-Ney", "kneser_ney" and "KneserNey" are all taken.
_BY_LETTERS = {
    _letters(spelling): name
    for name, method in METHODS.items()
    for spelling in (name, method.__name__)
}


def choose_smoothing(method: Smoothing | str, /, **parameters: Any) -> Smoothing:
    """The method of that name, with these parameters. An instance is returned as it is."""
    if isinstance(method, Smoothing):
        return method
    require(not isinstance(method, type), "pass a smoothing method's instance, not its class")
    method = _BY_LETTERS.get(_letters(method), method)
    require(method in METHODS, f"no smoothing is called {method!r}; choose {', '.join(METHODS)}")
    known = [field.name for field in fields(METHODS[method])]
    for name in parameters:
        require(name in known, f"{method} has no parameter {name!r}; it has {known or 'none'}")
    try:
        chosen: Smoothing = METHODS[method](**parameters)
    except TypeError:
        raise NgramError(f"{method} takes single numbers, not {parameters}") from None
    return chosen
