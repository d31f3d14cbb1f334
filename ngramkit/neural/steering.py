"""Shallow fusion: one of our models steers the `generate` of transformers."""

import json
import math

import numpy as np
import torch
from torch import Tensor

from ngramkit.engine.markers import NOT_FOUND
from ngramkit.errors import NgramError, require
from ngramkit.models.language_model import LanguageModel
from ngramkit.text.tokenizers.pieces import TokenizerJson

# How the common tokenizers spell the token that ends a text.
_END_TOKENS = "<|endoftext|>", "</s>", "<eos>", "<|end_of_text|>", "<|eot_id|>", "<|im_end|>"
_LEAST = 1e-30  # A probability of 0 counts as this, so that some token can always be chosen.


def logits_processor(model: LanguageModel, weight: float = 0.3) -> Steering:
    """Let a model steer transformers' `generate`: each score gains `weight * ln P(token | text)`.

    Args:
        model: A model that was trained with the generating model's tokenizer.
        weight: How much it counts. With 0, nothing changes.

    Returns:
        A function for `generate(..., logits_processor=[...])`.

    Examples:
        >>> import ngramkit as nk
        >>> from ngramkit.neural import Pretrained, logits_processor
        >>> import torch
        >>> gpt2 = Pretrained("distilbert/distilgpt2")
        >>> counter = nk.NgramCounter(["Call me Ishmael"], 3, tokenizer=gpt2.tokenizer)
        >>> steering = [logits_processor(nk.NgramModel(counter), weight=2)]
        >>> call_me = torch.tensor([[14134, 502]])
        >>> ids = gpt2.network.generate(call_me, max_new_tokens=3, logits_processor=steering)
        >>> gpt2.tokenizer.join([gpt2.vocabulary[number] for number in ids[0]])
        'Call me Ishmael'
    """
    return Steering(model, weight)


class Steering:
    """Tokens that are not text, such as Whisper's languages and timestamps, keep their share.

    A special one starts the history afresh, and any other is left out of it.
    """

    def __init__(self, model: LanguageModel, weight: float) -> None:
        tokenizer, vocabulary = model.tokenizer, model.vocabulary
        if not isinstance(tokenizer, TokenizerJson):
            raise NgramError(
                "the model must be trained with the generating model's tokenizer, as "
                "tokenizer=ngramkit.neural.tokenizer_of(name), and with no normalising"
            )
        require(0 <= weight < math.inf, f"the weight must be 0 or more, not {weight}")
        self._model, self._weight = model, weight
        spellings = tokenizer.spellings()
        # By the generating model's id, ours. The last entry serves any higher id.
        self._own_ids = np.full(max(spellings) + 2, NOT_FOUND, np.int32)
        for number, piece in spellings.items():
            self._own_ids[number] = vocabulary.ids.get(piece, vocabulary.unknown)
        self._is_special = np.zeros(len(self._own_ids), np.bool_)
        for token in json.loads(tokenizer.definition).get("added_tokens", []):
            if token["special"] or token["content"] not in vocabulary:
                is_end = token["content"] in _END_TOKENS
                self._own_ids[token["id"]] = vocabulary.end if is_end else NOT_FOUND
                self._is_special[token["id"]] = token["special"]
        self._own_ids[self._own_ids == vocabulary.begin] = NOT_FOUND
        # As in a mixture, the tokens that the model lacks share its <unk> evenly.
        is_unknown = self._own_ids == vocabulary.unknown
        self._shares = np.where(is_unknown, 1 / max(is_unknown.sum(), 1), 1)

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        last = len(self._own_ids) - 1
        require(
            (self._own_ids[scores.shape[1] :] == NOT_FOUND).all(),
            "the steering model has tokens that the generating model lacks; train it with the "
            "generating model's tokenizer",
        )
        columns = np.minimum(np.arange(scores.shape[1]), last)
        words, shares = self._own_ids[columns], self._shares[columns]
        bonuses = np.empty(scores.shape, np.float32)
        for row, ids in enumerate(np.minimum(input_ids.cpu().numpy(), last)):
            start = np.flatnonzero(self._is_special[ids]).max(initial=-1) + 1
            own = self._own_ids[ids[start:]]
            history = np.append(np.int32(self._model.vocabulary.begin), own[own != NOT_FOUND])
            probabilities = self._model.distribution_of_ids(history)[words] * shares
            bonuses[row] = self._weight * np.log(np.fmax(probabilities, _LEAST))
        is_text = torch.tensor(words != NOT_FOUND, device=scores.device)
        steered = scores + torch.tensor(bonuses, device=scores.device, dtype=scores.dtype)
        gain = steered[:, is_text].logsumexp(dim=1) - scores[:, is_text].logsumexp(dim=1)
        return torch.where(is_text, steered, scores + gain.nan_to_num()[:, None])
