"""Printing a table of results."""

from collections.abc import Collection

from ldct_gui.core.report import Table


def print_table(table: Table, keys: Collection[str] | None = None) -> None:
    """Print the columns named in `keys`, or all, leaving out those with no value."""
    columns = []
    for column, cells in zip(table.columns, zip(*table.rows, strict=True), strict=False):
        if (keys is None or column.key in keys) and any(cell is not None for cell in cells):
            texts = [column.title, *map(column.text, cells)]
            pad = str.ljust if isinstance(cells[0], str) else str.rjust
            columns.append([pad(text, max(map(len, texts))) for text in texts])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())
