"""Reads the queries and the judgments of a BEIR folder."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from rankloop.errors import BadInput
from rankloop.evaluation.judgments import Judged
from rankloop_common.tabular import Format, UnreadableFile, read_rows

T = TypeVar("T", bound=msgspec.Struct)

_MAX_SCORE = 1e6


class _Query(msgspec.Struct, rename={"id": "_id"}):
    id: str | int
    text: str


class _Judgment(msgspec.Struct, rename="kebab"):
    query_id: str
    corpus_id: str
    score: Annotated[float, msgspec.Meta(ge=-_MAX_SCORE, le=_MAX_SCORE)]


def read_judged(folder: Path, split: str = "test") -> dict[str, Judged]:
    """By id, the queries that `qrels/SPLIT.tsv` judges. The others belong to other splits."""
    qrels, queries = folder / "qrels" / f"{split}.tsv", folder / "queries.jsonl"
    if not qrels.exists() and (splits := sorted(path.stem for path in qrels.parent.glob("*.tsv"))):
        raise BadInput(f"{folder} has no split {split}. Give --split one of: {', '.join(splits)}.")
    gains: dict[str, dict[str, float]] = defaultdict(dict)
    for judgment in _read(qrels, "csv", _Judgment):
        gains[judgment.query_id.strip()][judgment.corpus_id.strip()] = judgment.score
    texts = {str(q.id): q.text for q in _read(queries, "jsonl", _Query) if str(q.id) in gains}
    if unknown := sorted(gains.keys() - texts.keys()):
        raise BadInput(f"{qrels} judges the query {unknown[0]!r}, which {queries} lacks.")
    return {query_id: Judged(text, gains[query_id]) for query_id, text in texts.items()}


def _read(path: Path, format: Format, kind: type[T]) -> Iterator[T]:
    columns = [field.encode_name for field in msgspec.structs.fields(kind)]
    try:
        with path.open("rb") as file:
            for row in read_rows(file, format, required=columns)[1]:
                try:
                    yield msgspec.convert(row.fields, kind, strict=False)
                except msgspec.ValidationError as error:
                    raise BadInput(f"{path}, line {row.line}: {row.problem or error}") from None
    except OSError as error:
        raise BadInput(f"{path} can't be read: {error.strerror}.") from error
    except UnreadableFile as error:
        raise BadInput(f"{path}: {error}") from error
