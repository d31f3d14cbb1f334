"""The command that runs the whole study."""

from typing import Any

import click

from ngramkit.cli import options, terminal, texts
from ngramkit.cli.command import TEXT, as_a_shell_would, command


@command()
@click.argument("names", metavar="[TRAIN DEV...]", nargs=-1, type=TEXT, callback=as_a_shell_would)
@click.option("--output", "folder", default="report", metavar="DIR", help="The folder to write in.")
@options.counting
def report(names: tuple[str, ...], folder: str, **counting: Any) -> None:
    """Fit, evaluate, generate and plot, as one page.

    Writes DIR/report.html, with its figures and CSV tables beside it. With no texts it reads the
    bundled novels as prose.

    \b
    Examples:
      ngramkit report --output study
      ngramkit report train.txt dev1.txt dev2.txt --tokenizer prose --output study
    """
    from ngramkit.report import write_report

    name = counting["tokenizer"] or ("whitespace" if names else "prose")
    tokenizer = options.take_tokenizer(counting, name)
    options.take_unk(counting)
    if counting["order"] is None:
        del counting["order"]
    what = "the texts" if names else "the bundled novels"
    terminal.say(f"reading {what} with --tokenizer {name}")
    named: dict[str, Any] = {}
    for text in names:
        named[f"{text} ({len(named)})" if text in named else text] = texts.source(text)
    terminal.show([str(write_report(folder, named or None, tokenizer=tokenizer, **counting))])
