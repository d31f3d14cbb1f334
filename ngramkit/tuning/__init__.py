"""Count models beyond n-grams, and the mixture of them that `tune` makes."""

from ngramkit.corpus import Corpus
from ngramkit.tuning.cache import CacheModel
from ngramkit.tuning.classes import WordClasses
from ngramkit.tuning.gated import GatedMixture
from ngramkit.tuning.recipe import components
from ngramkit.tuning.skipgrams import count_skipgrams
from ngramkit.tuning.views import ViewModel

__all__ = [
    "CacheModel",
    "Corpus",
    "GatedMixture",
    "ViewModel",
    "WordClasses",
    "components",
    "count_skipgrams",
]
