"""A file to the right kind of model."""

from ngramkit.base import LanguageModel
from ngramkit.errors import NgramError
from ngramkit.formats.ngk import Contents, read_ngk
from ngramkit.mixture import Mixture
from ngramkit.model import NgramModel
from ngramkit.text.choosing import TokenizerLike, restore_tokenizer
from ngramkit.text.reading import FilePath
from ngramkit.text.tokenizers import Tokenizer


def load(
    path: FilePath, *, tokenizer: TokenizerLike | None = None, verify: bool = True
) -> LanguageModel:
    """Open a saved model.

    `tokenizer` is for a model made with your own function, which a file cannot hold.
    `verify=False` skips the checksum.
    """
    with read_ngk(path, verify=verify) as contents:
        return _restore(contents, restore_tokenizer(contents.description["tokenizer"], tokenizer))


def _restore(contents: Contents, tokenizer: Tokenizer) -> LanguageModel:
    description = contents.description
    match description["kind"]:
        case "ngram":
            return NgramModel.from_contents(contents, tokenizer)
        case "mixture":
            parts = [contents.part(str(n), part) for n, part in enumerate(description["parts"])]
            return Mixture([_restore(part, tokenizer) for part in parts], description["weights"])
        case kind:
            raise NgramError(f"it holds a model of kind {kind!r}, which needs a newer ngramkit")
