"""`LogBilinear` and `Recurrent`: small networks that are trained on a user's text."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from ngramkit.counts.corpus import Corpus
from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.array_types import Integers
from ngramkit.engine.markers import NO_CONTEXT
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.errors import require, require_whole
from ngramkit.formats.ngk import Contents, check
from ngramkit.models.word_vectors import WordVectors
from ngramkit.neural.networks import LogBilinearNetwork, Network, RecurrentNetwork
from ngramkit.neural.neural_model import LONGEST_HISTORY, NeuralModel, checked_device
from ngramkit.neural.training import Schedule, train
from ngramkit.text.pipeline import Tokenized, tokenized_blocks
from ngramkit.text.source import Text
from ngramkit.text.tokenizers.tokenizer import Tokenizer
from ngramkit.text.vocabulary import Vocabulary

_LOGITS_AT_ONCE = 1 << 22
_LIMITS = {"dimensions": (1, 1 << 14), "order": (2, MAX_ORDER), "layers": (1, 100)}


class TrainedModel(NeuralModel):
    """A network with its vocabulary. `shape` has the arguments that decide its parameters."""

    kind: ClassVar[str]
    network_class: ClassVar[Any]
    network: Network
    shape: dict[str, int]
    dev_perplexities: list[float]  # After each epoch.

    def _train(
        self,
        text: Text,
        dev: Text | None,
        shape: dict[str, int],
        dropout: float,
        schedule: Schedule,
        device: str,
        options: dict[str, Any],
    ) -> None:
        require_whole("epochs", schedule.epochs, 1)
        require_whole("seed", schedule.seed, 0, 2**63 - 1)
        require(not isinstance(text, NgramCounter), "a network is trained on a text, not on counts")
        require(0 <= dropout < 1, f"dropout must be at least 0 and below 1, not {dropout}")
        require(schedule.learning_rate > 0, "the learning rate must be above 0")
        shape, place = _checked(shape), checked_device(device)
        corpus = Corpus(text, **options)
        require(not corpus.vocabulary.is_closed, "a network always has <unk>; it cannot be closed")
        dev_perplexity = None
        if dev is not None:
            encoding = options.get("encoding", "utf-8")
            held_out = Tokenized(tokenized_blocks(dev, corpus.tokenizer, encoding))
            has_words = any(len(block.tokens().edges) for block in held_out)
            require(has_words, "there is nothing to stop by: the dev text has no words")
            dev_perplexity = partial(self.perplexity, held_out)
        # The caller's own random numbers are left as they were.
        with torch.random.fork_rng([place] if place.type == "cuda" else []), torch.enable_grad():
            torch.default_generator.manual_seed(schedule.seed)
            if place.type == "cuda":
                torch.cuda.default_generators[place.index].manual_seed(schedule.seed)
            network = self.network_class(len(corpus.vocabulary), dropout=dropout, **shape)
            self._set_up(corpus.vocabulary, corpus.tokenizer, network.to(place), shape)
            self.dev_perplexities = train(network, corpus.stream, schedule, dev_perplexity)

    def _set_up(
        self, vocabulary: Vocabulary, tokenizer: Tokenizer, network: Network, shape: dict[str, int]
    ) -> None:
        order = shape.get("order", 1)
        reach = order - 1 if "order" in shape else LONGEST_HISTORY
        super().__init__(vocabulary, tokenizer, order, history_length=reach)
        self.network, self.shape = network, shape

    def _logits(self, inputs: Integers, is_wanted: Tensor) -> Iterator[Tensor]:
        device = self.network.biases.device
        ids = np.where(inputs == NO_CONTEXT, self.vocabulary.id_count, inputs)
        queries = self.network(torch.tensor(ids, device=device))[is_wanted.to(device)]
        for part in queries.split(max(_LOGITS_AT_ONCE // len(self.vocabulary), 1)):
            yield self.network.logits(part)

    def info(self) -> dict[str, Any]:
        size = sum(each.numel() for each in self.network.parameters())
        return super().info() | {"network": self.kind, **self.shape, "parameter_count": size}

    def contents(self) -> Contents:
        weights = self.network.state_dict()
        arrays = {name: each.cpu().numpy().ravel() for name, each in weights.items()}
        about = {"kind": self.kind, "shape": self.shape, "dev_perplexities": self.dev_perplexities}
        return Contents.of(self.vocabulary, about, **arrays)

    @classmethod
    def from_contents(cls, contents: Contents, tokenizer: Tokenizer) -> Self:
        vocabulary, shape = contents.vocabulary(), contents.field("shape", dict[str, int])
        check(shape.keys() == {"dimensions", "order" if cls is LogBilinear else "layers"}, "shape")
        with torch.device("meta"):  # Nothing is allocated until the file is known to have it.
            network = cls.network_class(len(vocabulary), dropout=0, **_checked(shape))
        weights = {
            name: torch.tensor(contents.array(name, np.float32, size=each.numel())).view(each.shape)
            for name, each in network.state_dict().items()
        }
        network.load_state_dict(weights, assign=True)
        model = cls.__new__(cls)
        model._set_up(vocabulary, tokenizer, network.eval(), shape)
        model.dev_perplexities = contents.field("dev_perplexities", list[float])
        return model

    def __repr__(self) -> str:
        shape = ", ".join(f"{name} {value}" for name, value in self.shape.items())
        return f"<{type(self).__name__}: {shape}, {self.vocabulary!r}>"


class LogBilinear(TrainedModel):
    """The log-bilinear model: a sum of the last words' vectors predicts the next word's vector.

    Args:
        text: The training text, in any form that `NgramCounter` takes.
        order: One more than the number of words that it looks back at.
        dev: A held-out text. Training stops early by it, and keeps its best epoch.
        dimensions: The length of each word's vector.
        dropout: The share of each vector that is zeroed in training.
        epochs: The most passes over the text.
        learning_rate: The highest that it gets.
        seed: The same seed gives the same model, on the same machine.
        device: PyTorch's name for where to run, such as `"cuda"`.
        **options: `NgramCounter`'s options for the tokenizer, the vocabulary and the encoding.

    Examples:
        >>> from ngramkit.neural import LogBilinear
        >>> model = LogBilinear(["a b", "b c"] * 500, order=2, dimensions=16, epochs=20)
        >>> model.predict("a", top=1)[0][0]
        'b'
    """

    kind, network_class = "log-bilinear", LogBilinearNetwork

    def __init__(
        self,
        text: Text,
        order: int = 10,
        *,
        dev: Text | None = None,
        dimensions: int = 128,
        dropout: float = 0.2,
        epochs: int = 12,
        learning_rate: float = 0.004,
        seed: int = 0,
        device: str = "cpu",
        **options: Any,
    ) -> None:
        shape = {"dimensions": dimensions, "order": order}
        self._train(
            text, dev, shape, dropout, Schedule(epochs, learning_rate, seed), device, options
        )

    @property
    def word_vectors(self) -> WordVectors:
        """The vectors that it has learned, as `WordVectors`."""
        count = self.vocabulary.end
        vectors = self.network.embedding.weight[:count].detach().cpu().numpy().copy()
        return WordVectors(self.vocabulary[:count], vectors)


class Recurrent(TrainedModel):
    """A recurrent model, an LSTM, whose state carries the whole sentence so far.

    Args:
        text: The training text, in any form that `NgramCounter` takes.
        layers: How many LSTMs are stacked.
        dev: A held-out text. Training stops early by it, and keeps its best epoch.
        dimensions: The length of each word's vector, and of the state.
        dropout: The share of each vector that is zeroed in training.
        epochs: The most passes over the text.
        learning_rate: The highest that it gets.
        seed: The same seed gives the same model, on the same machine.
        device: PyTorch's name for where to run, such as `"cuda"`.
        **options: `NgramCounter`'s options for the tokenizer, the vocabulary and the encoding.

    Examples:
        >>> from ngramkit.neural import Recurrent
        >>> model = Recurrent(["a x b", "c x d"] * 500, dimensions=32, epochs=20)
        >>> model.predict("<s> c x", top=1)[0][0]
        'd'
    """

    kind, network_class = "recurrent", RecurrentNetwork

    def __init__(
        self,
        text: Text,
        *,
        layers: int = 1,
        dev: Text | None = None,
        dimensions: int = 256,
        dropout: float = 0.3,
        epochs: int = 12,
        learning_rate: float = 0.004,
        seed: int = 0,
        device: str = "cpu",
        **options: Any,
    ) -> None:
        shape = {"dimensions": dimensions, "layers": layers}
        self._train(
            text, dev, shape, dropout, Schedule(epochs, learning_rate, seed), device, options
        )


def _checked(shape: dict[str, int]) -> dict[str, int]:
    for name, value in shape.items():
        require_whole(name, value, *_LIMITS[name])
    return {name: int(value) for name, value in shape.items()}
