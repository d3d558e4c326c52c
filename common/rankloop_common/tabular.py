"""Streams the rows of CSV, TSV and JSON Lines files, as people save them.

No message quotes the file's text.
"""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Set
from itertools import chain, islice
from operator import eq
from statistics import mode
from typing import Any, BinaryIO, Literal, NamedTuple

import msgspec

Format = Literal["csv", "jsonl"]

MAX_LINE_CHARACTERS = 16 << 20
_DELIMITERS = ",;\t|"
_SAMPLE_LINES = 100
_TITLE_ROWS = 10
_SAMPLE_CHARACTERS = 1 << 20
# What a spreadsheet may run. Apostrophes before it count too, so that the guard can be undone.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_INFINITE = re.compile(r"[:,\[] ?-?Infinity ?[,}\]]")

csv.field_size_limit(MAX_LINE_CHARACTERS)


class UnreadableFile(ValueError):
    """The file, or the rest of it, can't be read. The message names the cause."""


class Row(NamedTuple):
    line: int
    """The line on which it starts, from 1."""
    fields: dict[str, Any]
    """By column or key. A CSV's values are all text, exactly as its cells hold them."""
    problem: str = ""
    """Why this one row can't be read. It then has no fields."""


class _Layout(NamedTuple):
    delimiter: str
    header_line: int
    header: list[str]
    familiar: bool
    """Whether the header has at least two of the names that the caller expects."""
    fit: float
    """The share of the sample's rows, from the header on, that have as many cells as it has."""


def read_rows(
    file: BinaryIO,
    format: Format | None = None,
    *,
    required: Collection[str] = (),
    optional: Collection[str] = (),
) -> tuple[Format, Iterator[Row]]:
    """The file's format, and its rows without the empty ones. Both steps raise `UnreadableFile`.

    With no `format`, a file that starts with `{` is JSON Lines. A CSV's header is the first row
    with all the `required` columns. If there are none, it is the first that spans the table, unless
    `optional` names point to another. Names in `required` and `optional` match in any letter case;
    others stay as the file spells them. JSON's NaN, as Python writes a missing value, is null.
    """
    lines = _lines(file)
    sample = _sample(lines)
    start = "".join(sample).lstrip()
    format = format or ("jsonl" if start.startswith(("{", "[{", "[\n", "[\r")) else "csv")
    known = {name.casefold(): name for name in (*required, *optional)}
    if not start and next(lines, None) is None:
        return format, iter(())
    if format == "csv":
        layout = _find_layout(sample, required, known.keys())
        return format, _csv_rows(chain(sample, lines), layout, known)
    if start.startswith("["):
        raise UnreadableFile("The file is one JSON array. Save it with one JSON object a line.")
    return format, _json_rows(chain(sample, lines), known)


def guard_formula(cell: str) -> str:
    """`cell`, behind an apostrophe if a spreadsheet might take it for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguard_formula(cell: str) -> str:
    """Undoes `guard_formula` exactly."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _lines(file: BinaryIO) -> Iterator[str]:
    # Bytes that are not UTF-8 become lone surrogates, so that their line can be named.
    text = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="")
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise UnreadableFile(f"Line {number} is past {MAX_LINE_CHARACTERS:,} characters.")
            try:
                line.encode()
            except UnicodeEncodeError:
                raise UnreadableFile(
                    f"Line {number} is not UTF-8. Save the file as UTF-8 text "
                    '(in a spreadsheet, as "CSV UTF-8").'
                ) from None
            yield line
    finally:
        if not file.closed:
            text.detach()  # The file stays the caller's to close.


def _sample(lines: Iterator[str]) -> list[str]:
    """The first lines, up to a bound on those that are not empty."""
    sample, filled, size = [], 0, 0
    for line in lines:
        sample.append(line)
        filled, size = filled + (not line.isspace()), size + len(line)
        if filled == _SAMPLE_LINES or size > _SAMPLE_CHARACTERS:
            break
    return sample


def _json_rows(lines: Iterable[str], known: dict[str, str]) -> Iterator[Row]:
    decode = msgspec.json.Decoder(dict[str, Any]).decode
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            # Files that were joined keep each one's byte order mark.
            found = decode(_nan_as_null(line.removeprefix("\ufeff")))
        except (ValueError, RecursionError):
            hint = " Write Infinity as null." * bool(_INFINITE.search(line))
            yield Row(number, {}, f"The line is not a valid JSON object.{hint}")
            continue
        fields = {known.get(key.casefold(), key): value for key, value in found.items()}
        if len(fields) < len(found):
            yield Row(number, {}, "Two keys differ only in letter case.")
        else:
            yield Row(number, fields)


def _nan_as_null(line: str) -> str:
    if "NaN" not in line:
        return line
    return json.dumps(json.loads(line, parse_constant=lambda n: None if n == "NaN" else float(n)))


