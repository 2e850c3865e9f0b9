"""Aligns columns of plain text."""

from collections.abc import Iterable, Sequence

from isaaclab_bench._text import printable


def table(
    rows: Iterable[Sequence[str]], *, headers: Sequence[str] = (), right: Sequence[int] = (), width: int | None = None
) -> str:
    """Return aligned columns. `right` lists those that hold figures, and cells wrap to keep to `width`."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=width or 10_000, highlight=False, color_system=None, force_jupyter=False)
    cells = [[Text(printable(cell)) for cell in row] for row in rows]
    grid = Table(box=None, show_header=bool(headers), padding=(0, 0, 0, 2))
    for index in range(len(headers or cells[0])):
        header = Text(headers[index] if headers else "")
        grid.add_column(header, justify="right" if index in right else "left", overflow="fold")
    for row in cells:
        grid.add_row(*row)
    with console.capture() as captured:
        console.print(grid)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
