"""Commands that show a model's working."""

import math
from typing import Any

import click

import ngramkit as nk
from ngramkit.cli import options, tables, terminal, texts
from ngramkit.cli.command import FILES, TEXT, command, each_file, file_named
lazy from ngramkit.evaluation.surprisal import surprisal_tables
lazy from ngramkit.models.language_model import LanguageModel


@command()
@options.model
@click.argument("word", type=options.typed)
@click.argument("context", default="", type=options.typed)
@click.option("--text", multiple=True, type=TEXT, help="The training text. May be repeated.")
@click.option(
    "--counts", multiple=True, type=FILES, callback=each_file, help="Its counts. May be repeated."
)
@click.option("--smoothing", metavar="NAME", help="For ARPA, the method that it was fitted with.")
@options.as_json
@texts.options
def explain(
    model: LanguageModel,
    word: str,
    context: str,
    text: tuple[str, ...],
    counts: tuple[str, ...],
    smoothing: str | None,
    as_json: bool,
    encoding: str,
) -> None:
    """Show how a word gets its probability after a context.

    With --text or --counts, each order's count, discount and weight. Without, the back-off path.
    A context is in mid-sentence unless it begins with <s>.

    \b
    Example:
      ngramkit explain model.ngk happy "she was very" --text train.txt
    """
    counter = None
    if counts:
        counter = nk.NgramCounter.load(*map(file_named, counts), order=model.order)
    if text:
        sources = list(map(texts.source, text))
        counter = (
            counter.with_text(sources)
            if counter
            else nk.NgramCounter(sources, model.order, tokenizer=model.tokenizer)
        )
    table = model.explain(word, context, counter=counter, smoothing=smoothing)
    if as_json:
        terminal.show(table.to_json(orient="records", lines=True, double_precision=15).splitlines())
        return
    headings = [name.replace("_", " ") for name in table.columns]
    terminal.show_table(
        [headings, *(list(map(_cell, row)) for row in table.itertuples(index=False))]
    )


@command()
@options.model
@click.argument("text", default="-", type=TEXT)
@tables.output
@texts.options
def surprisal(model: LanguageModel, text: str, table: str, encoding: str) -> None:
    """Write each word's surprisal in bits, as CSV.

    A word is what was typed between spaces. Its row is its line's or record's number from 0, and
    start and end are its offsets there.

    \b
    Example:
      ngramkit surprisal model.ngk stimuli.csv --field sentence --output bits.csv
    """
    tables.write_csv(table, surprisal_tables(model, texts.source(text)))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else str(value)
