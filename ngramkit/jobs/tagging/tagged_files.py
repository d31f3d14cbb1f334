"""Tagging files: CoNLL-U gets a column filled in, and any other text becomes word/TAG."""

from collections.abc import Iterator
from itertools import batched

from ngramkit.jobs.tagging.tagger import AS_TYPED, Tagger
from ngramkit.text.inputs import inputs
from ngramkit.text.pipeline import Buffered, blocks_of_records, tokenized_blocks
from ngramkit.text.records.conllu import Conllu
from ngramkit.text.records.opening import open_records
from ngramkit.text.source import Source
from ngramkit.text.tokenizers.tokenizer import Tokenizer
from ngramkit.text.treebanks import column_name, trees_in


def tagged_text(
    tagger: Tagger,
    text: Source,
    tokenizer: Tokenizer | None,
    column: str | None,
    *,
    tags_only: bool,
) -> Iterator[str]:
    """The output for some files, a part at a time."""
    filled = column_name(column or tagger.field)

    def lines(sentences: list[list[str]]) -> str:
        template = "{1}" if tags_only else "{0}/{1}"
        tagged = tagger.tag_sents(filter(None, sentences))
        return "".join(" ".join(template.format(*pair) for pair in each) + "\n" for each in tagged)

    for source in inputs(text):
        records, batches = open_records(source)
        if not isinstance(records, Conllu):
            blocks = Buffered([blocks_of_records(records, batches)])
            for block in tokenized_blocks(blocks, tokenizer or AS_TYPED, source.codec):
                yield lines(block.token_lists())
            continue
        for trees in batched(trees_in(records, batches), 1000, strict=False):
            sentences = [tree.column("form") for tree in trees]
            if tags_only:
                yield lines(sentences)
                continue
            for tree, pairs in zip(trees, tagger.tag_sents(sentences), strict=True):
                yield tree.with_column(filled, [tag for _, tag in pairs])
