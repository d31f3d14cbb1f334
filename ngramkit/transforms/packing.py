"""`pack`: a model in less space, which scores faster."""

from collections.abc import Sequence

from ngramkit.engine.packing.codebooks import MAX_BITS
from ngramkit.engine.packing.packer import Bits, pack_tables
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import NgramError, require, require_whole
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.ngram_model import NgramModel
from ngramkit.models.packed_model import PackedModel
from ngramkit.system.paths import FilePath


def pack(
    model: LanguageModel,
    *,
    bits: int | Sequence[int] | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
) -> NgramModel:
    """Store an n-gram model in a layout that is smaller, and faster to score with.

    Args:
        model: An `NgramModel`. It is not changed.
        bits: Quantise each probability and back-off weight to this many bits, from 2 to 16; or give
            a pair, for probabilities and for weights. By default nothing is lost.
        memory: A budget, such as `"2G"`, beyond which arrays spill to disk. By default it is that
            of the model's counter, or else most of what is free.
        temp_dir: The folder to spill to.

    Returns:
        An `NgramModel` that does all that `model` does, and is saved as `.ngk`.

    Examples:
        >>> import ngramkit as nk
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
        >>> nk.pack(model).log10prob("a b") == model.log10prob("a b")
        True
    """
    widths = checked_bits(bits)
    if not isinstance(model, NgramModel):
        raise NgramError(f"only a table of n-grams can be packed, not {model!r}; mix makes one")
    workspace = model.workspace
    if memory or temp_dir or workspace.client or "workspace" not in vars(model):
        workspace = Workspace(memory, temp_dir or workspace.temp_dir)
    settings = dict(model.settings)
    if widths:  # Dev perplexities that `mix` recorded no longer hold.
        settings = {name: value for name, value in settings.items() if "dev_perplexity" not in name}
        settings["bits"] = list(widths)
    layout = pack_tables(model.tables, widths, workspace)
    return PackedModel.from_tables(model.vocabulary, model.tokenizer, layout, settings)


def checked_bits(bits: int | Sequence[int] | None) -> Bits:
    """The widths of probabilities and of weights, or None."""
    if bits is None:
        return None
    widths = list(bits) if isinstance(bits, list | tuple) else [bits]
    require(1 <= len(widths) <= 2, "bits is one number, or two: for probabilities and for weights")
    for width in widths:
        require_whole("bits", width, 2, MAX_BITS)
    return int(widths[0]), int(widths[-1])  # type: ignore[arg-type]
