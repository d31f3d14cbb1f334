"""Results that are tables, written as CSV."""

from collections.abc import Iterable

import click
lazy import pandas as pd

from ngramkit.errors import require
from ngramkit.system.format_names import Format, format_of
from ngramkit.system.output import STANDARD_OUTPUT, replacing
from ngramkit.system.spreadsheets import BYTE_ORDER_MARK, as_csv


def csv_name(name: str) -> str:
    require(format_of(name) in (None, Format.CSV, Format.TEXT), f"{name}: this output is CSV")
    return name


output = click.option(
    "--output",
    "table",
    default="-",
    metavar="FILE",
    callback=lambda ctx, parameter, name: csv_name(name),
    help="The CSV file to write.",
)


def write_csv(name: str, parts: Iterable[pd.DataFrame]) -> None:
    """Write the parts of one table as they come."""
    with replacing(name) as file:
        if name != STANDARD_OUTPUT:
            file.write(BYTE_ORDER_MARK)
        for number, part in enumerate(parts):
            file.write(as_csv(part, header=number == 0))
