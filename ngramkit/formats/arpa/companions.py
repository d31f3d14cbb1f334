"""What ARPA cannot hold: the tokenizer, and which word is the unknown one."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from ngramkit.errors import warn
from ngramkit.system.format_names import Format, format_of
from ngramkit.system.output import STANDARD_OUTPUT, replacing
from ngramkit.system.paths import FilePath, name_of
from ngramkit.text.tokenizers.custom import Custom
from ngramkit.text.tokenizers.pieces import Pieces
from ngramkit.text.tokenizers.tokenizer import CAPITAL_UNKNOWN, UNKNOWN, Tokenizer, Whitespace
from ngramkit.text.vocabulary import Vocabulary


@contextmanager
def beside_arpa(path: FilePath, tokenizer: Tokenizer, vocabulary: Vocabulary) -> Iterator[None]:
    """Wraps the writing of an ARPA file: saves any subword tokenizer, and warns what loading needs.

    The tokenizer's file is opened first, so that the two are replaced together or not at all.
    """
    splitter = tokenizer.splitter
    kind = "A KenLM binary" if format_of(path) is Format.KENLM else "ARPA"
    if isinstance(splitter, Pieces) and name_of(path) != STANDARD_OUTPUT:
        with replacing(name_of(path) + splitter.suffix) as file:
            file.write(splitter.file())
            yield
    else:
        yield
    if vocabulary.unk not in (None, UNKNOWN, CAPITAL_UNKNOWN) and kind == "ARPA":
        option = shlex.join(["--unk", str(vocabulary.unk)])
        warn(f"ARPA does not say which word is the unknown one. Give {option} again on loading")
    if tokenizer == Whitespace():
        return
    if isinstance(splitter, Custom):
        normalize = "" if splitter is tokenizer else ", normalize=..."
        advice = f"Give {splitter.label} again as load(path, tokenizer=...{normalize})"
    elif not isinstance(splitter, Pieces):
        advice = _advice(tokenizer.command_options())
    elif name_of(path) == STANDARD_OUTPUT:
        advice = "To keep this model's subwords, save it under a name"
    else:
        _, _, *others = tokenizer.command_options()
        advice = _advice(["--tokenizer", name_of(path) + splitter.suffix, *others])
    warn(f"{kind} holds no tokenizer. {advice}")


def _advice(options: list[str]) -> str:
    return (
        "Give this model's again on loading, with the options that prepare text for other tools: "
        f"ngramkit tokenize {shlex.join(options)} TEXT"
    )
