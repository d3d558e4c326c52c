"""Tables, JSON, notices and progress bars. Whatever users' text holds, it is printed as text."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from rich import box
from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table
from rich.text import Text

Tell = Callable[[str, int, int | None], None]
"""Is told a stage of long work, how much of it is done, and of how much if that is known."""

_PIPE_WIDTH = 10_000
# What a terminal would obey, or what would turn the rest of its line around.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(value: object) -> str:
    """`value` on one line, with its control characters spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], " ".join(str(value).split()))


def notice(message: str) -> None:
    """Tells the user something beside the command's result."""
    print(one_line(message), file=sys.stderr)


def print_json(value: object) -> None:
    text = json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=False)
    print(
        _CONTROLS.sub(
            lambda found: found[0] if found[0] < " " else json.dumps(found[0])[1:-1], text
        )
    )


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of numbers stand to the right. In a pipe, no row is wrapped."""
    cells = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(columns):
        numbers = all(isinstance(row[place], int | float) for row in cells)
        table.add_column(Text(name), justify="right" if numbers else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(_cell, row))
    Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)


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
