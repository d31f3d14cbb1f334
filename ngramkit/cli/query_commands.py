"""Commands that ask a saved model something."""

import json
import math
from typing import Any

import click

from ngramkit.cli import options, terminal, texts
from ngramkit.cli.command import TEXT, command, together
lazy from ngramkit.cli.line_scores import line_scores
lazy from ngramkit.models.language_model import LanguageModel
lazy from ngramkit.models.sampling import Sampling

_EVALUATION_HEADINGS = [
    "text",
    "sentences",
    "tokens",
    "OOV",
    "perplexity",
    "without OOV",
    "avg log2 p",
    "bits/char",
]

_markers = together(
    click.option("--no-bos", is_flag=True, help="Score each sentence with no <s> before it."),
    click.option("--no-eos", is_flag=True, help="Do not score a </s> after each sentence."),
)


@command("eval")
@options.model
@texts.argument
@options.as_json
@_markers
@texts.options
def evaluate(
    model: LanguageModel,
    names: tuple[str, ...],
    as_json: bool,
    no_bos: bool,
    no_eos: bool,
    encoding: str,
) -> None:
    """Measure a model's perplexity on each text.

    \b
    Example:
      ngramkit eval model.ngk dev1.txt dev2.txt
    """
    rows = [_EVALUATION_HEADINGS]
    for text in names:
        result = model.evaluate(texts.source(text), bos=not no_bos, eos=not no_eos, detail=False)
        if as_json:
            figures = {**result.to_dict(), "text": text}
            infinite = [
                name
                for name, value in figures.items()
                if isinstance(value, float) and not math.isfinite(value)
            ]
            nulls = dict.fromkeys(infinite)  # JSON has no infinity.
            terminal.show([json.dumps(figures | nulls)])
        sizes = f"{result.sentences:,}", f"{result.tokens:,}", f"{result.oov_rate:.2%}"
        fits = result.perplexity, result.perplexity_without_oov, result.average_log_likelihood
        bits = math.nan if result.bits_per_character is None else result.bits_per_character
        rows.append([text, *sizes, *(f"{figure:.3f}" for figure in (*fits, bits))])
    if not as_json:
        terminal.show_table(rows)


@command()
@options.model
@click.argument("text", default="-", type=TEXT)
@click.option("--per-word", is_flag=True, help="Add each token's word, log10 p and n-gram length.")
@_markers
@texts.options
def score(
    model: LanguageModel, text: str, per_word: bool, no_bos: bool, no_eos: bool, encoding: str
) -> None:
    """Print the log10 probability of each line or record of a text, or of standard input.

    \b
    Example:
      echo "she was very happy" | ngramkit score model.ngk --per-word
    """
    for lines in line_scores(
        model, texts.source(text), per_word=per_word, bos=not no_bos, eos=not no_eos
    ):
        terminal.show(lines)


@command()
@options.model
@click.option("--count", type=options.COUNT, default=1, help="How many sentences.")
@click.option(
    "--prompt",
    default="",
    type=options.typed,
    metavar="TEXT",
    help="The words that each sentence starts with.",
)
@click.option("--seed", type=int, help="The same seed gives the same sentences.")
@click.option("--temperature", default=1.0, help="Lower is more predictable; 0 is greedy.")
@click.option("--top-k", type=options.COUNT, help="Draw only from this many likeliest words.")
@click.option("--top-p", default=1.0, help="Draw only from the likeliest words with this mass.")
@click.option(
    "--max-words", type=options.COUNT, default=100, help="Stop after generating this many."
)
@click.option("--min-words", default=0, help="Pass over sentences that are shorter.")
@click.option(
    "--unlike", type=TEXT, metavar="TEXT", help="Pass over sentences that copy from this."
)
@texts.options
def generate(
    model: LanguageModel,
    count: int,
    prompt: str,
    seed: int | None,
    min_words: int,
    unlike: str | None,
    encoding: str,
    **sampling: Any,
) -> None:
    """Sample sentences, one per line.

    \b
    Example:
      ngramkit generate model.ngk --count 5 --prompt "she was" --seed 0
      ngramkit generate model.ngk --min-words 10 --unlike train.txt
    """
    text = texts.source(unlike) if unlike else None
    lines = model.generated(count, prompt, seed, Sampling(**sampling), min_words, text, encoding)
    terminal.show_as_they_come(lines, "Generating", count)


@command()
@options.model
@click.argument("context", type=options.typed)
@click.option("--top", default=10, help="How many words.")
def predict(model: LanguageModel, context: str, top: int) -> None:
    """Print the likeliest next words, with their probabilities.

    A context is in mid-sentence unless it begins with <s>.

    \b
    Example:
      ngramkit predict model.ngk "she was very" --top 5
    """
    terminal.show(f"{word}\t{p:.6g}" for word, p in model.predict(context, top))


@command()
@options.model
@options.as_json
def info(model: LanguageModel, as_json: bool) -> None:
    """Print a model's sizes and settings.

    \b
    Example:
      ngramkit info model.ngk
    """
    facts = model.info()
    if as_json:
        terminal.show([json.dumps(facts)])
        return
    estimated = facts.pop("estimated", None) or {}
    if estimated:  # They get a line per order.
        facts["parameters"] = {
            n: v for n, v in facts.get("parameters", {}).items() if n not in estimated
        }
    for name, by_order in estimated.items():
        facts |= {f"{name}, order {order}": value for order, value in enumerate(by_order, 1)}
    width = max(20, *(len(name) + 2 for name in facts))
    terminal.show(f"{name.replace('_', ' '):{width}}{_plain(fact)}" for name, fact in facts.items())


def _plain(fact: Any) -> str:
    """One of `info`'s values, without the punctuation of JSON."""
    if isinstance(fact, dict):
        words = (
            str(value) if key == "name" else f"{key}={json.dumps(value)}"
            for key, value in fact.items()
        )
        return " ".join(words) or "none"
    if isinstance(fact, list):
        return "  ".join(map(_plain, fact))
    return f"{fact:,}" if type(fact) is int else str(fact)
