"""The wrapper for a user's own tokenizer."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ngramkit.engine.workspace.workspace import IN_MEMORY, Workspace
from ngramkit.errors import NgramError
from ngramkit.text.blocks import Block
from ngramkit.text.tokenizers.tokenizer import Tokenizer, around_markers

Split = Callable[[str], Iterable[str]]

# Saved files hold their function's tokens for this line, so it must never change.
_SAMPLE = "Mr. O'Neil didn't pay $3.50, (re-running) \"the Café\" #2!"


@dataclass(frozen=True, eq=False)
class Custom(Tokenizer):
    """A user's function from a line to its tokens.

    Code is never saved. A file keeps the function's name and its tokens for a sample line, and
    those tokens identify the function when it is given again. Until then, `function` is None.
    """

    name = "custom"

    function: Split | None = field(repr=False)
    label: str
    sample: tuple[str, ...] | None

    @staticmethod
    def of(function: Any) -> Custom:
        label = getattr(function, "__qualname__", type(function).__qualname__)
        function = getattr(function, "tokenize", function)
        return Custom(function, label, _sample_tokens(function, _SAMPLE))

    @property
    def can_split(self) -> bool:
        return self.function is not None

    def split(self, sentence: str) -> list[str]:
        if self.function is None:
            raise NgramError(
                f"this was made with your own tokenizer, {self.label}, which files cannot hold; "
                "pass it as load(path, tokenizer=...), or pass lists of tokens"
            )
        return around_markers(sentence, partial(self._checked, self.function))

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], workspace: Workspace
    ) -> Iterator[Result]:
        """Run serially, as a user's code may not be thread-safe. Cluster tasks each get a copy."""
        return workspace.map(function, items) if workspace.client else map(function, items)

    def tokenize(
        self, blocks: Iterable[Block], workspace: Workspace = IN_MEMORY
    ) -> Iterator[Block]:
        return self.map(self.by_line, blocks, workspace)

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "label": self.label, "sample": self.sample}

    def _checked(self, function: Split, text: str) -> Iterable[str]:
        found = function(text)
        if isinstance(found, str) or not isinstance(found, Iterable):
            raise NgramError(f"{self.label} must return a list of tokens, not {found!r:.40}")
        return found

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Custom) or self.sample != other.sample:
            return False
        if not (self.function and other.function):
            return True  # One came from a file, so the sample is all there is to compare.
        return _same_function(self.function, other.function)

    def __hash__(self) -> int:
        return hash(self.sample)


def _same_function(one: Split, other: Split) -> bool:
    """Whether they are the same function, or the same method of two objects with equal state."""
    try:
        return one == other or pickle.dumps(one) == pickle.dumps(other)
    except pickle.PicklingError, AttributeError, TypeError:  # Such as a lambda.
        return False


def _sample_tokens(function: Split, line: str) -> tuple[str, ...] | None:
    """The function's tokens for a line, or None if it fails on it."""
    try:
        return tuple(map(str, function(line)))
    except Exception:  # It may be meant for other text, such as DNA or JSON.
        return None
