"""The two networks. Each turns a word's history into a vector q, and then

    P(w | history) = softmax(r_w · q + b_w)

where r_w is the same embedding that stands for w in a history (Press and Wolf 2017).
"""

from torch import Tensor, nn, zeros
from torch.nn import functional


class Network(nn.Module):
    """Its inputs are the ids of the `word_count` words, then `<s>`, then one for no context."""

    def __init__(self, word_count: int, dimensions: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(word_count + 2, dimensions)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        self.biases = nn.Parameter(zeros(word_count))
        self.dropout = nn.Dropout(dropout)

    def forward(self, inputs: Tensor) -> Tensor:
        """From ids (sentences, positions) to q, for the word after each."""
        queries: Tensor = self.dropout(self.summarise(self.dropout(self.embedding(inputs))))
        return queries

    def summarise(self, embedded: Tensor) -> Tensor:
        """At each position, combine the embeddings up to and with that one."""
        raise NotImplementedError

    def logits(self, queries: Tensor) -> Tensor:
        return functional.linear(queries, self.embedding.weight[: len(self.biases)], self.biases)


class LogBilinearNetwork(Network):
    """q = Σ C_i r_(word i back), with a matrix C_i for each distance (Mnih and Hinton 2007)."""

    def __init__(self, word_count: int, dimensions: int, dropout: float, order: int) -> None:
        super().__init__(word_count, dimensions, dropout)
        self._context = order - 1
        self.matrices = nn.Linear(self._context * dimensions, dimensions, bias=False)

    def summarise(self, embedded: Tensor) -> Tensor:
        # Before the start marker there are only zeros.
        padded = functional.pad(embedded, (0, 0, self._context - 1, 0))
        windows = padded.unfold(1, self._context, 1).transpose(2, 3)
        queries: Tensor = self.matrices(windows.flatten(2))
        return queries


class RecurrentNetwork(Network):
    """q is the output of an LSTM that has read the sentence so far (Sundermeyer et al. 2012)."""

    def __init__(self, word_count: int, dimensions: int, dropout: float, layers: int) -> None:
        super().__init__(word_count, dimensions, dropout)
        between_layers = dropout if layers > 1 else 0
        self.lstm = nn.LSTM(
            dimensions, dimensions, layers, batch_first=True, dropout=between_layers
        )

    def summarise(self, embedded: Tensor) -> Tensor:
        outputs: Tensor = self.lstm(embedded)[0]
        return outputs
