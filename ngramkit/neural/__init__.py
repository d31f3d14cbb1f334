"""Language models that are learned by gradient descent. They need the `neural` extra."""

from ngramkit.system.extras import optional

optional("torch", "neural")  # First, so that its absence is an error that says what to do.

from ngramkit.neural.pretrained import Pretrained, tokenizer_of  # noqa: E402
from ngramkit.neural.steering import logits_processor  # noqa: E402
from ngramkit.neural.trained import LogBilinear, Recurrent  # noqa: E402

__all__ = ["LogBilinear", "Pretrained", "Recurrent", "logits_processor", "tokenizer_of"]
