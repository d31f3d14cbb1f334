"""The trainer that both networks share: AdamW on batches of sentences of like length."""

import copy
import logging
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ngramkit.engine.array_types import Ids, Integers
from ngramkit.errors import require
from ngramkit.neural.networks import Network
from ngramkit.system import progress

_FEWEST_TOKENS, _MOST_TOKENS = 64, 768  # In a batch. A short text needs small ones, for more steps.
_LONGEST = 200  # A longer sentence is trained on in pieces.
_CUT_SHARE = 0.02  # Of the sentences: those that lose their start, to teach having no context.
_WEIGHT_DECAY = 0.1
_PATIENCE = 3  # Epochs with no gain on the dev text, after which training stops.
_SAMPLED_WORDS = 1000  # About how many words stand in for a larger vocabulary in the softmax.


class Schedule(NamedTuple):
    epochs: int
    learning_rate: float
    seed: int


def train(
    network: Network, stream: Ids, schedule: Schedule, dev_perplexity: Callable[[], float] | None
) -> list[float]:
    """Fit the network, and keep its best epoch. Returns each epoch's dev perplexity."""
    random, device = np.random.default_rng(schedule.seed), network.biases.device
    word_count = len(network.biases)  # It is also the id of <s>.
    counts = torch.tensor(np.bincount(stream)[:word_count], device=device).float()
    counts = functional.pad(counts, (0, word_count - len(counts))).clamp(min=0.5)
    network.biases.data = (counts / counts.sum()).log()  # So it starts as the unigram model.
    chances = (_SAMPLED_WORDS * counts.sqrt() / counts.sqrt().sum()).clamp(max=1)
    batch_tokens = min(max(len(stream) // 300, _FEWEST_TOKENS), _MOST_TOKENS)
    is_sampled = word_count > 2 * _SAMPLED_WORDS

    matrices = [each for each in network.parameters() if each.ndim > 1]
    biases = [each for each in network.parameters() if each.ndim == 1]
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": biases, "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
    perplexities: list[float] = []
    best_weights, total, done = None, schedule.epochs * len(stream), 0
    with progress.task("Training", total) as advance:
        for epoch in range(1, schedule.epochs + 1):
            network.train()
            for inputs, targets, is_target in _batches(stream, word_count, batch_tokens, random):
                size = int(is_target.sum())
                # The rate rises for the first twentieth of the run, and then falls to 0.
                elapsed, done = (done + size / 2) / total, done + size
                for group in optimizer.param_groups:
                    group["lr"] = schedule.learning_rate * min(20 * elapsed, 1 - elapsed)
                queries = network(inputs.to(device))[is_target.to(device)]
                words = targets[is_target].to(device)
                if is_sampled:
                    loss = _sampled_loss(network, queries, words, chances)
                else:
                    loss = functional.cross_entropy(network.logits(queries), words, reduction="sum")
                optimizer.zero_grad()
                (loss / batch_tokens).backward()  # type: ignore[no-untyped-call]
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1, foreach=True)
                optimizer.step()
                advance(size)
            network.eval()
            require(network.biases.isfinite().all(), "training diverged; lower the learning_rate")
            if dev_perplexity is None:
                continue
            perplexities.append(dev_perplexity())
            logging.getLogger("ngramkit").info(
                "epoch %d: dev perplexity %.1f", epoch, perplexities[-1]
            )
            best_epoch = 1 + int(np.argmin(perplexities))
            if best_epoch == epoch:
                best_weights = copy.deepcopy(network.state_dict())
            elif epoch - best_epoch >= _PATIENCE:
                break
    if best_weights is not None:
        network.load_state_dict(best_weights)
    network.zero_grad()
    return perplexities


def _sampled_loss(network: Network, queries: Tensor, words: Tensor, chances: Tensor) -> Tensor:
    """Cross-entropy, with the softmax's denominator estimated from a sample (Jean et al. 2015).

    Each word is in the sample with its own chance, and then counts for 1 / chance words.
    """
    (sample,) = (torch.rand_like(chances) < chances).nonzero(as_tuple=True)
    both = torch.cat([words, sample])  # One look-up, as each makes a gradient for the whole table.
    own, sampled = network.embedding(both).split([len(words), len(sample)])
    true_logits = (queries * own).sum(dim=1) + network.biases[words]
    logits = functional.linear(queries, sampled, network.biases[sample] - chances[sample].log())
    others = logits.masked_fill_(sample == words[:, None], -math.inf).logsumexp(dim=1)
    return functional.softplus(others - true_logits).sum()


def _batches(
    stream: Ids, begin: int, batch_tokens: int, random: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """One epoch's inputs, targets, and which of those are not padding: (sentences, positions)."""
    sentence_starts = np.flatnonzero(stream == begin)
    lengths = np.diff(sentence_starts, append=len(stream)) - 1
    is_cut = random.random(len(lengths)) < _CUT_SHARE
    skipped = is_cut * random.integers(lengths)
    starts, lengths = _in_pieces(sentence_starts + skipped, lengths - skipped)
    by_length = np.lexsort([random.random(len(lengths)), lengths])
    batch_numbers = lengths[by_length].cumsum() // batch_tokens
    batches = np.split(by_length, np.flatnonzero(np.diff(batch_numbers)) + 1)
    for number in random.permutation(len(batches)):
        rows = batches[number]
        positions = np.arange(lengths[rows].max() + 1)
        ids = stream.take(starts[rows, None] + positions, mode="clip").astype(np.int64)
        ids[ids[:, 0] != begin, 0] = begin + 1  # No context.
        is_target = positions[1:] <= lengths[rows, None]
        yield torch.tensor(ids[:, :-1]), torch.tensor(ids[:, 1:]), torch.tensor(is_target)


def _in_pieces(starts: Integers, lengths: Integers) -> tuple[Integers, Integers]:
    counts = -(-lengths // _LONGEST)
    offsets = _LONGEST * (np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts))
    return starts.repeat(counts) + offsets, np.minimum(lengths.repeat(counts) - offsets, _LONGEST)
