"""The command that trains and runs a tagger."""

from typing import Any

import click

import ngramkit as nk
from ngramkit.cli import options, texts
from ngramkit.cli.command import TEXT, command
from ngramkit.errors import require
from ngramkit.system.format_names import Format, checked_format
from ngramkit.system.output import replacing
from ngramkit.text.source import Source
lazy from ngramkit.jobs.tagging.tagged_files import tagged_text


@command()
@click.argument("names", metavar="[TAGGER [TEXT]...]", nargs=-1, type=TEXT)
@click.option("--train", multiple=True, type=TEXT, metavar="CONLLU", help="May be repeated.")
@click.option("--output", default="-", help="The tagged text; or with --train, the .ngk to save.")
@click.option("--column", metavar="NAME", help="CoNLL-U's column of tags.  [default: upos]")
@click.option("--order", type=int, help="With --train: the tag model's.  [default: 3]")
@click.option("--smoothing", metavar="NAME", help="With --train.  [default: witten-bell]")
@click.option("--accuracy", is_flag=True, help="Print the share of right tags in CoNLL-U files.")
@click.option("--tags-only", is_flag=True, help="Print the tags without the words.")
@options.tokenizing
@options.encoding
@texts.options
def tag(
    names: tuple[str, ...],
    train: tuple[str, ...],
    output: str,
    column: str | None,
    accuracy: bool,
    tags_only: bool,
    **choices: Any,
) -> None:
    """Tag words with their parts of speech, or train a tagger.

    A text becomes a sentence per line, as word/TAG. By default it is read as prose, with its case
    and punctuation. CoNLL-U is copied, with its column of tags filled in.

    \b
    Examples:
      ngramkit tag --train treebank.conllu --output tagger.ngk
      ngramkit tag tagger.ngk novel.txt
      ngramkit tag tagger.ngk test.conllu --accuracy
    """

    def treebanks(files: tuple[str, ...]) -> Source:
        sources = list(map(texts.source, files))
        return Source(sources, field=column or sources[0].field)

    if train:
        options.refuse_given(options.TOKENIZING, "--train, as CoNLL-U is already tokenized")
    if (choices["tokenizer"] or "prose").lower() == "prose":
        choices |= {"keep_case": True, "keep_punctuation": True}
    tokenizer = options.take_tokenizer(choices, "prose")
    assert tokenizer
    fitting = {name: choices[name] for name in ("order", "smoothing") if choices[name] is not None}
    if train:
        require(not names, "--train makes a tagger; give each file its own --train")
        require(checked_format(output) is Format.NGK, "give --train an --output that ends in .ngk")
        nk.Tagger(**fitting).fit(treebanks(train)).save(output)
        return
    if not names:
        raise click.UsageError("name a TAGGER, or give --train", click.get_current_context())
    require(not fitting, "--order and --smoothing need --train")
    named = checked_format(output)
    require(named in (None, Format.TEXT, Format.CONLLU), f"{output}: end it in .txt or .conllu")
    form = {"tags_only": tags_only, "needs_conllu": named is Format.CONLLU}
    tagger, files = nk.Tagger.load(names[0]), names[1:] or ("-",)
    with replacing(output) as file:
        if accuracy:
            file.write(f"{tagger.accuracy(treebanks(files)):.4f}\n".encode())
            return
        for source in map(texts.source, files):
            for part in tagged_text(tagger, source, tokenizer, column, **form):
                file.write(part.encode())