def _csv_rows(lines: Iterable[str], layout: _Layout, known: dict[str, str]) -> Iterator[Row]:
    rows = _split(lines, layout)
    line, header = next(rows)
    header = header[: _extent(header)]
    keys = [*map(_key, header)]
    names = [known.get(key, cell.strip()) for key, cell in zip(keys, header, strict=True)]
    if len(set(filter(None, names))) < len([*filter(None, names)]):
        raise UnreadableFile(f"The header, on line {line}, names a column twice.")
    for line, cells in rows:
        extent = _extent(cells)
        if extent > len(names):
            yield Row(line, {}, "The row has more cells than the header. Is a quote missing?")
        elif extent == len(keys) and all(map(eq, map(_key, cells), keys)):
            continue  # Files that were joined repeat the header.
        elif extent:
            yield Row(line, {n: cell for n, cell in zip(names, cells, strict=False) if n})


def _split(lines: Iterable[str], layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row, from the header on."""
    taken: list[str] = []

    def taking() -> Iterator[str]:
        for text in islice(lines, layout.header_line - 1, None):
            taken.append(text)
            yield text

    # `a, b` in the header says that a space after a delimiter is not a part of the cell.
    spaced = len(layout.header) > 1 and all(cell.startswith(" ") for cell in layout.header[1:])
    reader = csv.reader(taking(), delimiter=layout.delimiter, skipinitialspace=spaced, strict=True)
    line = layout.header_line
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if (cells is None or len(taken) > 1) and (plain := _as_plain_tsv(taken, layout)):
            yield from enumerate(plain, line)
        elif cells is None:
            raise UnreadableFile(
                f"The row on line {line} has a quote that is not closed, or text after a closing "
                'quote. Put such a cell in quotes, and write each quote inside it twice ("").'
            )
        else:
            yield line, cells
        line += len(taken)
        taken.clear()


def _as_plain_tsv(lines: list[str], layout: _Layout) -> list[list[str]] | None:
    """Plain TSV has no quoting. If each line is a whole row, a quote was a part of its text."""
    if layout.delimiter != "\t":
        return None
    rows = [line.rstrip("\r\n").split("\t") for line in lines]
    filled = (cells for cells in rows if _extent(cells))
    return rows if all(cells[0] and len(cells) == len(layout.header) for cells in filled) else None


def _find_layout(sample: list[str], required: Collection[str], known: Set[str]) -> _Layout:
    layouts = [found for each in _DELIMITERS if (found := _layout(sample, each, required, known))]
    if not layouts:
        columns = f" with the columns {', '.join(required)}" if required else ""
        raise UnreadableFile(f"The file's first lines have no header{columns}.")

    def merit(layout: _Layout) -> tuple[bool, bool, float, int]:
        # A delimiter that only turns up in some of the texts is not the table's.
        splits = len(layout.header) > 1 and (layout.fit > 0.8 or layout.header_line == 1)
        return (
            splits or layout.familiar,
            layout.familiar,
            layout.fit if splits else 0,
            -layout.header_line,
        )

    best, *others = sorted(layouts, key=merit, reverse=True)
    if others and merit(best) == merit(others[0]) and merit(best)[0]:
        raise UnreadableFile(
            f"Both {best.delimiter!r} and {others[0].delimiter!r} could be the delimiter. "
            "Put the header's names in quotes."
        )
    return best


def _layout(
    sample: list[str], delimiter: str, required: Collection[str], known: Set[str]
) -> _Layout | None:
    """Where the header is, if `delimiter` is the file's."""
    reader = csv.reader(sample, delimiter=delimiter)
    rows, line = [], 1
    try:
        for cells in reader:
            if _extent(cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error:
        return None
    wanted = {name.casefold() for name in required}
    found = [known & set(map(_key, cells)) for _, cells in rows]
    if wanted:
        at = next((at for at, names in enumerate(found) if wanted <= names), None)
    else:
        at = _likeliest_header([cells for _, cells in rows], [*map(len, found)])
    if at is None:
        return None
    line, header = rows[at]
    fit = sum(len(cells) == len(header) for _, cells in rows[at:]) / (len(rows) - at)
    return _Layout(delimiter, line, header, len(found[at]) > 1, fit)


def _likeliest_header(rows: list[list[str]], known_names: list[int]) -> int | None:
    """Width alone is misled by a comma in a title, and by rows that have too many cells."""
    # The last of equally common widths wins, since titles stand at the top.
    width = mode(map(_extent, reversed(rows))) if rows else 0
    spanning = [at for at, cells in enumerate(rows) if _spans(cells, width)]
    named = [at for at, count in enumerate(known_names[:_TITLE_ROWS]) if count > 1]
    if named and spanning and not known_names[spanning[0]]:
        return named[0]
    return min(spanning + named, default=None)


def _spans(cells: list[str], width: int) -> bool:
    """Whether a row could name the columns. The first may have no name, as an index has none."""
    extent = _extent(cells)
    return extent >= width and 2 * sum(map(bool, cells[1:extent])) >= extent - 1


def _key(name: str) -> str:
    return name.strip().strip('"\ufeff').casefold()


def _extent(cells: list[str]) -> int:
    """How many cells there are, up to the last that is not blank."""
    extent = len(cells)
    while extent and not cells[extent - 1].strip():
        extent -= 1
    return extent
