"""Writes reference.md from the docstrings: python docs/make_reference.py

It needs the neural extra.
"""

import inspect
import pkgutil
from pathlib import Path

import griffe

PAGE = Path(__file__).with_name("reference.md")

# Each section's public names, with the methods and properties of those that are classes.
SECTIONS = {
    "Texts": {"ngramkit.Source": ""},
    "Counts": {
        "ngramkit.NgramCounter": (
            "order sentences tokens followers table good_turing "
            "with_text restricted save load from_corpus"
        ),
        "ngramkit.counts.order_counts.OrderCounts": (
            "total most_common elements counts_of_counts to_counter to_frame"
        ),
        "ngramkit.text.vocabulary.Vocabulary": "index",
    },
    "Models": {
        "ngramkit.NgramModel": "reconstituted_counts",
        "ngramkit.LanguageModel": (
            "prob log10prob log10probs distribution predict evaluate perplexity surprisal explain "
            "table generate save info decoder unknown_share score_tokens scores_and_evidence"
        ),
        "ngramkit.load": "",
        "ngramkit.Mixture": "fit",
        "ngramkit.mix": "",
        "ngramkit.prune": "",
        "ngramkit.pack": "",
        "ngramkit.Histories": "back",
        "ngramkit.TokenScores": "",
        "ngramkit.models.decoder.Decoder": "step step_id steps distributions",
    },
    "Smoothing": {
        f"ngramkit.smoothing.{name}": members
        for name, members in {
            "KneserNey": "",
            "AbsoluteDiscounting": "",
            "WittenBell": "",
            "JelinekMercer": "",
            "Katz": "",
            "GoodTuring": "",
            "Laplace": "",
            "UniformInterpolation": "",
            "MLE": "",
            "StupidBackoff": "",
            "MaximumEntropy": "",
            "Smoothing": "keep estimate",
            "Interpolated": "",
            "BackedOff": "",
            "Spread": "",
            "Ngrams": "context_total context_followers context_sum",
            "OrderSummary": "counts_of_counts",
        }.items()
    },
    "Evaluation": {
        "ngramkit.Evaluation": "oov_rate per_token per_sentence perplexity_interval to_dict",
        "ngramkit.Evaluator": "by_order matrix mixture",
        "ngramkit.ProbabilityMatrix": (
            "average_log_likelihood perplexity fit_weights weight_history to_frame"
        ),
    },
    "Plots and the report": {
        **{
            f"ngramkit.plots.{name}": ""
            for name in (
                *("likelihood_vs_unknown", "likelihood_by_order", "perplexity_by_order"),
                *("em_weights", "em_convergence", "distinct_ngrams", "good_turing_fit"),
                *("surprisal", "perplexity_histogram"),
            )
        },
        **{
            f"ngramkit.study.{name}": ""
            for name in (
                *("likelihoods", "correlation", "compare_methods", "em_progress"),
                *(
                    "distinct_ngrams",
                    "good_turing_fit",
                    "context_gains",
                    "samples",
                    "compare_models",
                ),
            )
        },
        "ngramkit.report.write_report": "",
    },
    "Tokenizers": {"ngramkit.Prose": "split", "ngramkit.Subwords": ""},
    "Tuning": {
        "ngramkit.tune": "",
        "ngramkit.tuning.Corpus": "",
        "ngramkit.tuning.components": "",
        "ngramkit.tuning.GatedMixture": "word_classes",
        "ngramkit.tuning.ViewModel": "",
        "ngramkit.tuning.CacheModel": "",
        "ngramkit.tuning.WordClasses": "at groups",
        "ngramkit.tuning.count_skipgrams": "",
    },
    "Networks": {
        "ngramkit.neural.LogBilinear": "word_vectors",
        "ngramkit.neural.Recurrent": "",
        "ngramkit.neural.Pretrained": "",
        "ngramkit.neural.tokenizer_of": "",
        "ngramkit.neural.logits_processor": "",
    },
    "Jobs": {
        "ngramkit.filter_documents": "",
        "ngramkit.jobs.filtering.summary.Filtered": "quantiles",
        "ngramkit.perplexities": "",
        "ngramkit.entropy_differences": "",
        "ngramkit.NgramClassifier": "fit from_models predict predict_proba predict_log_proba score",
        "ngramkit.QueryLikelihood": "search",
        "ngramkit.PositionalLikelihood": "",
        "ngramkit.Similarity": "search",
        "ngramkit.overlap": "",
        "ngramkit.jobs.shared_passages.comparison.Overlap": "",
    },
    "Corpus linguistics": {
        "ngramkit.Tagger": "fit tag tag_sents tags accuracy save load",
        "ngramkit.count_syntactic": "",
        "ngramkit.syntactic_ngrams": "",
        "ngramkit.collocations": "",
        "ngramkit.keywords": "",
        "ngramkit.word_vectors": "",
        "ngramkit.WordVectors": "most_similar similarity save load",
    },
    "The kenlm module": {
        "ngramkit.kenlm.install": "",
        "ngramkit.kenlm.Model": (
            "score perplexity full_scores BeginSentenceWrite NullContextWrite BaseScore "
            "BaseFullScore"
        ),
        "ngramkit.kenlm.State": "",
        "ngramkit.kenlm.Config": "",
    },
    "Errors": {"ngramkit.NgramError": "", "ngramkit.NgramWarning": ""},
}


def entries(names):
    """Each name, and then each of its members, with the object that it stands for."""
    for name, members in names.items():
        value = pkgutil.resolve_name(name)
        yield name, value
        for member in members.split():
            yield f"{name}.{member}", getattr(value, member)


def is_callable(value):
    return inspect.isclass(value) or inspect.isroutine(value) and callable(value)


def signature(value):
    """Without `self` and the types, which the descriptions give in words."""
    if inspect.isclass(value) and issubclass(value, BaseException):
        return inspect.Signature()
    parameters = inspect.signature(value).parameters.values()
    public = [p for p in parameters if p.name != "self" and not p.name.startswith("_")]
    return inspect.Signature([p.replace(annotation=p.empty) for p in public])


def sections(value):
    return griffe.Docstring(inspect.getdoc(value) or "").parse(
        "google", warnings=False, returns_multiple_items=False, returns_named_value=False
    )


def markdown(section):
    def one_line(text):
        return " ".join(text.split())

    match section.kind.value:
        case "text":
            return section.value
        case "parameters" | "attributes":
            return "\n".join(
                f"- `{item.name}`: {one_line(item.description)}" for item in section.value
            )
        case "returns":
            return f"Returns: {one_line(' '.join(item.description for item in section.value))}"
        case "examples":
            blocks = (
                text if kind.value == "text" else f"```pycon\n{text}\n```"
                for kind, text in section.value
            )
            return "\n\n".join(blocks)
    raise ValueError(f"the reference cannot show a section of the kind {section.kind.value}")


def page():
    links = (f"[{title}](#{title.lower().replace(' ', '-')})" for title in SECTIONS)
    parts = [
        "# API reference",
        "What `help()` says of each public name. `python docs/make_reference.py` writes this page.",
        " · ".join(links),
    ]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        for name, value in entries(names):
            owner, own = name.split(".")[-2:]
            shown = name if name in names and name.count(".") < 3 else f"{owner}.{own}"
            if (
                name in names and name.count(".") >= 3
            ):  # Users get one of these, and never make one.
                parts.append(f"### `{own}`")
            else:
                parts.append(f"{'###' if name in names else '####'} `{shown}`")
                if is_callable(value):
                    parts.append(f"```text\n{own}{signature(value)}\n```")
            parts += map(markdown, sections(value))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
