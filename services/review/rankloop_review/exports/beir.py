"""Writes training pairs as a zip in BEIR's layout: a corpus, queries, and judgements by split.

Ids are hashes of the texts, and a query's id decides its split. So both hold from one export to
the next, as the dataset grows.
"""

from collections.abc import Iterable
from itertools import chain, groupby
from operator import itemgetter
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile

from sqlalchemy import ColumnElement, Connection, func, literal, select, union_all
from sqlalchemy.dialects.postgresql import distinct_on

from rankloop_review.exports.spool import Spool, json_lines
from rankloop_review.tables import Record, pairs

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

    # Even the lightest compression would more than double this process's work.
    with ZipFile(spool.file, "w") as archive:
        with _member(archive, "corpus.jsonl") as file:
            for rows in spool.read(tx, corpus):
                file.write(json_lines({"_id": id, "title": "", "text": text} for id, text in rows))
        last_query = ""
        with _member(archive, "queries.jsonl") as file:
            for rows in spool.read(tx, queries):
                last_query = max(last_query, *(id for id, _ in rows))
                file.write(json_lines({"_id": id, "text": text} for id, text in rows))
        batches = spool.read(tx, judgements.order_by(labels.c.query_id, labels.c.id), 5000)
        spool.records = _write_judgements(archive, chain.from_iterable(batches), last_query)


def _write_judgements(archive: ZipFile, judgements: Iterable[Record], last_query: str) -> int:
    """`judgements` are in the order of the queries' ids. Gives their number."""
    count = 0
    # A zip is written one member at a time.
    with TemporaryFile() as train, TemporaryFile() as test, TemporaryFile() as trec:
        for file in (train, test):
            file.write(b"query-id\tcorpus-id\tscore\n")
        for query, rows in groupby(judgements, itemgetter(0)):
            # BEIR can't load an empty split, so the first query tests and the last trains.
            is_test = count == 0 or (query < _TEST_BELOW and query != last_query)
            for _, text, score in rows:
                count += 1
                (test if is_test else train).write(f"{query}\t{text}\t{score}\n".encode())
                if is_test:
                    trec.write(f"{query} 0 {text} {score}\n".encode())
        members = {"qrels/train.tsv": train, "qrels/test.tsv": test, "test.qrels": trec}
        for name, file in members.items():
            file.seek(0)
            with _member(archive, name) as member:
                copyfileobj(file, member)
    return count


def _id(text: ColumnElement[str]) -> ColumnElement[str]:
    return func.encode(func.substr(func.sha256(text), 1, 10), "hex").collate("C")


def _member(archive: ZipFile, name: str) -> IO[bytes]:
    return archive.open(name, "w", force_zip64=True)
