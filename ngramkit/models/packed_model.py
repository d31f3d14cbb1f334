"""`PackedModel`: an n-gram model in the packed layout, which is small and quick to score with."""

from functools import cached_property
from typing import Any

import numpy as np

from ngramkit.engine.array_types import Floats
from ngramkit.engine.layouts.packed import GROUP_BITS, Coding, Packed, Plan
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.packing.codebooks import MAX_BITS
from ngramkit.engine.packing.unpacker import unpack_tables
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.formats.ngk import Contents, check
from ngramkit.models.ngram_model import NgramModel, saved_rule_and_settings
from ngramkit.text.tokenizers.tokenizer import Tokenizer


class PackedModel(NgramModel):
    """What `pack` makes. It unpacks its `tables` the first time that it has to list n-grams."""

    layout: Packed

    @classmethod
    def from_contents(cls, contents: Contents, tokenizer: Tokenizer) -> PackedModel:
        """Kernels do not check bounds, so this checks whatever their indexing needs."""
        vocabulary = contents.vocabulary()
        sizes = contents.field("sizes", list[int])
        codings = contents.field("codings", list[tuple[Coding, Coding]])
        check(1 <= len(sizes) == len(codings) <= MAX_ORDER, "sizes")
        check(sizes[0] == vocabulary.id_count and min(sizes) >= 0 and max(sizes) < 2**48, "sizes")
        for bits, has_codebook in (coding for pair in codings for coding in pair):
            check(0 <= bits <= (MAX_BITS if has_codebook else 32), "codings")
        plan = Plan.of(sizes, codings)
        rule, settings = saved_rule_and_settings(contents)
        layout = Packed.of(
            plan,
            contents.array("tags", np.uint8, size=plan.tag_bytes),
            contents.array("records", np.uint8, size=plan.record_bytes),
            contents.array("directory", np.uint16, size=plan.directory_size),
            contents.array("bases", np.int64, size=plan.directory_size >> GROUP_BITS),
            contents.array("codebooks", np.uint32, size=plan.codebook_size),
            rule,
        )
        check(layout.has_sound_directory(), "directory")
        return cls.from_tables(vocabulary, tokenizer, layout, settings)

    def contents(self) -> Contents:
        layout = self.layout
        shapes = map(layout.shape, range(1, self.order + 1))
        codings = [
            [[s.probability_bits, s.probability_indexes > 0], [s.weight_bits, s.weight_indexes > 0]]
            for s in shapes
        ]
        description = {**self._description("packed"), "sizes": self.sizes, "codings": codings}
        names = "tags", "records", "directory", "bases", "codebooks"
        return Contents.of(self.vocabulary, description, **{n: getattr(layout, n) for n in names})

    @cached_property
    def tables(self) -> Tables:
        return unpack_tables(self.layout)

    @property
    def sizes(self) -> list[int]:
        return self.layout.sizes

    def info(self) -> dict[str, Any]:
        return super().info() | {"layout": "packed"}

    def _unigrams(self) -> Floats:
        log10s, _ = self.layout.values(1)
        return 10 ** log10s[: len(self.vocabulary)].astype(np.float64)
