"""Writes training pairs as a zip in BEIR's layout: a corpus, queries, and judgements by split.

Ids are hashes of the texts, and a query's id decides its split. So both stay the same from one
export to the next, and a model is never tested on a query that an earlier export trained it on.
"""

import tempfile
from collections.abc import Iterator, Sequence
from shutil import copyfileobj
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy import ColumnElement, Connection, Row, func, literal, select, union_all
from sqlalchemy.dialects.postgresql import distinct_on

from rankloop_review.exports.spool import Spool, json_lines
from rankloop_review.tables import pairs

# Ids are hexadecimal, so a fifth of them are below this one.
_TEST_BELOW = "3333"


def write_beir(tx: Connection, chosen: ColumnElement[bool], spool: Spool) -> None:
    labels = union_all(
        *(
            select(
                _id(pairs.c.anchor).label("query_id"),
                _id(text).label("id"),
                text.label("text"),
                literal(score).label("score"),
            ).where(chosen, text.is_not(None))
            for text, score in ((pairs.c.positive, 1), (pairs.c.negative, 0))
        )
    ).subquery()
    corpus = select(labels.c.id, labels.c.text).ext(distinct_on(labels.c.id))
    queries = select(_id(pairs.c.anchor), pairs.c.anchor).where(chosen).group_by(pairs.c.anchor)
    judgements = select(labels.c.query_id, labels.c.id, labels.c.score).distinct()

    with ZipFile(spool.file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with _member(archive, "corpus.jsonl") as file:
            for rows in spool.read(tx, corpus):
                file.write(json_lines({"_id": id, "title": "", "text": text} for id, text in rows))
        with _member(archive, "queries.jsonl") as file:
            for rows in spool.read(tx, queries):
                file.write(json_lines({"_id": id, "text": text} for id, text in rows))
        batches = spool.read(tx, judgements.order_by(labels.c.query_id, labels.c.id), 5000)
        spool.records = _write_judgements(archive, batches)


def _write_judgements(archive: ZipFile, batches: Iterator[Sequence[Row[Any]]]) -> int:
    """`batches` are in the order of the queries' ids. Gives the number of judgements."""
    count = 0
    # A zip is written one member at a time.
    with (
        tempfile.TemporaryFile() as train,
        tempfile.TemporaryFile() as test,
        tempfile.TemporaryFile() as trec,
    ):
        for file in (train, test):
            file.write(b"query-id\tcorpus-id\tscore\n")
        for rows in batches:
            count += len(rows)
            for query, text, score in rows:
                is_test = query < _TEST_BELOW
                (test if is_test else train).write(f"{query}\t{text}\t{score}\n".encode())
                if is_test:
                    trec.write(f"{query} 0 {text} {score}\n".encode())
        for name, file in (
            ("qrels/train.tsv", train),
            ("qrels/test.tsv", test),
            ("test.qrels", trec),
        ):
            file.seek(0)
            with _member(archive, name) as member:
                copyfileobj(file, member)
    return count


def _id(text: ColumnElement[str]) -> ColumnElement[str]:
    return func.encode(func.substr(func.sha256(text), 1, 10), "hex").collate("C")


def _member(archive: ZipFile, name: str) -> IO[bytes]:
    return archive.open(name, "w", force_zip64=True)
