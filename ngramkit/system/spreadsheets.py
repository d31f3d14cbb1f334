"""CSV that a spreadsheet opens as it was written."""

from typing import Any

lazy import pandas as pd

# Without a byte-order mark, Excel would not read a file as UTF-8.
BYTE_ORDER_MARK = "\ufeff".encode()
_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def as_csv(table: pd.DataFrame, *, header: bool = True) -> bytes:
    """A table's rows in UTF-8. Text that a spreadsheet would run as a formula gets a leading '."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(as_text)
    text = table.to_csv(index=False, header=header, float_format="%.6g", lineterminator="\n")
    return text.encode(errors="replace")
