"""Arguments and options that several commands share."""

import functools
import gc
import inspect
import json
import logging
import os
import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import Any

import click

import ngramkit as nk
from ngramkit.cli import texts
from ngramkit.cli.command import FILE, file_named, together
from ngramkit.errors import NgramError, require
from ngramkit.system.format_names import MODEL_FORMATS, Format, format_of, model_format, stem_of
lazy from ngramkit import neural
lazy from ngramkit.formats.ngk import ngk_path
lazy from ngramkit.models.language_model import LanguageModel
lazy from ngramkit.system.extras import optional
lazy from ngramkit.text.tokenizers.prose import Prose
lazy from ngramkit.text.tokenizers.subword_training import KINDS, Subwords
lazy from ngramkit.text.tokenizers.tokenizer import Tokenizer
lazy from ngramkit.text.tokenizers.tokenizer_names import choose_tokenizer
lazy from ngramkit.transforms.packing import checked_bits

encoding = click.option("--encoding", default="utf-8", help="Of the input texts and word lists.")
output = click.option(
    "--output", required=True, metavar="MODEL", help="Its name chooses the format."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object per line.")


def typed(text: str) -> str:
    """Words from the command line. Bytes that the locale cannot decode are taken as UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="surrogateescape")


class _Count(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A whole number, also when it is written as 1e5, 100k, 5M or 100,000."""

    name = "integer"

    def convert(self, value: Any, param: Any, ctx: Any) -> int:
        text = re.sub(r"(?<=\d)[,_](?=\d{3}(?!\d))", "", str(value).strip().lower())
        text = re.sub(r"(?<=[kmg])b$", "", text)  # A size in bytes may be written as 50MB.
        scale = {"k": 10**3, "m": 10**6, "g": 10**9, "b": 10**9}.get(text[-1:], 1)
        if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e\+?\d\d?|[kmgb])?", text):
            number = Decimal(text.rstrip("kmgb")) * scale
            if number == int(number):
                return int(number)
        raise click.BadParameter(f"{value!r} is not a whole number, such as 5000, 1e5 or 5M")


COUNT = _Count()

TOKENIZING = "tokenizer", "keep_case", "keep_punctuation", "abbreviation", "normalize", "language"
tokenizing: Callable[[Any], Any] = together(
    click.option(
        "--tokenizer",
        metavar="NAME",
        help="whitespace (the default) for one tokenized sentence per line; prose for running "
        "text; character; bpe, wordpiece or unigram; or the path of a tokenizer.json, a "
        "SentencePiece .model or an .ngk file. An .ngk model has its own.",
    ),
    click.option("--keep-case", is_flag=True, help="With prose: do not lower-case."),
    click.option("--keep-punctuation", is_flag=True, help="With prose: make punctuation tokens."),
    click.option(
        "--abbreviation",
        metavar="WORD",
        multiple=True,
        help="With prose: a word whose full stop ends no sentence. May be repeated.",
    ),
    click.option(
        "--normalize",
        metavar="STEPS",
        multiple=True,
        help="Any of lowercase, digits, accents and punctuation, with commas between; or ccnet.",
    ),
    click.option(
        "--language", metavar="CODE", help="Such as de: for prose's abbreviations, and lower case."
    ),
)

reading: Callable[[Any], Any] = together(
    tokenizing,
    click.option("--pieces", type=COUNT, help="With subwords: how many to learn.  [default: 8000]"),
    click.option(
        "--sampling", type=float, help="With unigram: count random segmentations. Try 0.5."
    ),
    click.option("--min-count", type=COUNT, default=1, help="Rarer words become <unk>."),
    click.option(
        "--max-vocabulary", type=COUNT, help="Keep only this many of the commonest words."
    ),
    click.option("--vocabulary", type=FILE, help="The words to keep: a word list or a lexicon."),
    click.option(
        "--unk", metavar="WORD", type=typed, help="The unknown word, if not <unk> or <UNK>."
    ),
    encoding,
    texts.options,
)
counting: Callable[[Any], Any] = together(
    click.option("--order", type=int, help="The length of the longest n-grams.  [default: 5]"),
    reading,
)

bits = click.option(
    "--bits", metavar="P [W]", help="Quantise probabilities to P bits, and weights to W or P."
)
memory = click.option(
    "--memory", metavar="SIZE", help="Such as 2G.  [default: most of what is free]"
)
temp_dir = click.option(
    "--temp-dir",
    type=click.Path(exists=True, file_okay=False, writable=True),
    help="For temporary files. A cluster's workers must all reach it.",
)
cluster: Callable[[Any], Any] = together(
    temp_dir,
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
)


def connect(options: dict[str, Any]) -> None:
    """Replace the `scheduler` option with a `client`, which lasts until the command ends."""
    if address := options.pop("scheduler"):
        context, client = click.get_current_context(), optional("distributed", "cluster").Client
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # Failures reach us as errors.
        try:
            options["client"] = context.with_resource(client(address, timeout=10))
        except (OSError, ValueError) as error:
            raise NgramError(f"no Dask scheduler answers at {address}: {error}") from None
        options["temp_dir"] = context.with_resource(_scratch_folder(options["temp_dir"]))


@contextmanager
def _scratch_folder(parent: str | None) -> Iterator[str]:
    with TemporaryDirectory(prefix="ngramkit-", dir=parent, ignore_cleanup_errors=True) as folder:
        try:
            yield folder
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # They keep arrays mapped.
            raise
        finally:
            gc.collect()  # Windows deletes no file that is mapped.


