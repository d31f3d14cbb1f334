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
import growth
import large
import neighbours
import packing
import processes
import publishing
import serial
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
    "neighbours": neighbours.rows,
    "large": large.rows,
}
TABLES = {
    "serial": (serial.table, publishing.publish_serial),
    "growth": (growth.table, publishing.publish_growth),
    "width": (width.table, publishing.publish_widths),
}


@click.command()
@click.argument("corpus", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option(
    "--only",
    multiple=True,
    type=click.Choice([*GROUPS, *TABLES]),
    help="Measure just these groups. Most need the files of earlier ones, from the same --work.",
)
@click.option("--work", type=click.Path(exists=True), help="Keep the models here.")
def main(corpus, only, work):
    warnings.simplefilter("ignore")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every command would compile its imports.
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(work or folder)
        for name in only or [*GROUPS, *TABLES]:
            if name in TABLES:
                measure, publish = TABLES[name]
                publish(measure(corpus))
                continue
            for row in GROUPS[name](corpus):
                print(publishing.table_line(row), flush=True)
                publishing.publish_rows([row])


if __name__ == "__main__":
    main()
