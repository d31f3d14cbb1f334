"""Commands that count a text."""

from typing import Any

import click

import ngramkit as nk
from ngramkit.cli import options, terminal, texts
from ngramkit.cli.command import FILES, TEXT, command, each_file, file_named, together
from ngramkit.errors import require, warn
from ngramkit.system.format_names import Format, checked_format, model_format
lazy from ngramkit import neural as networks
lazy from ngramkit.counts.counter import NgramCounter
lazy from ngramkit.formats.arpa.writer import require_arpa_can_hold
lazy from ngramkit.models.ngram_model import NgramModel
lazy from ngramkit.smoothing.method_names import choose_smoothing
lazy from ngramkit.text.pipeline import tokenized_blocks
lazy from ngramkit.text.tokenizers.tokenizer import Whitespace
lazy from ngramkit.tuning import recipe

sources = together(
    click.argument("names", metavar="TEXT...", nargs=-1, type=TEXT),
    click.option(
        "--counts",
        type=FILES,
        callback=each_file,
        multiple=True,
        help="A count file or saved counter, to add to the texts or use instead. May be repeated.",
    ),
    click.option("--encoding-counts", default="utf-8", help="Of the count files."),
    options.memory,
    options.cluster,
)


@command()
@options.output
@click.option("--smoothing", default="kneser-ney", metavar="NAME", help="See the list above.")
@click.option("--param", metavar="NAME=VALUE", multiple=True, help="A parameter of the method.")
@click.option("--dev", type=TEXT, help="Fit the smoothing's parameters on this text.")
@click.option("--prune", metavar="N...", help="For each order, drop n-grams seen at most N times.")
@click.option(
    "--no-unk", is_flag=True, help="Make a closed model, which sums to one without <unk>."
)
@click.option("--pack", is_flag=True, help="Save it packed, which is smaller and scores faster.")
@options.bits
@click.option(
    "--neural",
    type=click.Choice(["log-bilinear", "recurrent"], case_sensitive=False),
    help="Train a network instead. It needs the neural extra.",
)
@click.option("--device", help="With --neural: where it runs, such as cuda.  [default: cpu]")
@sources
@options.counting
def train(
    output: str,
    smoothing: str,
    param: tuple[str, ...],
    dev: str | None,
    prune: str | None,
    pack: bool,
    bits: str | None,
    neural: str | None,
    device: str | None,
    **counting: Any,
) -> None:
    """Fit a model on texts.

    \b
    Smoothing methods, with their parameters:
      kneser-ney       modified=true, discounts=D1,D2,D3 (else estimated)
      katz             cutoff=5
      witten-bell      (none)
      absolute         discount=D (else estimated)
      jelinek-mercer   weights=0.5, or one for each order; uniform=true
      good-turing      (none)
      laplace          k=1
      uniform-interpolation   weight=0.1
      maximum-entropy  variances=7,4,2.5,1.5,0.9 (slow)
      stupid-backoff   factor=0.4 (scores, not probabilities)
      mle              (no smoothing)

    \b
    Networks take dimensions, dropout, epochs, learning_rate and seed, and stop early by --dev:
      log-bilinear     --order is one more than the words that it looks back at
      recurrent        layers=1

    \b
    Examples:
      ngramkit train corpus.txt.gz --output model.ngk
      ngramkit train novel.txt --tokenizer prose --order 3 --output novel.ngk
      ngramkit train corpus.txt --smoothing laplace --param k=0.01 --output add-k.ngk
      ngramkit train corpus.txt --prune 0 0 1 --output model.arpa.gz
    """
    chosen_format = model_format(output)
    require(all("=" in pair for pair in param), "write --param as NAME=VALUE, such as k=0.5")
    pairs = (pair.split("=", 1) for pair in param)
    parameters = {name: options.numbers(value) for name, value in pairs}
    if neural:
        _train_network(neural, parameters, dev, device or "cpu", output, counting)
        return
    require(not device, "--device needs --neural")
    method = choose_smoothing(smoothing, **parameters)
    thresholds = options.number_list(prune) if prune else []
    widths = options.take_bits(bits, output) if pack or bits else None
    if chosen_format is not Format.NGK and counting["order"] != 1 and not counting["counts"]:
        require_arpa_can_hold(method.rule().is_arpas, smoothing)
    held_out, encoding = texts.source(dev) if dev else None, counting["encoding"]
    model = NgramModel(_count(counting), method, dev=held_out, prune=thresholds, encoding=encoding)
    (nk.pack(model, bits=widths) if pack or bits else model).save(output)


