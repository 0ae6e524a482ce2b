"""What all results on the terminal share."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Markup is off, since labels and paths are users' text.
console = Console(markup=False, highlight=False, emoji=False)


def show(line: str | Text = "") -> None:
    console.print(line, soft_wrap=True)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """The first `text_columns` are aligned left, and the rest right. No cell is ever cut short."""
    rule = box.SIMPLE_HEAD if console.is_terminal else None
    table = Table(box=rule, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, 1 if rule else 2, 0, 0))
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="left" if number < text_columns else "right")
    for row in rows:
        table.add_row(*map(str, row))
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False, width=None)


def number(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None or value != value else format(value, form)


def span(interval: tuple[float, float] | None, form: str = ".3f") -> str:
    return "-" if interval is None else f"{interval[0]:{form}} to {interval[1]:{form}}"
