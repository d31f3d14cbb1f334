"""The command that finds what two texts share."""

import os
from collections.abc import Iterator
from typing import Any

import click
lazy import pandas as pd

from ngramkit.cli import options, tables, terminal, texts
from ngramkit.cli.command import TEXT, command
from ngramkit.errors import require
from ngramkit.system.format_names import checked_format
lazy from ngramkit.engine.workspace.workspace import Workspace
lazy from ngramkit.jobs.shared_passages.comparison import Comparison, Copy


@command()
@click.argument("first", type=TEXT)
@click.argument("second", nargs=-1, required=True, type=TEXT)
@click.option("--order", default=13, help="The fewest tokens in a row that count as shared.")
@click.option("--whole-files", is_flag=True, help="Each file is one document, and not each line.")
@click.option("--all", "lists_all", is_flag=True, help="List documents that share nothing too.")
@click.option("--table", default="-", metavar="FILE", help="The CSV file to write.")
@click.option("--output", help="Copy SECOND here, with each document's share added.")
@click.option("--max-share", default=1.0, help="Leave documents above this out of the --output.")
@click.option("--prefix", default="", help="Put this before the name of the added field.")
@click.option("--skip-bad", is_flag=True, help="Report SECOND's bad records, and go on.")
@click.option("--first-field", metavar="NAME", help="FIRST's --field, if that is another.")
@options.cluster
@options.tokenizing
@options.encoding
@texts.options
def overlap(
    first: str,
    second: tuple[str, ...],
    order: int,
    whole_files: bool,
    lists_all: bool,
    table: str,
    output: str | None,
    max_share: float,
    prefix: str,
    skip_bad: bool,
    first_field: str | None,
    **choices: Any,
) -> None:
    """Find the passages that two texts share, as CSV.

    FIRST is indexed and SECOND is streamed, so make FIRST the smaller. Each line or record is a
    document. The default tokenizer is prose, which ignores case and punctuation.

    \b
    Examples:
      ngramkit overlap essays sources --whole-files --order 8
      ngramkit overlap test.jsonl "crawl/*.jsonl.gz" --max-share 0 --output clean.jsonl.gz
    """
    require(output or max_share == 1, "--max-share needs an --output to leave documents out of")
    is_same = output and os.path.realpath(output) == os.path.realpath(table)
    require(not is_same, "give --table and --output different names")
    checked_format(output or "-")
    tables.csv_name(table)
    tokenizer = options.take_tokenizer(choices, "prose") or "prose"
    options.connect(choices)
    workspace = Workspace(None, choices["temp_dir"], choices.get("client"))
    comparison = Comparison(texts.source(first, first_field), order, tokenizer, (), whole_files)
    copy = Copy(output, max_share, prefix) if output else None
    sources = list(map(texts.source, second))

    def listed(side: str, rows: pd.DataFrame) -> pd.DataFrame:
        rows.insert(0, "side", side)
        return rows if lists_all else rows[rows.longest > 0]

    def parts() -> Iterator[pd.DataFrame]:
        documents = sharing = dropped = 0
        for batch in comparison.stream(sources, copy, skip_bad, workspace):
            shares = batch.shared.shares
            documents, sharing = documents + len(shares), sharing + int((shares > 0).sum())
            dropped += int((shares > max_share).sum())
            if lists_all or shares.any():
                yield listed("second", comparison.table([batch]))
        own = comparison.first_table()
        yield listed("first", own)
        terminal.say(
            f"{(own.longest > 0).sum():,} of the first text's {len(own):,} documents share a "
            f"passage, and {sharing:,} of the second's {documents:,}"
            + (f"; left out {dropped:,}" if output else "")
        )
        if too_short := int(own.tokens.between(1, order - 1).sum()):
            terminal.say(f"{too_short:,} of the first's cannot match, with under {order} tokens")

    tables.write_csv(table, parts())
