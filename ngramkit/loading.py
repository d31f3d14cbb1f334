"""A file to the right kind of model."""

import os
import re

from ngramkit.base import LanguageModel
from ngramkit.errors import NgramError, require, warn
from ngramkit.formats.arpa_reading import read_arpa
from ngramkit.formats.atomic import format_suffix
from ngramkit.formats.ngk import Contents, is_ngk, read_ngk
from ngramkit.mixture import Mixture
from ngramkit.model import NgramModel
from ngramkit.text.characters import SPACE
from ngramkit.text.choosing import TokenizerLike, choose_tokenizer, restore_tokenizer
from ngramkit.text.reading import File, is_url, localised, name_of, opening_of
from ngramkit.text.tokenizers import Tokenizer
from ngramkit.tuning import CacheModel, GatedMixture, ViewModel

_KENLM_BINARY = b"mmap lm "


def load(
    path: File,
    *,
    tokenizer: TokenizerLike | None = None,
    encoding: str = "utf-8",
    verify: bool = True,
) -> LanguageModel:
    """Open an .ngk file, or an ARPA file, plain or compressed.

    `tokenizer` is for ARPA, which holds none, and for a model made with your own function.
    `encoding` is for ARPA. `verify=False` skips an .ngk file's checksum.
    """
    if isinstance(path, str | os.PathLike) and os.path.isfile(path := localised(path)):
        opening = opening_of(path)
        require(
            not opening.startswith(_KENLM_BINARY),
            f"{path} is a KenLM binary, which only KenLM reads; bring the ARPA it was built from",
        )
        if is_ngk(opening) or format_suffix(path) == ".ngk":
            with read_ngk(path, verify=verify) as contents:
                settings = contents.description["tokenizer"]
                return _restore(contents, restore_tokenizer(settings, tokenizer))
    mapped = is_url(path) and format_suffix(name_of(path)) == ".ngk"
    require(
        not mapped, f"{name_of(path)}: an .ngk file is mapped, so copy it to a local disk first"
    )
    chosen = choose_tokenizer(tokenizer or "whitespace")
    vocabulary, tables, has_unknown = read_arpa(path, encoding)
    if not has_unknown:
        warn(
            f"{name_of(path)} has a closed vocabulary, with no <unk>; "
            "unknown words get log10 p = -100"
        )
    if tokenizer is None and re.search(f"(^|\0)({SPACE}|##[a-z])".encode(), vocabulary.spellings):
        warn(
            f"{name_of(path)} seems to have characters or subwords for tokens, and ARPA holds no "
            "tokenizer; give its --tokenizer, or whitespace if the text is already split"
        )
    settings = {
        "smoothing": "from ARPA",
        "is_distribution": True,
        "closed_vocabulary": not has_unknown,
    }
    return NgramModel.from_tables(vocabulary, chosen, tables, settings)


def _restore(contents: Contents, tokenizer: Tokenizer) -> LanguageModel:
    description = contents.description
    match description["kind"]:
        case "ngram":
            return NgramModel.from_contents(contents, tokenizer)
        case "mixture":
            parts = [_restore(part, tokenizer) for part in contents.parts()]
            return Mixture(parts, description["weights"])
        case "view":
            return ViewModel.from_contents(contents, tokenizer)
        case "cache":
            return CacheModel.from_contents(contents, tokenizer)
        case "gated":
            parts = [_restore(part, tokenizer) for part in contents.parts()]
            return GatedMixture.from_parts(contents, parts)
        case "counter":
            raise NgramError("it holds counts; make a model of them with train --counts")
        case kind:
            raise NgramError(f"it holds a model of kind {kind!r}, which needs a newer ngramkit")
