"""Commands that do a job with models."""

import math
from collections.abc import Iterator
from typing import Any

import click

import ngramkit as nk
from ngramkit.cli import options, terminal, texts
from ngramkit.cli.command import FILE, FILES, TEXT, command, each_file, file_named
from ngramkit.errors import require
from ngramkit.system.format_names import checked_format, stem_of
lazy from ngramkit.text.pipeline import documents_of


@command("filter")
@click.argument("names", metavar="MODEL [INPUT]...", nargs=-1, type=TEXT)
@click.option("--output", help="It has the input's format.  [default: standard output]")
@click.option(
    "--output-dir", metavar="DIR", help="Write one output per input, and skip those already whole."
)
@click.option("--scored", is_flag=True, help="Use the inputs' stored scores, and name no MODEL.")
@click.option("--against", type=FILE, metavar="MODEL", help="A model of general text.")
@click.option("--min-perplexity", default=0.0, help="Drop documents below this.")
@click.option("--max-perplexity", default=math.inf, help="Drop documents above this.")
@click.option("--max-difference", default=math.inf, help="With --against: drop those above this.")
@click.option("--max-oov", type=float, metavar="FRACTION", help="The most unknown words to allow.")
@click.option("--best", type=float, metavar="FRACTION", help="Keep only the best, such as 0.1.")
@click.option("--buckets", type=int, metavar="N", help="Label N equal groups, from best to worst.")
@click.option(
    "--rank-by",
    type=click.Choice(["perplexity", "difference"]),
    help="For --best and --buckets.  [default: the difference, if there is one]",
)
@click.option("--skip-bad", is_flag=True, help="Report bad records and go on without them.")
@click.option("--prefix", default="", help="Put this before the names of the added fields.")
@options.cluster
@options.loading()
@texts.options
def filter_documents(
    names: tuple[str, ...], output: str | None, scored: bool, against: str | None, **choices: Any
) -> None:
    """Add each document's perplexity, and keep the good ones.

    Each line or record is a document. With --against, --best and --buckets rank by the difference
    in cross-entropy.

    \b
    Examples:
      ngramkit filter wiki.ngk crawl.jsonl.gz --max-perplexity 500 --output clean.jsonl.gz
      ngramkit filter medical.ngk pool.parquet --against general.ngk --best 0.1 --output top.parquet
      ngramkit filter wiki.ngk "crawl/*.jsonl.gz" --buckets 3 --output-dir scored
      ngramkit filter --scored scored --max-perplexity 300 --output clean.jsonl.gz
    """
    if not (names or scored):
        raise click.UsageError("name a MODEL, or give --scored", click.get_current_context())
    require(not (scored and against), "--scored takes no model, so leave out --against")
    if output is None and choices["output_dir"] is None:
        output = "-"
    checked_format(output or "-")  # Refuses a name that could not be read back.
    model_names = [] if scored else [names[0], *filter(None, [against])]
    model, general, *_ = *options.take_models(model_names, choices), None, None
    options.connect(choices)
    inputs = [texts.source(name) for name in names[0 if scored else 1 :] or ["-"]]
    done = nk.filter_documents(model, inputs, output, against=general, **choices)
    bad = f", and left out {done.bad:,} bad records" if done.bad else ""
    terminal.say(f"kept {done.kept:,} of {done.documents:,} documents{bad}")
    for name, quantiles in done.quantiles.items():
        listed = ", ".join(f"{share:.0%} {value:g}" for share, value in quantiles.items())
        terminal.say(f"quantiles of {name.replace('_', ' ')}: {listed}")