def model(command: Callable[..., None]) -> Callable[..., None]:
    """The MODEL argument, which reaches the command loaded, and the options for loading it."""
    # `inspect.signature` would evaluate the annotations, and so import the models.
    reads_text = "encoding" in inspect.getargs(command.__code__).args

    @click.argument("model", type=FILE)
    @loading(reads_text=reads_text)
    @functools.wraps(command)
    def with_model(model: str, **options: Any) -> None:
        if "output" in options:
            model_format(options["output"])
        if "unlike" in options and not options["unlike"] and options["encoding_arpa"] == "utf-8":
            options["encoding_arpa"] = options["encoding"]  # With no text, it is the model's.
        (loaded,) = take_models([model], options)
        command(loaded, **options)

    return with_model  # type: ignore[no-any-return]


def loading(*, reads_text: bool = True) -> Callable[[Any], Any]:
    """The options for loading models. Where no text is read, --encoding can only be the model's."""
    names = ["--encoding-arpa"] if reads_text else ["--encoding-arpa", "--encoding"]
    return together(
        tokenizing,
        click.option("--unk", metavar="WORD", type=typed, help="An ARPA model's unknown word."),
        *([encoding] if reads_text else []),
        click.option(*names, "encoding_arpa", default="utf-8", help="Of an ARPA model."),
    )


def take_models(names: Iterable[str], options: dict[str, Any]) -> list[LanguageModel]:
    """The models, as the `loading` options describe them. Those are removed from `options`."""
    tokenizer = take_tokenizer(options)
    unk, encoding = options.pop("unk"), options.pop("encoding_arpa")
    return [
        nk.load(file_named(name), tokenizer=tokenizer, unk=unk, encoding=encoding) for name in names
    ]


def refuse_given(names: Iterable[str], purpose: str) -> None:
    """Refuse any of these options that was typed, as it would have no effect."""
    context = click.get_current_context()
    for name in names:
        is_default = context.get_parameter_source(name) is click.ParameterSource.DEFAULT
        require(is_default, f"--{name.replace('_', '-')} is not for {purpose}")


def with_models(purpose: str) -> Callable[[Any], Any]:
    return click.option(
        "--with",
        "with_models",
        multiple=True,
        metavar="MODEL",
        help=f"{purpose}: a file, or a Hugging Face model's name or folder. May be repeated.",
    )


def named_models(names: Iterable[str], **tokenizing: Any) -> dict[str, LanguageModel]:
    """The models that --with names, each under a name that says nothing of where it is kept.

    `tokenizing` is for the files that hold no tokenizer.
    """
    models: dict[str, LanguageModel] = {}
    for name in names:
        is_file = os.path.isfile(name) or format_of(name) in MODEL_FORMATS
        label = stem_of(name) if is_file else os.path.basename(os.path.abspath(name))
        require(label not in models, f"two models are called {label}; rename one")
        if not is_file:
            models[label] = neural.Pretrained(name)
        elif ngk_path(name):
            models[label] = nk.load(name)
        else:
            models[label] = nk.load(file_named(name), **tokenizing)
    return models


def take_unk(options: dict[str, Any]) -> None:
    """Replace --unk and --no-unk in `options` with the counter's `unk`."""
    closed, spelling = options.pop("no_unk", False), options["unk"]
    require(not closed or spelling is None, "give --unk or --no-unk, not both")
    options["unk"] = not closed if spelling is None else spelling


def take_tokenizer(options: dict[str, Any], default: str | None = None) -> Tokenizer | None:
    """The tokenizer that the `tokenizing` options describe. They are removed from `options`."""
    name: Any = options.pop("tokenizer") or default
    keep_case, keep_punctuation = options.pop("keep_case"), options.pop("keep_punctuation")
    abbreviations = options.pop("abbreviation")
    normalize, language = ",".join(options.pop("normalize")), options.pop("language")
    size, sampling = options.pop("pieces", None), options.pop("sampling", None)
    if name and name.lower() in ("prose", *KINDS):
        name = name.lower()
    if size is not None or sampling is not None:
        require(name in KINDS, f"--pieces and --sampling need --tokenizer {', '.join(KINDS)}")
        name = Subwords(name, Subwords.size if size is None else size, sampling)
    if name == "prose":
        name = Prose(
            lowercase=not keep_case, keep_punctuation=keep_punctuation, abbreviations=abbreviations
        )
    else:
        require(
            not (keep_case or keep_punctuation or abbreviations),
            "--keep-case, --keep-punctuation and --abbreviation need --tokenizer prose",
        )
    if isinstance(name, str) and format_of(name) is Format.NGK:
        name = nk.load(name).tokenizer
    if not (name or normalize or language):
        return None
    return choose_tokenizer(name or "whitespace", normalize, language)


def take_bits(text: str | None, output: str) -> tuple[int, int] | None:
    """The widths that --bits gives, for a packed model that is to be saved under this name."""
    require(model_format(output) is Format.NGK, "a packed model is saved as .ngk")
    return checked_bits(number_list(text) if text else None)


def number_list(text: str) -> list[Any]:
    values = numbers(text)
    return values if isinstance(values, list) else [values]


def numbers(text: str) -> Any:
    """A number, true or false, or a list of numbers with commas between."""
    try:
        values = list(map(_number, text.split(",")))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number, or a list like 0.2,0.8") from None
    return values if "," in text else values[0]


def _number(text: str) -> Any:
    if text.isalpha():
        return json.loads(text.lower())
    value = float(text)
    return int(value) if value.is_integer() else value
