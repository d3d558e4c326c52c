"""Streams the records of each kind of input."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rankloop.errors import BadInput
from rankloop.indexing import documents
from rankloop.indexing.json_records import json_records
from rankloop_common.tabular import Format, UnreadableFile, read_rows

if TYPE_CHECKING:
    from pyarrow import RecordBatch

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


def open_source(path: Path, likely_names: Collection[str], must_be_whole: bool) -> Source:
    """`likely_names` tell a table's header from a title above it. With `must_be_whole`, a table
    whose last row is short is taken to have been cut off."""
    suffix = path.suffix.lower()
    if not path.exists():
        raise BadInput("There is no such file or folder.")
    if (path / "corpus.jsonl").is_file():
        return Source(_rows(path / "corpus.jsonl", "jsonl"), text_fields=("title", "text"))
    if path.is_dir() or suffix in documents.SUFFIXES:
        return Source(_documents(path), False, True, "path", ("title", "text"))
    if _ROW_FORMATS.get(suffix) == "csv":
        return Source(_table(path, likely_names, must_be_whole), cells=True)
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


def _rows(path: Path, format: Format, likely_names: Collection[str] = ()) -> Iterator[Record]:
    with path.open("rb") as file:
        try:
            for row in read_rows(file, format, optional=likely_names)[1]:
                if row.problem:
                    raise BadInput(f"line {row.line}: {row.problem}")
                yield Record(f"line {row.line}", row.fields)
        except UnreadableFile as error:
            raise BadInput(str(error)) from error


def _table(path: Path, likely_names: Collection[str], must_be_whole: bool) -> Iterator[Record]:
    place, width, widest = "", 0, 0
    for place, cells in _rows(path, "csv", likely_names):
        fields = {name.lower(): cell.strip().replace("\r\n", "\n") for name, cell in cells.items()}
        if len(fields) < len(cells):
            raise BadInput("Two columns' names differ only in letter case.")
        if not widest and _is_data([*fields]):
            raise BadInput("Its first row is no header. Add one that names the columns: id, text.")
        width, widest = len(fields), max(widest, len(fields))
        yield Record(place, {name: cell for name, cell in fields.items() if cell})
    if must_be_whole and width < widest:
        raise BadInput(f"{place}: The last row lacks cells. Was the file cut off?")


def _is_data(names: list[str]) -> bool:
    """A number can name the first column only where all are numbered, as pandas does."""
    return bool(names) and names[0].isdecimal() and not all(map(str.isdecimal, names))


def _json(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        for number, record in enumerate(json_records(file), 1):
            yield Record(f"record {number}", record)


def _parquet(path: Path) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            batches = map(_for_python, file.iter_batches(_PARQUET_ROWS, use_threads=False))
            rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
            for number, row in enumerate(rows, 1):
                row.pop("__index_level_0__", None)  # The row's place in a pandas frame.
                yield Record(f"row {number}", row)
    except (pyarrow.ArrowException, ValueError, KeyError) as error:
        raise BadInput(f"The file can't be read as Parquet: {error}") from error


def _for_python(batch: "RecordBatch") -> "RecordBatch":
    """Python has no nanoseconds, and would widen the 32-bit float 0.1 to 0.10000000149."""
    import pyarrow

    def fitted(column: Any) -> Any:
        if pyarrow.types.is_float32(column.type):
            return column.cast("string").cast("float64")
        if pyarrow.types.is_timestamp(column.type) and column.type.unit == "ns":
            return column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
        return column

    return pyarrow.record_batch([*map(fitted, batch.columns)], names=batch.schema.names)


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