@command()
@texts.argument
@click.option("--dev", required=True, type=TEXT, help="The text to fit the weights on.")
@options.output
@click.option("--cache", is_flag=True, help="Also favour the words of the preceding sentences.")
@options.with_models("Mix this model in too")
@options.reading
def tune(
    names: tuple[str, ...], dev: str, output: str, with_models: tuple[str, ...], **tuning: Any
) -> None:
    """Fit the best model that counts can give: Kneser-Ney, skips and word classes, mixed.

    \b
    Examples:
      ngramkit tune train.txt --dev dev.txt --output tuned.ngk
      ngramkit tune train.txt --dev dev.txt --cache --output cached.ngk
    """
    if dev in names:
        warn("the dev text is also a training text, so the weights will trust the counts too much")
    require(model_format(output) is Format.NGK, "ARPA cannot hold a tuned model; save it as .ngk")
    if tokenizer := options.take_tokenizer(tuning):
        tuning["tokenizer"] = tokenizer
    options.take_unk(tuning)
    text, held_out = map(texts.source, names), texts.source(dev)
    recipe.tune(
        list(text),
        dev=held_out,
        with_models=options.named_models(with_models, tokenizer=tokenizer),
        **tuning,
    ).save(output)


@command()
@click.option(
    "--output", default="-", help="A count file, or an .ngk file to keep the settings too."
)
@click.option(
    "--top", type=click.IntRange(1), help="Print only this many of each order's commonest."
)
@click.option("--at-least", default=1, metavar="N", help="Print only those seen this often.")
@click.option("--no-markers", is_flag=True, help="Print none with <s>, </s> or <unk> in it.")
@click.option("--syntactic", is_flag=True, help="Count paths down CoNLL-U's trees, by --field.")
@sources
@options.counting
def count(
    output: str, top: int | None, at_least: int, no_markers: bool, syntactic: bool, **counting: Any
) -> None:
    """List n-grams and their counts, with a tab between, or merge such lists.

    \b
    Examples:
      ngramkit count novel.txt --tokenizer prose --order 3 --top 10
      ngramkit count today.txt --counts earlier.ngk --output all.ngk
      ngramkit count treebank.conllu --syntactic --field deprel --order 3 --top 10
    """
    is_list = top or at_least > 1 or no_markers  # A frequency list, from which nothing is trained.
    require(
        not is_list or output == "-",
        "--top, --at-least and --no-markers only print; leave out --output",
    )
    checked_format(output)  # Refuses a name that could not be read back.
    counter = _count_paths(counting) if syntactic else _count(counting)
    if not is_list:
        counter.save(output)
        return
    unk = counter.vocabulary.unk or "<unk>"
    for counts in counter:
        terminal.show(
            f"{' '.join(unk if word == '<unk>' else word for word in ngram)}\t{number}"
            for ngram, number in counts.most_common(top, markers=not no_markers, min_count=at_least)
        )