@command()
@click.argument("text", default="-", type=TEXT)
@click.option(
    "--model",
    "models",
    multiple=True,
    required=True,
    type=FILES,
    callback=each_file,
    help="One for each class, which is named after the file.",
)
@options.loading()
@texts.options
def classify(text: str, models: tuple[str, ...], **loading: Any) -> None:
    """Print each line's likeliest class, a tab, and its probability.

    A line with no known letter, or mostly in a script that no model knows, gets - and 0.

    \b
    Example:
      ngramkit classify --model de.ngk --model nl.ngk lines.txt
    """
    labels, source = list(map(stem_of, models)), texts.source(text)
    require(len(set(labels)) == len(labels), "two models have the same name; rename one")
    loaded = dict(zip(labels, options.take_models(models, loading), strict=True))
    classifier = nk.NgramClassifier.from_models(loaded)
    for batch in documents_of(source, "a text", eager=True):
        log_posteriors, has_class = classifier.posteriors(batch.texts)
        best, highest = log_posteriors.argmax(axis=1).tolist(), log_posteriors.max(axis=1).tolist()
        lines = [
            f"{labels[number]}\t{math.exp(log):.6f}" if found else "-\t0.000000"
            for number, log, found in zip(best, highest, has_class.tolist(), strict=True)
        ]
        terminal.show(texts.with_ids(lines, batch.ids, batch.source) if source.ids else lines)


@command()
@click.argument("documents", type=TEXT)
@click.argument("queries", metavar="[QUERY]...", nargs=-1, type=options.typed)
@click.option("--top", default=10, type=click.IntRange(1), help="How many for each query.")
@click.option("--similar", is_flag=True, help="Match by the cosine of character n-gram counts.")
@click.option("--order", type=int, help="With --similar: the n-grams' length.  [default: 3]")
@click.option("--positional", is_flag=True, help="Reward query words that stand close together.")
@click.option("--sigma", type=float, help="With --positional: how near, in words.  [default: 25]")
@click.option("--smoothing", metavar="NAME", help="dirichlet (the default) or jelinek-mercer.")
@click.option("--mu", type=float, help="For dirichlet.  [default: the mean document length]")
@click.option("--weight", type=float, help="The collection's, for jelinek-mercer.  [default: 0.5]")
@options.tokenizing
@options.encoding
@texts.options
def rank(
    documents: str,
    queries: tuple[str, ...],
    top: int,
    similar: bool,
    positional: bool,
    encoding: str,
    **choices: Any,
) -> None:
    """Search the lines or the records of a text.

    Prints the query's number, the score, the document's number or id, and its text, with tabs
    between. With no QUERY, each line of standard input is one. The default tokenizer is prose.

    \b
    Examples:
      ngramkit rank titles.txt "white whale" --top 5
      ngramkit rank names.txt --similar < misspelt.txt
    """
    names_tokenizer = any(choices[name] for name in ("tokenizer", "normalize", "language"))
    tokenizer = options.take_tokenizer(choices, "prose")
    given = {name: value for name, value in choices.items() if value is not None}
    require(positional or "sigma" not in given, "--sigma needs --positional")
    for name in [*given, *["tokenizer"] * names_tokenizer, *["positional"] * positional]:
        if name == "order":
            require(similar, "--order needs --similar")
        else:
            require(not similar, f"--{name} is not for --similar")
    require(queries or documents != "-", "give a QUERY, as standard input holds the documents")

    source = texts.source(documents)
    collection: list[Any] = []
    ids: list[str] = []
    for batch in documents_of(source, "a text"):
        collection += batch.texts
        ids += texts.printed_ids(batch.ids, batch.source) if source.ids else []
    likelihood = nk.PositionalLikelihood if positional else nk.QueryLikelihood
    index = (
        nk.Similarity(collection, **given)
        if similar
        else likelihood(collection, tokenizer=tokenizer or "prose", **given)
    )

    def typed_queries() -> Iterator[Any]:
        lines = nk.Source(file_named("-"), encoding=encoding, errors=source.errors, format="lines")
        for batch in documents_of(lines, "a text", eager=True):
            yield from batch.texts

    def result(document: int) -> str:
        text = collection[document]
        one_line = " ".join(text.split("\n") if isinstance(text, str) else text)
        return f"{ids[document] if ids else document + 1}\t{one_line}"

    for number, query in enumerate(queries or typed_queries(), 1):
        hits = index.search(query, top)
        if not hits:
            terminal.say(f"no document has any part of query {number}")
        terminal.show(f"{number}\t{score:.6f}\t{result(document)}" for document, score in hits)
