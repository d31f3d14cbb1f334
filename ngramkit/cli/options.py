"""Arguments and options that several commands share."""

import functools
import inspect
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

import click

import ngramkit as nk
from ngramkit.errors import NgramError, require

if TYPE_CHECKING:
    from ngramkit.text.tokenizers import Tokenizer

Command = TypeVar("Command", bound=Callable[..., Any])

INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True)


class _Text(click.Path):
    """A file, or a pattern or URL, which is looked at only when it is read."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return value if "*" in value or "://" in value else super().convert(value, param, ctx)


TEXT = _Text(exists=True, dir_okay=False, allow_dash=True)

texts = click.argument("texts", metavar="TEXT...", nargs=-1, required=True, type=TEXT)
encoding = click.option("--encoding", default="utf-8", help="Of the input texts, and of ARPA.")
output = click.option(
    "--output", required=True, metavar="MODEL", help="Its name chooses the format."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


tokenizing: Callable[[Any], Any] = together(
    click.option(
        "--tokenizer",
        metavar="NAME",
        help="whitespace (the default) for one tokenized sentence a line; prose for running text; "
        "character; bpe, wordpiece or unigram; or the path of a tokenizer.json, a SentencePiece "
        ".model or an .ngk file. An .ngk model has its own.",
    ),
    click.option("--keep-case", is_flag=True, help="With prose: do not lower-case."),
    click.option("--keep-punctuation", is_flag=True, help="With prose: make punctuation tokens."),
    click.option(
        "--abbreviation",
        metavar="WORD",
        multiple=True,
        help="With prose: a word whose full stop ends no sentence. May be repeated.",
    ),
)

reading: Callable[[Any], Any] = together(
    tokenizing,
    click.option("--pieces", type=int, help="With subwords: how many to learn.  [default: 8000]"),
    click.option(
        "--sampling", type=float, help="With unigram: count random segmentations. Try 0.5."
    ),
    click.option("--min-count", default=1, help="Rarer words become <unk>."),
    click.option("--max-vocabulary", type=int, help="Keep only this many of the commonest words."),
    click.option("--vocabulary", type=INPUT, help="The words to keep, one a line."),
    encoding,
)
counting: Callable[[Any], Any] = together(
    click.option("--order", type=int, help="The length of the longest n-grams.  [default: 5]"),
    reading,
)

cluster: Callable[[Any], Any] = together(
    click.option(
        "--temp-dir",
        type=click.Path(exists=True, file_okay=False, writable=True),
        help="For temporary files. A cluster's workers must all reach it.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
)


def connect(options: dict[str, Any]) -> None:
    """Replace the `scheduler` option with a `client`, which lasts until the command ends."""
    from tempfile import TemporaryDirectory

    from ngramkit.extras import optional

    if address := options.pop("scheduler"):
        context, client = click.get_current_context(), optional("distributed", "cluster").Client
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # Failures reach us as errors.
        try:
            options["client"] = context.with_resource(client(address, timeout=10))
        except (OSError, ValueError) as error:
            raise NgramError(f"no Dask scheduler answers at {address}: {error}") from None
        folder = TemporaryDirectory(prefix="ngramkit-", dir=options["temp_dir"])
        options["temp_dir"] = context.with_resource(folder)


def model(command: Callable[..., None]) -> Callable[..., None]:
    """The MODEL argument, which reaches the command loaded, and the options for loading it."""

    @click.argument("model", type=TEXT)
    @tokenizing
    @encoding
    @functools.wraps(command)
    def loading(model: str, **options: Any) -> None:
        from ngramkit.loading import load

        if "output" in options:
            check_model_output(options["output"], [model, options.get("vocabulary")])
        loaded = load(
            source(model), tokenizer=take_tokenizer(options), encoding=options["encoding"]
        )
        if "encoding" not in inspect.signature(command).parameters:
            del options["encoding"]
        command(loaded, **options)

    return loading  # type: ignore[no-any-return]


def take_tokenizer(options: dict[str, Any], default: str | None = None) -> "Tokenizer | None":
    """The tokenizer that the `tokenizing` options describe. They are removed from `options`."""
    from ngramkit.text.choosing import choose_tokenizer
    from ngramkit.text.prose import Prose
    from ngramkit.text.subwords import KINDS, Subwords

    name: Any = options.pop("tokenizer") or default
    case, punctuation, words = map(options.pop, ("keep_case", "keep_punctuation", "abbreviation"))
    size, sampling = options.pop("pieces", None), options.pop("sampling", None)
    if size is not None or sampling is not None:
        require(name in KINDS, f"--pieces and --sampling need --tokenizer {', '.join(KINDS)}")
        name = Subwords(name, Subwords.size if size is None else size, sampling)
    if name == "prose":
        return Prose(lowercase=not case, keep_punctuation=punctuation, abbreviations=words)
    require(
        not (case or punctuation or words),
        "--keep-case, --keep-punctuation and --abbreviation need --tokenizer prose",
    )
    if str(name).lower().endswith(".ngk"):
        return nk.load(name).tokenizer
    return choose_tokenizer(name) if name else None


def typed(text: str) -> str:
    """Words from the command line. Bytes that the locale cannot decode are taken as UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="surrogateescape")


def source(name: str) -> os.PathLike[str] | IO[bytes]:
    from ngramkit.text.reading import Url, is_url

    return sys.stdin.buffer if name == "-" else Url(name) if is_url(name) else Path(name)


def check_output(path: str, inputs: Iterable[str | None]) -> None:
    """Refuse an output that cannot be written now, not after the work."""
    from ngramkit.formats.atomic import refuse_overwriting

    folder = "." if "://" in path else os.path.dirname(path) or "."
    require(os.path.isdir(folder), f"there is no folder {folder} to write in; make it first")
    require(not os.path.isdir(path), f"{path} is a folder; name a file")
    refuse_overwriting(path, filter(None, inputs))


def check_model_output(path: str, inputs: Iterable[str | None]) -> None:
    from ngramkit.base import names_arpa

    check_output(path, inputs)
    names_arpa(path)


class ListsCommand(click.Command):
    """Takes `--prune 0 0 1` for `--prune 0,0,1`, as click has no options of varying length."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        joined: list[str] = []
        for argument in args:
            continues = len(joined) > 1 and joined[-2] in ("--prune", "--weights")
            if continues and re.fullmatch(r"-?\d*\.?\d+", argument):
                joined[-1] += f",{argument}"
            else:
                joined.append(argument)
        return super().parse_args(ctx, joined)


def number_list(text: str) -> list[Any]:
    values = numbers(text)
    return values if isinstance(values, list) else [values]


def numbers(text: str) -> Any:
    """A number, true or false, or a list of numbers with commas between."""
    try:
        values = [
            json.loads(part.lower()) if part.isalpha() else float(part) for part in text.split(",")
        ]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number, or a list like 0.2,0.8") from None
    values = [
        int(value) if isinstance(value, float) and value.is_integer() else value for value in values
    ]
    return values if "," in text else values[0]
