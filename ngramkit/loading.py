"""`load`: open a saved model, whatever its format and kind."""

import os
import re
from functools import partial
from typing import Any

from ngramkit.errors import NgramError, warn
from ngramkit.formats.ngk import Contents, ngk_path, read_ngk
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.ngram_model import NgramModel
from ngramkit.system.file_backed import FileVersion, send_by_name
from ngramkit.system.paths import File, FilePath, name_of
from ngramkit.text.tokenizers.character import SPACE
from ngramkit.text.tokenizers.tokenizer import Tokenizer, Whitespace
from ngramkit.text.tokenizers.tokenizer_names import (
    Steps,
    TokenizerLike,
    given_tokenizer,
)
lazy from ngramkit import neural
lazy from ngramkit.engine.layouts.probing import Probing
lazy from ngramkit.formats.arpa.reader import read_arpa
lazy from ngramkit.formats.kenlm_binary.header import Words
lazy from ngramkit.formats.kenlm_binary.reader import is_kenlm_binary, read_kenlm
lazy from ngramkit.models.mixture import Mixture
lazy from ngramkit.models.packed_model import PackedModel
lazy from ngramkit.models.probing_model import ProbingModel
lazy from ngramkit.tuning import CacheModel, GatedMixture, ViewModel

# A token that starts as those of the character, SentencePiece and WordPiece tokenizers can.
_SUBWORD_TOKEN = re.compile(f"(^|\0)({SPACE}|##[a-z])".encode())


def load(
    path: File,
    *,
    tokenizer: TokenizerLike | None = None,
    normalize: Steps = (),
    language: str | None = None,
    unk: str | None = None,
    encoding: str = "utf-8",
    verify: bool = True,
) -> LanguageModel:
    """Open a saved model.

    Args:
        path: An `.ngk` file; or an ARPA file or a KenLM binary, which may be compressed.
        tokenizer: For ARPA and KenLM, which hold no tokenizer, and for a model that was made with
            your own function. The default for ARPA is `"whitespace"`.
        normalize: For ARPA, how its text was normalised, as for `NgramCounter`.
        language: For ARPA, the language that its text was tokenized for.
        unk: How an ARPA file spells the unknown word, if that is neither `<unk>` nor `<UNK>`.
        encoding: The encoding of an ARPA file.
        verify: Whether to check an `.ngk` file's checksum.

    Returns:
        The kind of model that was saved. ARPA and KenLM give an `NgramModel`.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> nk.NgramModel(counter, "laplace").save("model.ngk")
        >>> round(nk.load("model.ngk").prob("a", context="<s>"), 4)
        0.375
    """
    given = given_tokenizer(tokenizer, normalize, language)
    if local := ngk_path(path):
        version = FileVersion.of(local)
        restored = _load_ngk(local, given, verify=verify)
        send_by_name(restored, version, partial(_load_ngk, given=given, verify=False))
        return restored
    reopen = partial(load_exported, tokenizer=given or Whitespace(), unk=unk, encoding=encoding)
    is_named = isinstance(path, str | os.PathLike)
    version = FileVersion.of(path if is_named else "")  # type: ignore[arg-type]
    model = reopen(path)
    if isinstance(model, ProbingModel):  # The other formats are not mapped.
        send_by_name(model, version, reopen)
    if not tokenizer and _SUBWORD_TOKEN.search(model.vocabulary.spellings):
        warn(
            f"{name_of(path)} seems to have characters or subwords for tokens, and it holds no "
            "tokenizer; give its --tokenizer, or whitespace if the text is already split"
        )
    return model


def _load_ngk(path: FilePath, given: Tokenizer | None, *, verify: bool) -> LanguageModel:
    with read_ngk(path, verify=verify) as contents:
        return _restore(contents, contents.tokenizer(given))


def load_exported(
    file: File,
    tokenizer: Tokenizer,
    *,
    unk: str | None = None,
    encoding: str = "utf-8",
    any_bytes: bool = False,
) -> NgramModel:
    """Read an ARPA file or a KenLM binary. With `any_bytes`, its words need not be text."""
    settings: dict[str, Any] = {"smoothing": "from ARPA", "is_distribution": True}
    if is_kenlm_binary(file):
        vocabulary, layout, sizes = read_kenlm(file, Words(None if any_bytes else encoding, unk))
        settings["smoothing"] = "from KenLM"
    else:
        vocabulary, layout = read_arpa(file, encoding, unk, any_bytes=any_bytes)
    if vocabulary.is_closed:
        warn(
            f"{name_of(file)} has a closed vocabulary, with no <unk>; unknown words get "
            "log10 p = -100 (if it spells the unknown word another way, give that as --unk)"
        )
    settings["closed_vocabulary"] = vocabulary.is_closed
    if isinstance(layout, Probing):
        return ProbingModel.from_tables(vocabulary, tokenizer, layout, settings | {"ngrams": sizes})
    return NgramModel.from_tables(vocabulary, tokenizer, layout, settings)


def _restore(contents: Contents, tokenizer: Tokenizer) -> LanguageModel:
    """Rebuild the model that an .ngk file holds, or one component of it."""
    match contents.field("kind", str):
        case "ngram":
            return NgramModel.from_contents(contents, tokenizer)
        case "packed":
            return PackedModel.from_contents(contents, tokenizer)
        case "mixture":
            parts = [_restore(part, tokenizer) for part in contents.parts()]
            return Mixture(parts, contents.field("weights", list[float]))
        case "view":
            return ViewModel.from_contents(contents, tokenizer)
        case "cache":
            return CacheModel.from_contents(contents, tokenizer)
        case "gated":
            parts = [_restore(part, tokenizer) for part in contents.parts()]
            return GatedMixture.from_parts(contents, parts)
        case "log-bilinear":
            return neural.LogBilinear.from_contents(contents, tokenizer)
        case "recurrent":
            return neural.Recurrent.from_contents(contents, tokenizer)
        case "pretrained":
            return neural.Pretrained.from_contents(contents, tokenizer)
        case "counter":
            raise NgramError("it holds counts; make a model of them with train --counts")
        case "tagger":
            raise NgramError("it holds a tagger; use it with tag, or with Tagger.load")
        case kind:
            raise NgramError(f"it holds a model of kind {kind!r}, which needs a newer ngramkit")
