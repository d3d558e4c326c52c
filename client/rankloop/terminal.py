"""Tables, JSON, notices and progress bars. Whatever users' text holds, it is printed as text."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import msgspec
from rich import box
from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table
from rich.text import Text

from rankloop.printable import json_text, one_line

if TYPE_CHECKING:
    from rankloop.collection import Hit
    from rankloop.hybrid import Layout

Tell = Callable[[str, int, int | None], None]
"""Is told a stage of long work, how much of it is done, and of how much if that is known."""

_PIPE_WIDTH = 10_000
_SHOWN_CHARACTERS = 140


def notice(message: str) -> None:
    """Tells the user something beside the command's result."""
    print(one_line(message), file=sys.stderr)


def print_json(value: object) -> None:
    print(json_text(msgspec.to_builtins(value)))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of numbers stand to the right. In a pipe, no row is wrapped."""
    cells = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(columns):
        numbers = all(isinstance(row[place], int | float) for row in cells)
        table.add_column(Text(name), justify="right" if numbers else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(_cell, row))
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    with console.capture() as drawn:
        console.print(table)
    print(*(line.rstrip() for line in drawn.get().splitlines()), sep="\n")


def print_record(record: object, as_json: bool) -> None:
    """One mapping or struct, a field a line."""
    if as_json:
        return print_json(record)
    fields = msgspec.to_builtins(record)
    width = max(map(len, fields))
    for name, value in fields.items():
        text = ", ".join(value) if isinstance(value, list | tuple) else _cell(value).plain
        print(f"{name:{width}}  {one_line(text)}".rstrip())
    return None


def print_records(records: Iterable[object], columns: Sequence[str], as_json: bool) -> None:
    plain = msgspec.to_builtins(list(records))
    if as_json:
        print_json(plain)
    else:
        print_table(columns, ([record.get(name) for name in columns] for record in plain))


def print_hits(hits: Sequence["Hit"], layout: "Layout") -> None:
    if not hits:
        return print("Nothing was found.")
    texts = (" ".join(layout.text(hit.data).replace("\n", " · ", 1).split()) for hit in hits)
    shortened = (text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS) for text in texts)
    rows = (
        (rank, f"{hit.score:.4f}", hit.id, text)
        for rank, (hit, text) in enumerate(zip(hits, shortened, strict=True), 1)
    )
    return print_table(("#", "score", "id", "text"), rows)


@contextmanager
def progress() -> Iterator[Tell]:
    """A bar for the present stage, if standard error is a terminal."""
    stages: dict[str, TaskID] = {}
    bar = Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )

    def tell(stage: str, done: int, total: int | None) -> None:
        if stage not in stages:
            while stages:
                bar.remove_task(stages.popitem()[1])
            stages[stage] = bar.add_task(stage, total=total)
        bar.update(stages[stage], completed=done, total=total)

    if bar.disable:
        yield tell
    else:
        with bar:
            yield tell


def _cell(value: object) -> Text:
    if isinstance(value, float):
        return Text(f"{value:.3f}")
    return Text("" if value is None else one_line(value))
