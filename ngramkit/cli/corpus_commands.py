"""Commands that say which words of a text go together."""

from typing import Any

import click

import ngramkit as nk
from ngramkit.cli import options, tables, terminal, texts
from ngramkit.cli.command import FILE, TEXT, command, together
from ngramkit.errors import require
lazy from ngramkit.models.word_vectors import require_vector_name

_listing = together(
    click.option("--top", default=50, type=options.COUNT, help="How many to list; 0 is all."),
    click.option("--at-least", default=1, metavar="N", help="List only those seen this often."),
    tables.output,
    options.tokenizing,
    options.encoding,
    texts.options,
)


@command()
@texts.argument
@click.option("--order", default=2, type=click.IntRange(2, 3), help="Bigrams or trigrams.")
@click.option(
    "--measure",
    default="log-likelihood",
    type=click.Choice(["log-likelihood", "pmi", "t-score", "z-score"], case_sensitive=False),
)
@_listing
def collocations(
    names: tuple[str, ...],
    order: int,
    measure: str,
    top: int,
    at_least: int,
    table: str,
    **reading: Any,
) -> None:
    """List the words that attract each other, as CSV.

    \b
    Examples:
      ngramkit collocations novel.txt --tokenizer prose
      ngramkit collocations novel.txt --tokenizer prose --measure pmi --at-least 5
    """
    tokenizer = options.take_tokenizer(reading) or "whitespace"
    counter = nk.NgramCounter(list(map(texts.source, names)), order, tokenizer=tokenizer)
    found = nk.collocations(counter, order, measure=measure, min_count=at_least, top=top or None)
    tables.write_csv(table, [found])


@command()
@texts.argument
@click.option(
    "--reference", required=True, multiple=True, type=TEXT, help="To compare with. May be repeated."
)
@click.option("--reference-field", metavar="NAME", help="Its --field, if that is another.")
@click.option("--order", default=1, help="The length of the n-grams.")
@_listing
def keywords(
    names: tuple[str, ...],
    reference: tuple[str, ...],
    reference_field: str | None,
    order: int,
    top: int,
    at_least: int,
    table: str,
    **reading: Any,
) -> None:
    """List the n-grams that are typical of a text, as CSV.

    \b
    Example:
      ngramkit keywords moby-dick.txt --reference austen.txt --tokenizer prose
    """
    tokenizer = options.take_tokenizer(reading) or "whitespace"
    counter = nk.NgramCounter(list(map(texts.source, names)), order, tokenizer=tokenizer)
    references = [texts.source(name, field=reference_field) for name in reference]
    other = nk.NgramCounter(references, order, tokenizer=counter.tokenizer)
    found = nk.keywords(counter, other, order, min_count=at_least, top=top or None)
    tables.write_csv(table, [found])


@command()
@click.argument("names", metavar="[TEXT]...", nargs=-1, type=TEXT)
@click.option("--output", metavar="FILE", help="Write them in word2vec's text format.")
@click.option("--load", type=FILE, help="Read vectors in that format, and name no TEXT.")
@click.option(
    "--near", multiple=True, type=options.typed, metavar="WORD", help="Print the nearest words."
)
@click.option(
    "--minus", multiple=True, type=options.typed, metavar="WORD", help="Subtract it from --near."
)
@click.option("--top", default=10, type=click.IntRange(1), help="How many words to print.")
@click.option("--dimensions", default=200, help="The length of each vector.")
@click.option("--window", default=5, help="How many words on either side are neighbours.")
@click.option("--min-count", default=5, type=options.COUNT, help="Rarer words get no vector.")
@click.option("--max-vocabulary", default=30_000, type=options.COUNT, help="The most words.")
@options.tokenizing
@options.encoding
@texts.options
def vectors(
    names: tuple[str, ...],
    output: str | None,
    load: str | None,
    near: tuple[str, ...],
    minus: tuple[str, ...],
    top: int,
    **training: Any,
) -> None:
    """Make word vectors from counts, and find nearest words and analogies.

    \b
    Examples:
      ngramkit vectors corpus.txt --tokenizer prose --output words.vec
      ngramkit vectors --load words.vec --near king --near woman --minus man
    """
    require(bool(names) != bool(load), "name a TEXT to make vectors of, or a file to --load")
    require(output or near or minus, "give an --output for the vectors, or a word to be --near")
    require(output != "-" or not (near or minus), "give --output - or --near, not both")
    require_vector_name(output or "-")
    tokenizer = options.take_tokenizer(training) or "whitespace"
    if load:
        making = "dimensions", "window", "min_count", "max_vocabulary", *options.TOKENIZING
        options.refuse_given(making, "--load")
        source = texts.source(load)
        found = nk.WordVectors.load(source.text, encoding=source.codec, errors=source.errors)
    else:
        found = nk.word_vectors(list(map(texts.source, names)), tokenizer=tokenizer, **training)
    if output:
        found.save(output)
    if near or minus:
        nearest = found.most_similar(near, minus, top)
        terminal.show(f"{word}\t{cosine:.4f}" for word, cosine in nearest)
