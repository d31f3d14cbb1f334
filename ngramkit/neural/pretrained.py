"""`Pretrained`: a causal language model from Hugging Face, such as GPT-2."""

import os
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ngramkit.engine.array_types import Integers
from ngramkit.errors import NgramError, require, require_whole
from ngramkit.formats.ngk import Contents
from ngramkit.neural.neural_model import LONGEST_HISTORY, NeuralModel, checked_device
from ngramkit.system.extras import optional
from ngramkit.system.paths import FilePath
from ngramkit.text.tokenizers.pieces import TokenizerJson
from ngramkit.text.tokenizers.tokenizer import MARKER_SPELLINGS, Tokenizer
from ngramkit.text.vocabulary import Vocabulary

_WINDOW = 1024


class Pretrained(NeuralModel):
    """A causal language model of Hugging Face's transformers. No code of its own is ever run.

    `<s>` and `</s>` are its own start and end tokens. Its `tokenizer` reads a sentence per line,
    and an n-gram model that is trained with that tokenizer can be mixed with it.

    Args:
        name: Its name on the Hugging Face Hub, or its folder.
        window: The most tokens to read at once. For a longer sentence, the window slides by half
            its length. By default it is 1,024, or the model's limit if that is less.
        device: PyTorch's name for where to run, such as `"cuda"`.
        download: Whether to fetch a model that is not yet on this machine.

    Examples:
        >>> from ngramkit.neural import Pretrained
        >>> gpt2 = Pretrained("distilbert/distilgpt2")
        >>> gpt2.predict("<s> The president of the United", top=1)[0][0]
        'ĠStates'
    """

    def __init__(
        self,
        name: FilePath,
        *,
        window: int | None = None,
        device: str = "cpu",
        download: bool = True,
    ) -> None:
        place = checked_device(device)
        self.name = os.path.abspath(name) if os.path.isdir(name) else os.fspath(name)
        pieces = _their_tokenizer(self.name, download)
        config = _from_pretrained("AutoConfig", self.name, download)
        end = pieces.eos_token_id
        require(
            end is not None and not config.is_encoder_decoder,
            f"{name} is not a causal language model, such as GPT-2",
        )
        limit = getattr(config, "max_position_embeddings", None) or LONGEST_HISTORY
        self.window = min(limit, _WINDOW) if window is None else window
        require_whole("window", self.window, 2, min(limit, LONGEST_HISTORY))
        options = {"dtype": torch.float32, "use_safetensors": True, "output_loading_info": True}
        network, found = _from_pretrained("AutoModelForCausalLM", self.name, download, **options)
        missing = sorted(found["missing_keys"])
        require(not missing, f"{name} lacks weights, which would be random: {missing!s:.100}")
        self.network = network.to(place).eval()
        self._require_causal()

        begin = end if pieces.bos_token_id is None else pieces.bos_token_id
        output_count = self.network.get_output_embeddings().weight.shape[0]
        words = {
            piece: number
            for piece, number in sorted(pieces.get_vocab().items(), key=lambda item: item[1])
            if number < output_count
            and number not in (begin, end, pieces.unk_token_id)
            and piece not in ("", *MARKER_SPELLINGS)
            and "\0" not in piece
        }
        vocabulary, tokenizer = Vocabulary.given(words), _as_ours(pieces)
        super().__init__(vocabulary, tokenizer, order=1, history_length=LONGEST_HISTORY)
        unknown = begin if pieces.unk_token_id is None else pieces.unk_token_id
        # By our id, its id. NO_CONTEXT, which is -1, reads the last.
        self._their_ids = np.array([*words.values(), end, unknown, begin])
        named = self._their_ids[: vocabulary.unknown]
        self._named_outputs = torch.tensor(named, device=place)
        # <unk> stands for any other outputs, so that the vocabulary's probabilities sum to one.
        self._other_outputs = torch.tensor(np.setdiff1d(range(output_count), named), device=place)

    def _logits(self, inputs: Integers, is_wanted: Tensor) -> Iterator[Tensor]:
        logits = self._outputs(self._their_ids[inputs])[is_wanted.to(self.network.device)]
        unknown = logits[:, self._other_outputs].logsumexp(dim=1, keepdim=True)
        yield torch.cat([logits[:, self._named_outputs], unknown], dim=1)

    def _outputs(self, their_ids: Integers) -> Tensor:
        ids = torch.tensor(their_ids, device=self.network.device)
        logits: Tensor = self.network(
            ids, attention_mask=torch.ones_like(ids), use_cache=False
        ).logits
        return logits

    @torch.inference_mode()
    def _require_causal(self) -> None:
        """transformers also loads models like RoBERTa as causal, though they see the next word."""
        one, other = self._outputs(np.array([[4, 5], [4, 6]]))[:, 0]
        message = f"{self.name} looks ahead, so it is not a causal language model, such as GPT-2"
        require(torch.allclose(one, other, atol=1e-3), message)

    def info(self) -> dict[str, Any]:
        size = self.network.num_parameters()
        return super().info() | {"name": self.name, "window": self.window, "parameter_count": size}

    def contents(self) -> Contents:
        """Only its name is saved, and not its weights."""
        about = {"kind": "pretrained", "name": self.name, "window": self.window}
        return Contents.of(self.vocabulary, about)

    @classmethod
    def from_contents(cls, contents: Contents, tokenizer: Tokenizer) -> Self:
        """Opening a file never downloads anything."""
        name, window = contents.field("name", str), contents.field("window", int)
        model = cls(name, window=window, download=False)
        require(model.vocabulary == contents.vocabulary(), f"{name} now has another vocabulary")
        vars(model)["tokenizer"] = tokenizer  # As the file's other parts have it.
        return model

    def __repr__(self) -> str:
        return f"<Pretrained: {self.name}>"


def tokenizer_of(name: FilePath) -> Tokenizer:
    """The tokenizer of any Hugging Face model, such as Whisper, without its weights.

    Args:
        name: The model's name on the Hugging Face Hub, or its folder.

    Returns:
        A tokenizer, to pass as `tokenizer=`.

    Examples:
        >>> from ngramkit.neural import tokenizer_of
        >>> tokenizer_of("distilbert/distilgpt2").split("Call me")
        ['Call', 'Ġme']
    """
    return _as_ours(_their_tokenizer(os.fspath(name), download=True))


def _their_tokenizer(name: str, download: bool) -> Any:
    pieces = _from_pretrained("AutoTokenizer", name, download)
    if type(pieces).__name__.startswith("Whisper"):  # Its transcripts start with a space.
        pieces = _from_pretrained("AutoTokenizer", name, download, add_prefix_space=True)
    has_text = set(pieces.get_vocab()) - set(pieces.all_special_tokens)
    require(has_text and hasattr(pieces, "backend_tokenizer"), f"{name} has no tokenizer.json")
    return pieces


def _as_ours(pieces: Any) -> Tokenizer:
    return TokenizerJson(pieces.backend_tokenizer.to_str())


def _from_pretrained(loader: str, name: str, download: bool, **options: Any) -> Any:
    load = getattr(optional("transformers", "neural"), loader).from_pretrained
    try:
        return load(name, trust_remote_code=False, local_files_only=not download, **options)
    except Exception as error:  # Each library that reads a file has exceptions of its own.
        advice = (
            "check its name and the network, or give the folder of a whole copy"
            if download or os.path.isabs(name)
            else f"fetch it once, with ngramkit.neural.Pretrained({name!r})"
        )
        cause = " ".join(str(error).split())
        raise NgramError(f"the model {name} cannot be loaded; {advice} ({cause:.200})") from None
