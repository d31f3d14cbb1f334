"""Commands that count a text."""

from typing import Any

import click

from ngramkit.cli import options, terminal
from ngramkit.errors import require


@click.command()
@options.texts
@options.output
@click.option("--smoothing", default="kneser-ney", metavar="NAME", help="See the list above.")
@click.option("--param", metavar="NAME=VALUE", multiple=True, help="A parameter of the smoothing.")
@click.option("--dev", type=options.INPUT, help="Fit the smoothing's parameters on this text.")
@options.counting
def train(
    texts: tuple[str, ...],
    output: str,
    smoothing: str,
    param: tuple[str, ...],
    dev: str | None,
    **counting: Any,
) -> None:
    """Fit a model on texts.

    \b
    Smoothing methods, with their parameters:
      kneser-ney       modified=true, discounts=D1,D2,D3 (else estimated)
      katz             cutoff=5
      witten-bell      (none)
      absolute         discount=D (else estimated)
      jelinek-mercer   weights=0.5, or one for each order
      good-turing      (none)
      laplace          k=1
      uniform-interpolation   weight=0.1
      stupid-backoff   factor=0.4 (scores, not probabilities)
      mle              (no smoothing)

    \b
    Examples:
      ngramkit train corpus.txt.gz --output model.ngk
      ngramkit train novel.txt --tokenizer prose --order 3 --output novel.ngk
      ngramkit train corpus.txt --smoothing laplace --param k=0.01 --output add-k.ngk
    """
    from ngramkit.base import check_model_name
    from ngramkit.counter import NgramCounter
    from ngramkit.model import NgramModel
    from ngramkit.smoothing.choosing import choose_smoothing

    require(all("=" in pair for pair in param), "write --param as NAME=VALUE, such as k=0.5")
    pairs = (pair.split("=", 1) for pair in param)
    method = choose_smoothing(smoothing, **{name: options.numbers(value) for name, value in pairs})
    options.check_output(output, [*texts, dev, counting["vocabulary"]])
    check_model_name(output)
    tokenizer = options.take_tokenizer(counting)
    counter = NgramCounter(map(options.source, texts), tokenizer=tokenizer, **counting)
    held_out = options.source(dev) if dev else None
    NgramModel(counter, method, dev=held_out, encoding=counting["encoding"]).save(output)


@click.command()
@options.texts
@click.option(
    "--top", type=click.IntRange(1), help="Only this many of each order, commonest first."
)
@options.counting
def count(texts: tuple[str, ...], top: int | None, **counting: Any) -> None:
    """Print n-grams and their counts, with a tab between.

    \b
    Example:
      ngramkit count novel.txt --tokenizer prose --order 3 --top 10
    """
    from ngramkit.counter import NgramCounter

    tokenizer = options.take_tokenizer(counting)
    for counts in NgramCounter(map(options.source, texts), tokenizer=tokenizer, **counting):
        pairs = counts.most_common(top) if top else counts.items()
        terminal.show(f"{' '.join(ngram)}\t{number}" for ngram, number in pairs)
