"""Smoothing methods, one per file. `common/method.py` says how to add one.

Each file opens with its method's formula, in this notation:

    w, h        the predicted word, and its context
    h'          h without its first word; below the unigrams, P(w | h') is 1 / |V|
    c(hw)       the count of the n-gram hw
    c(h)        the sum of c(hw) over all w
    N1+(h .)    the number of distinct words seen after h
    n_r         the number of n-grams of one order that have the count r
    V           the vocabulary, which includes `</s>` and, unless it is closed, `<unk>`
"""

from ngramkit.smoothing.absolute import AbsoluteDiscounting
from ngramkit.smoothing.common.method import BackedOff, Interpolated, Smoothing, Spread
from ngramkit.smoothing.common.ngrams import Ngrams, OrderSummary
from ngramkit.smoothing.good_turing import GoodTuring
from ngramkit.smoothing.jelinek_mercer import JelinekMercer
from ngramkit.smoothing.katz import Katz
from ngramkit.smoothing.kneser_ney import KneserNey
from ngramkit.smoothing.laplace import Laplace
from ngramkit.smoothing.maximum_entropy import MaximumEntropy
from ngramkit.smoothing.mle import MLE
from ngramkit.smoothing.stupid_backoff import StupidBackoff
from ngramkit.smoothing.uniform import UniformInterpolation
from ngramkit.smoothing.witten_bell import WittenBell

__all__ = [
    "MLE",
    "AbsoluteDiscounting",
    "BackedOff",
    "GoodTuring",
    "Interpolated",
    "JelinekMercer",
    "Katz",
    "KneserNey",
    "Laplace",
    "MaximumEntropy",
    "Ngrams",
    "OrderSummary",
    "Smoothing",
    "Spread",
    "StupidBackoff",
    "UniformInterpolation",
    "WittenBell",
]
