"""Tagging files: CoNLL-U gets a column filled in, and any other text becomes word/TAG."""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

from ngramkit.errors import require
from ngramkit.jobs.tagging.tagger import Tagger
from ngramkit.text.inputs import inputs
from ngramkit.text.pipeline import Buffered, blocks_of_records, tokenized_blocks
from ngramkit.text.records.conllu import Conllu
from ngramkit.text.records.opening import open_records
from ngramkit.text.source import Source
from ngramkit.text.tokenizers.tokenizer import Tokenizer
from ngramkit.text.treebanks import tag_column, trees_in


def tagged_text(
    tagger: Tagger,
    text: Source,
    tokenizer: Tokenizer,
    column: str | None,
    *,
    tags_only: bool,
    needs_conllu: bool,
) -> Iterator[str]:
    """The output for some files, a part at a time. With ids, each line starts with one."""
    filled = tag_column(column or tagger.field)
    template = "{1}" if tags_only else "{0}/{1}"

    def lines(sentences: list[list[str]], ids: Sequence[Any]) -> Iterator[str]:
        for pairs, own_id in zip(tagger.tag_sents(sentences), ids, strict=True):
            printed_id = "" if own_id is None else " ".join(str(own_id).split())
            start = f"{printed_id}\t" if text.ids else ""
            if pairs:
                yield start + " ".join(template.format(*pair) for pair in pairs) + "\n"

    for source in inputs(text):
        records, batches = open_records(source)
        require(
            not needs_conllu or (isinstance(records, Conllu) and not tags_only),
            "the output is named as CoNLL-U, but would be lines of text; end its name in .txt",
        )
        if not isinstance(records, Conllu):
            blocks = Buffered([blocks_of_records(records, batches)])
            for block in tokenized_blocks(blocks, tokenizer, source.codec):
                sentences = block.token_lists()
                ids = block.ids_of(block.line_rows()) if text.ids else [None] * len(sentences)
                yield "".join(lines(sentences, ids))
            continue
        for trees in batched(trees_in(records, batches), 1000, strict=False):
            sentences = [tree.column("form") for tree in trees]
            if tags_only:
                yield "".join(lines(sentences, [tree.id for tree in trees]))
                continue
            for tree, pairs in zip(trees, tagger.tag_sents(sentences), strict=True):
                yield tree.with_column(filled, [tag for _, tag in pairs])
