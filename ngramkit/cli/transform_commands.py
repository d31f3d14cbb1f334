"""Commands that make a model from finished ones."""

import sys
from pathlib import Path
from typing import Any

import click

import ngramkit as nk
from ngramkit.cli import options, terminal, texts
from ngramkit.cli.command import FILE, FILES, TEXT, command, each_file
from ngramkit.system.compression import is_compressed
from ngramkit.system.format_names import model_format
from ngramkit.system.paths import size_of
lazy from ngramkit.models.language_model import LanguageModel
lazy from ngramkit.text.pipeline import Buffered


@command()
@options.model
@click.argument("output")
def convert(model: LanguageModel, output: str) -> None:
    """Write a model in the format that OUTPUT's name says.

    \b
    Examples:
      ngramkit convert model.arpa.gz model.ngk
      ngramkit convert model.ngk model.arpa
      ngramkit convert kenlm-trie.bin model.arpa
    """
    model.save(output)


@command()
@options.model
@options.output
@options.bits
@click.option("--dev", type=TEXT, help="Also print the perplexity of this text, before and after.")
@options.memory
@options.temp_dir
@texts.options
def pack(
    model: LanguageModel,
    output: str,
    bits: str | None,
    dev: str | None,
    encoding: str,
    **room: Any,
) -> None:
    """Make a model smaller and faster to score with. With no --bits, nothing is lost.

    \b
    Examples:
      ngramkit pack model.ngk --output packed.ngk
      ngramkit pack model.arpa.gz --bits 8 --dev dev.txt --output small.ngk
    """
    widths = options.take_bits(bits, output)
    text = Buffered.of(texts.source(dev), encoding) if dev else None  # It is read twice.
    packed = nk.pack(model, bits=widths, **room)
    packed.save(output)
    size, ngrams = size_of(output), sum(packed.sizes)
    lines = [f"{size:,} bytes for {ngrams:,} n-grams, or {size / ngrams:.2f} each"]
    if text is not None:
        before, after = model.perplexity(text), packed.perplexity(text)
        lines.append(f"dev perplexity {before:.3f} before, {after:.3f} after")
    terminal.show(lines)


@command()
@options.model
@options.output
@click.option(
    "--threshold",
    type=float,
    help="Drop n-grams whose loss raises perplexity by less than this, such as 1e-8.",
)
@click.option("--size", type=options.COUNT, help="Keep this many n-grams, such as 5M.")
@click.option("--bytes", type=options.COUNT, metavar="SIZE", help="The largest file, such as 50M.")
@click.option("--vocabulary", type=FILE, help="Keep only these words: a word list or a lexicon.")
def prune(model: LanguageModel, output: str, encoding: str, **pruning: Any) -> None:
    """Shrink a back-off model, dropping the n-grams that matter least.

    \b
    Examples:
      ngramkit prune big.arpa --size 1000000 --output small.arpa
      ngramkit prune big.ngk --vocabulary lexicon.txt --threshold 1e-8 --output small.ngk
    """
    suffix = model_format(output).value[0] + (Path(output).suffix if is_compressed(output) else "")
    pruned = nk.prune(model, encoding=encoding, suffix=suffix, **pruning)
    pruned.save(output)
    facts = pruned.info()
    terminal.say(f"kept {sum(facts['ngrams']):,} of {facts['pruned_from']:,} n-grams")


@command()
@click.argument(
    "models", metavar="MODEL...", nargs=-1, required=True, type=FILES, callback=each_file
)
@options.output
@click.option("--dev", type=TEXT, help="The text to fit the weights on, and to measure on.")
@click.option("--weights", metavar="W...", help="One for each model, instead of fitting them.")
@options.loading()
@texts.options
def mix(
    models: tuple[str, ...],
    output: str,
    dev: str | None,
    weights: str | None,
    encoding: str,
    **loading: Any,
) -> None:
    """Merge models into one back-off model.

    \b
    Examples:
      ngramkit mix news.arpa.gz talks.ngk --dev dev.txt --output mixed.arpa
      ngramkit mix news.ngk talks.ngk --weights 0.7 0.3 --output mixed.ngk
    """
    model_format(output)
    given = options.number_list(weights) if weights else None
    loaded = options.take_models(models, loading)
    mixed = nk.mix(loaded, dev=texts.source(dev) if dev else None, weights=given, encoding=encoding)
    mixed.save(output)
    facts = mixed.info()
    lines = [
        f"weight {weight:.4f}  {name}"
        for name, weight in zip(models, facts["weights"], strict=True)
    ]
    if dev:
        written, exact = facts["dev_perplexity"], facts["exact_dev_perplexity"]
        lines.append(f"dev perplexity {written:.3f} as written, {exact:.3f} as an exact mixture")
    if output == "-" or sys.stdout is None:
        terminal.say("; ".join(lines))
    else:
        terminal.show(lines)
