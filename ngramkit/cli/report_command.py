"""The command that runs the whole study."""

from typing import Any

import click

from ngramkit.cli import options, terminal, texts
from ngramkit.cli.command import TEXT, as_a_shell_would, command
from ngramkit.errors import require
lazy from ngramkit.report import write_report
lazy from ngramkit.report.texts import label_of, labelled


@command()
@click.argument("names", metavar="[TRAIN [DEV]...]", nargs=-1, type=TEXT, callback=as_a_shell_would)
@click.option("--output", "folder", default="report", metavar="DIR", help="The folder to write in.")
@click.option("--title", default="An n-gram study", type=options.typed, metavar="TEXT")
@click.option(
    "--label",
    "labels",
    multiple=True,
    type=options.typed,
    metavar="NAME",
    help="What to call each text, in order. May be repeated.  [default: its file's name]",
)
@click.option("--seed", default=0, help="For the generated sentences and the worked example.")
@options.with_models("Compare this model with the counted ones")
@options.counting
def report(names: tuple[str, ...], folder: str, labels: tuple[str, ...], **choices: Any) -> None:
    """Fit, evaluate, generate and plot, as one page.

    Writes DIR/report.html, which is whole by itself. Given one text or folder, it holds out the
    last tenth. With none, it reads the bundled novels. With no --tokenizer, a text that looks like
    running prose is read with prose.

    \b
    Examples:
      ngramkit report --output study
      ngramkit report books --title "Our class's books" --output study
      ngramkit report emma.txt persuasion.txt moby.txt --label Emma --output study
    """
    require(len(labels) <= len(names), "there are more labels than texts")
    # These two go with whichever tokenizer is chosen, which may not be known yet.
    normalize, language = ",".join(choices["normalize"]), choices["language"]
    choices |= {"normalize": (), "language": None}
    tokenizer = options.take_tokenizer(choices)
    options.take_unk(choices)
    if choices["order"] is None:
        del choices["order"]
    choices["with_models"] = options.named_models(
        choices["with_models"], tokenizer=tokenizer, normalize=normalize, language=language
    )
    sources = list(map(texts.source, names))
    named = labelled([*labels, *map(label_of, sources[len(labels) :])], sources)
    page = write_report(
        folder,
        named or None,
        tokenizer=tokenizer,
        normalize=normalize,
        language=language,
        **choices,
    )
    terminal.show([str(page)])
