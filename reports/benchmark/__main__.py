"""ngramkit against its peers, side by side: python reports/benchmark CORPUS_FOLDER

The folder holds train.txt and test.txt. The tables in docs/speed.md and the chart are rewritten.
"""

import os
import tempfile
import warnings
from pathlib import Path

import calls
import click
import filtering
import large
import processes
import publishing
import width

GROUPS = {
    "training": processes.training,
    "evaluation": processes.evaluation,
    "calls": calls.rows,
    "filtering": filtering.rows,
    "opengrm": processes.opengrm,
    "large": large.rows,
}


@click.command()
@click.argument("corpus", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option(
    "--only",
    multiple=True,
    type=click.Choice([*GROUPS, "width"]),
    help="Print just these groups, and rewrite nothing.",
)
@click.option("--work", type=click.Path(exists=True), help="Keep and reuse model files here.")
def main(corpus, only, work):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(work or folder)
        rows = []
        for name, measure in GROUPS.items():
            for row in measure(corpus) if name in (only or GROUPS) else []:
                print(publishing.table_line(row), flush=True)
                rows.append(row)
        widths = width.table(corpus) if "width" in only or not only else None
    if not only:
        publishing.publish(rows, widths)


if __name__ == "__main__":
    main()
