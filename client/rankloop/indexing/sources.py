"""Streams the records of each kind of input."""

import codecs
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import ijson

from rankloop.errors import BadInput
from rankloop.indexing import documents
from rankloop_common.tabular import Format, UnreadableFile, read_rows

_ROW_FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".tab": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_PARQUET_ROWS = 256


class Record(NamedTuple):
    place: str
    """Where it stands in the input, for messages: `line 7`."""
    fields: dict[str, Any]


@dataclass(frozen=True)
class Source:
    """An input. What its kind says about its records saves a guess."""

    records: Iterator[Record]
    cells: bool = False
    """Whether every value is a spreadsheet's text, whose type is yet to be found."""
    documents: bool = False
    id_field: str | None = None
    text_fields: tuple[str, ...] = ()


def open_source(path: Path, must_be_whole: bool) -> Source:
    """With `must_be_whole`, a table whose last row is short is taken to have been cut off."""
    suffix = path.suffix.lower()
    if not path.exists():
        raise BadInput("There is no such file or folder.")
    if (path / "corpus.jsonl").is_file():
        return Source(_rows(path / "corpus.jsonl", "jsonl"), text_fields=("title", "text"))
    if path.is_dir() or suffix in documents.SUFFIXES:
        return Source(_documents(path), False, True, "path", ("title", "text"))
    if _ROW_FORMATS.get(suffix) == "csv":
        return Source(_table(path, must_be_whole), cells=True)
    if suffix in _ROW_FORMATS:
        return Source(_rows(path, "jsonl"))
    if suffix == ".json":
        return Source(_json(path))
    if suffix in (".parquet", ".pq"):
        return Source(_parquet(path))
    raise BadInput(
        "Its name must end in .jsonl, .json, .csv, .tsv, .parquet, .md, .html or .txt. "
        "Save a spreadsheet as CSV, and unpack an archive."
    )


def _rows(path: Path, format: Format) -> Iterator[Record]:
    with path.open("rb") as file:
        try:
            for row in read_rows(file, format)[1]:
                if row.problem:
                    raise BadInput(f"line {row.line}: {row.problem}")
                yield Record(f"line {row.line}", row.fields)
        except UnreadableFile as error:
            raise BadInput(str(error)) from error


def _table(path: Path, must_be_whole: bool) -> Iterator[Record]:
    place, width, widest = "", 0, 0
    for place, cells in _rows(path, "csv"):
        fields = {name.lower(): cell.strip().replace("\r\n", "\n") for name, cell in cells.items()}
        if len(fields) < len(cells):
            raise BadInput("Two columns' names differ only in letter case.")
        width, widest = len(fields), max(widest, len(fields))
        # Files that were joined repeat the header.
        if any(cell.lower().lstrip("\ufeff") != name for name, cell in fields.items()):
            yield Record(place, {name: cell for name, cell in fields.items() if cell})
    if must_be_whole and width < widest:
        raise BadInput(f"{place}: The last row lacks cells. Was the file cut off?")


def _json(path: Path) -> Iterator[Record]:
    number = 0
    with path.open("rb") as file:
        try:
            for number, item in enumerate(_json_items(file), 1):
                if not isinstance(item, dict):
                    raise BadInput(f"record {number}: It is not a JSON object.")
                yield Record(f"record {number}", item)
        except (ijson.JSONError, UnicodeDecodeError) as error:
            # The parser's words go on to quote the text at fault.
            cause = str(error).removeprefix("b'").rpartition("(right here)")[0][:200] or error
            where = f" after record {number}" if number else ""
            raise BadInput(f"The file is not valid JSON in UTF-8{where}: {cause}") from error


def _json_items(file: BinaryIO) -> Iterator[Any]:
    """The items of an array, of the one array in an object, of an object of records by id, or
    else the objects that follow one another."""
    start = len(codecs.BOM_UTF8) * (file.read(3) == codecs.BOM_UTF8)
    file.seek(start)
    events = ijson.parse(file, multiple_values=True)
    prefix: str | None = "item" if next(events)[1] == "start_array" else _where_records_are(events)
    file.seek(start)
    if prefix is None:
        yield from ({"id": key, **record} for key, record in ijson.kvitems(file, ""))
    else:
        yield from ijson.items(file, prefix, multiple_values=True)


def _where_records_are(events: Iterator[tuple[str, str, Any]]) -> str | None:
    """Reads the first object, and gives the records' prefix, or None if they are its values."""
    key, lists, kinds, has_id = None, set(), set(), False
    for prefix, event, value in events:
        if (prefix, event) == ("", "end_map"):
            break
        if (prefix, event) == ("", "map_key"):
            key, has_id = value, has_id or value.lower() in ("id", "_id")
            kinds.add(next(events)[1])
        elif event == "start_map" and prefix == f"{key}.item":
            lists.add(prefix)
    if next(events, None):
        return ""
    if len(lists) + has_id > 1:
        raise BadInput("It isn't clear which objects are the records. Save them as one JSON array.")
    return lists.pop() if lists else None if kinds == {"start_map"} else ""


def _parquet(path: Path) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            batches = file.iter_batches(_PARQUET_ROWS, use_threads=False)
            rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
            for number, row in enumerate(rows, 1):
                row.pop("__index_level_0__", None)  # The row's place in a pandas frame.
                yield Record(f"row {number}", row)
    except (pyarrow.ArrowException, ValueError, KeyError) as error:
        raise BadInput(f"The file can't be read as Parquet: {error}") from error


def _documents(path: Path) -> Iterator[Record]:
    root = path if path.is_dir() else path.parent
    for file in _files_under(path) if path.is_dir() else [path]:
        name = file.relative_to(root).as_posix()
        try:
            title, text = documents.read(file)
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from error
        yield Record(name, {"path": name, "title": title, "text": text})


def _files_under(root: Path) -> Iterator[Path]:
    """A folder that can't be listed is an error: its files would seem to be gone."""

    def fail(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(root, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and Path(name).suffix.lower() in documents.SUFFIXES:
                yield Path(folder, name)