@command()
@texts.argument
@options.tokenizing
@options.encoding
@texts.options
def tokenize(names: tuple[str, ...], encoding: str, **tokenizing: Any) -> None:
    """Print texts with one sentence per line, with spaces between tokens, as other tools want them.

    \b
    Example:
      ngramkit tokenize novel.txt --tokenizer prose > novel.tokens
    """
    tokenizer = options.take_tokenizer(tokenizing) or Whitespace()
    for block in tokenized_blocks(map(texts.source, names), tokenizer, encoding):
        spaced = block.data.replace(b"\0", b" ")  # A tokenizer may put NULs between its tokens.
        lines = spaced.split(bytes([block.line_end]))
        terminal.show(b" ".join(words).decode() for words in map(bytes.split, lines) if words)


def _count(counting: dict[str, Any]) -> NgramCounter:
    """The counter that the `sources` and `counting` options describe."""
    text = list(map(texts.source, counting.pop("names")))
    counts = list(map(file_named, counting.pop("counts")))
    if not text and not counts:
        raise click.UsageError("name a TEXT, or - for standard input", click.get_current_context())
    tokenizer, order = options.take_tokenizer(counting), counting.pop("order")
    encoding_of_counts = counting.pop("encoding_counts")
    options.take_unk(counting)
    if not counts:
        options.connect(counting)
        order = 5 if order is None else order
        return NgramCounter(text, order, tokenizer=tokenizer or "whitespace", **counting)
    large = [counting.pop(name) for name in ("memory", "temp_dir", "scheduler")]
    require(not any(large), "--counts works in memory, with no --memory, --temp-dir or --scheduler")
    counter = NgramCounter.load(
        *counts, order=order, tokenizer=tokenizer, encoding=encoding_of_counts
    )
    if text:
        counter = counter.with_text(text, encoding=counting["encoding"])
    return counter.restricted(**counting)


def _count_paths(counting: dict[str, Any]) -> NgramCounter:
    """`_count` for syntactic n-grams, whose words are a column's values as they stand."""
    if not counting["names"]:
        raise click.UsageError("name a CoNLL-U file", click.get_current_context())
    limits = "min_count", "max_vocabulary", "vocabulary", "unk", "encoding"
    lowercase = counting["normalize"] == ("lowercase",)
    used = {"names", "order", "encoding_counts", *limits} | ({"normalize"} if lowercase else set())
    options.refuse_given([name for name in counting if name not in used], "--syntactic")
    options.take_unk(counting)
    text, order = list(map(texts.source, counting["names"])), counting["order"]
    counter = nk.count_syntactic(text, 3 if order is None else order, lowercase=lowercase)
    return counter.restricted(**{name: counting[name] for name in limits})


def _train_network(
    kind: str,
    parameters: dict[str, Any],
    dev: str | None,
    device: str,
    output: str,
    reading: dict[str, Any],
) -> None:
    context = click.get_current_context()
    for_counts = ["smoothing", "prune", "pack", "bits", "counts", "encoding_counts"]
    for_counts += ["memory", "temp_dir", "scheduler"]
    options.refuse_given(for_counts + ["order"] * (kind == "recurrent"), f"--neural {kind}")
    reading = {name: value for name, value in reading.items() if name not in for_counts}
    require(model_format(output) is Format.NGK, "ARPA cannot hold a network; save it as .ngk")
    if not reading["names"]:
        raise click.UsageError("name a TEXT, or - for standard input", context)
    known = ["dimensions", "dropout", "epochs", "learning_rate", "seed"]
    known += ["layers"] * (kind == "recurrent")
    for name, value in parameters.items():
        require(name in known, f"{kind} has no parameter {name!r}; it has {known}")
        require(not isinstance(value, list), f"{name} is a single number")
    if (order := reading.pop("order", None)) is not None:
        parameters["order"] = order
    text = list(map(texts.source, reading.pop("names")))
    tokenizer = options.take_tokenizer(reading, "whitespace")
    options.take_unk(reading)
    network = networks.Recurrent if kind == "recurrent" else networks.LogBilinear
    held_out = texts.source(dev) if dev else None
    network(text, dev=held_out, device=device, tokenizer=tokenizer, **reading, **parameters).save(
        output
    )
