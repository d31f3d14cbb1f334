"""ngramkit against its peers, side by side: python reports/benchmark CORPUS_FOLDER

The folder holds train.txt and test.txt. The tables in docs/speed.md and the chart are rewritten.
"""

import os
import shelve
import tempfile
import warnings
from pathlib import Path

import calls
import click
import filtering
import large
import packing
import processes
import publishing
import sources
import width

GROUPS = {
    "training": processes.training,
    "sources": sources.rows,
    "evaluation": processes.evaluation,
    "calls": calls.rows,
    "packing": packing.building,
    "packed": packing.scoring,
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
    help="Measure just these groups. The docs are rewritten once --work has them all.",
)
@click.option("--work", type=click.Path(exists=True), help="Keep models and results here.")
def main(corpus, only, work):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(work or folder)
        with shelve.open("results") as results:
            for name in only or [*GROUPS, "width"]:
                results[name] = width.table(corpus) if name == "width" else measured(name, corpus)
            if len(results) > len(GROUPS):
                rows = [row for name in GROUPS for row in results[name]]
                publishing.publish(rows, results["width"])


def measured(group, corpus):
    rows = []
    for row in GROUPS[group](corpus):
        print(publishing.table_line(row), flush=True)
        rows.append(row)
    return rows


if __name__ == "__main__":
    main()
