"""Classical n-gram language models: count, smooth, evaluate and generate."""

# Each name is imported on first use, so that importing ngramkit is instant.
lazy from ngramkit import example, kenlm, plots, smoothing, study, tuning
lazy from ngramkit.counts.counter import NgramCounter
lazy from ngramkit.errors import NgramError, NgramWarning
lazy from ngramkit.evaluation.perplexity import Evaluation
lazy from ngramkit.evaluation.probability_matrix import Evaluator, ProbabilityMatrix
lazy from ngramkit.jobs.association import collocations, keywords
lazy from ngramkit.jobs.classifier import NgramClassifier
lazy from ngramkit.jobs.count_vectors import word_vectors
lazy from ngramkit.jobs.document_scores import entropy_differences, perplexities
lazy from ngramkit.jobs.filtering.filter_documents import filter_documents
lazy from ngramkit.jobs.positional_search import PositionalLikelihood
lazy from ngramkit.jobs.search import QueryLikelihood, Similarity
lazy from ngramkit.jobs.shared_passages.comparison import overlap
lazy from ngramkit.jobs.syntactic_ngrams import count_syntactic, syntactic_ngrams
lazy from ngramkit.jobs.tagging.tagger import Tagger
lazy from ngramkit.loading import load
lazy from ngramkit.models.histories import Histories, TokenScores
lazy from ngramkit.models.language_model import LanguageModel
lazy from ngramkit.models.mixture import Mixture
lazy from ngramkit.models.ngram_model import NgramModel
lazy from ngramkit.models.word_vectors import WordVectors
lazy from ngramkit.text.source import Source
lazy from ngramkit.text.tokenizers.prose import Prose
lazy from ngramkit.text.tokenizers.subword_training import Subwords
lazy from ngramkit.transforms.mixing import mix
lazy from ngramkit.transforms.packing import pack
lazy from ngramkit.transforms.pruning import prune
lazy from ngramkit.tuning.recipe import tune

__all__ = [
    "Evaluation",
    "Evaluator",
    "Histories",
    "LanguageModel",
    "Mixture",
    "NgramClassifier",
    "NgramCounter",
    "NgramError",
    "NgramModel",
    "NgramWarning",
    "PositionalLikelihood",
    "ProbabilityMatrix",
    "Prose",
    "QueryLikelihood",
    "Similarity",
    "Source",
    "Subwords",
    "Tagger",
    "TokenScores",
    "WordVectors",
    "collocations",
    "count_syntactic",
    "entropy_differences",
    "example",
    "filter_documents",
    "kenlm",
    "keywords",
    "load",
    "mix",
    "overlap",
    "pack",
    "perplexities",
    "plots",
    "prune",
    "smoothing",
    "study",
    "syntactic_ngrams",
    "tune",
    "tuning",
    "word_vectors",
]
