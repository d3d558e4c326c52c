"""Writes training pairs in the format of each tool that trains on them."""

from collections.abc import Callable
from itertools import chain, groupby
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from rankloop_common.tabular import guard_formula
from rankloop_review.exports.beir import write_beir
from rankloop_review.exports.spool import JSON_LINES, Spool
from rankloop_review.tables import Query, pairs


class Format(NamedTuple):
    file_name: str
    media_type: str
    write: Callable[[Connection, ColumnElement[bool], Spool], None]
    """Writes the pairs that meet the condition."""


def _texts(chosen: ColumnElement[bool]) -> Query:
    return select(pairs.c.anchor, pairs.c.positive, pairs.c.negative).where(chosen)


def _write_jsonl(tx: Connection, chosen: ColumnElement[bool], spool: Spool) -> None:
    for rows in spool.read(tx, _texts(chosen).order_by(pairs.c.id)):
        spool.write_json(
            [
                {"anchor": anchor, "positive": positive, "negative": negative}
                if negative
                else {"anchor": anchor, "positive": positive}
                for anchor, positive, negative in rows
            ]
        )


def _write_csv(tx: Connection, chosen: ColumnElement[bool], spool: Spool) -> None:
    # Every text is quoted, so that it stays one cell whichever delimiter a spreadsheet expects.
    # The `csv` module would do the same at a fifth of the speed.
    def cell(text: str | None) -> str:
        return '"' + guard_formula(text).replace('"', '""') + '"' if text else ""

    spool.file.write(b"anchor,positive,negative\r\n")
    for rows in spool.read(tx, _texts(chosen).order_by(pairs.c.id)):
        spool.file.write("".join([",".join(map(cell, row)) + "\r\n" for row in rows]).encode())
        spool.records += len(rows)


def _write_swift(tx: Connection, chosen: ColumnElement[bool], spool: Spool) -> None:
    def said(text: str) -> list[dict[str, str]]:
        return [{"role": "user", "content": text}]

    for rows in spool.read(tx, _texts(chosen).order_by(pairs.c.id)):
        spool.write_json(
            [
                {
                    "messages": said(anchor),
                    "positive_messages": [said(positive)],
                    "negative_messages": [said(negative)] if negative else [],
                }
                for anchor, positive, negative in rows
            ]
        )


def _write_flagembedding(tx: Connection, chosen: ColumnElement[bool], spool: Spool) -> None:
    """One line a query. Its trainer fails on a query with no negative, so those are left out."""
    oldest_of_query = func.min(pairs.c.id).over(partition_by=pairs.c.anchor)
    batches = spool.read(tx, _texts(chosen).order_by(oldest_of_query, pairs.c.id))
    for anchor, rows in groupby(chain.from_iterable(batches), lambda row: row[0]):
        _, positives, negatives = zip(*rows, strict=True)
        if distinct_negatives := [*dict.fromkeys(filter(None, negatives))]:
            line = {"query": anchor, "pos": [*dict.fromkeys(positives)], "neg": distinct_negatives}
            spool.write_json([line])
        else:
            spool.omitted += len(positives)


FORMATS = {
    "jsonl": Format("pairs.jsonl", JSON_LINES, _write_jsonl),
    "csv": Format("pairs.csv", "text/csv; charset=utf-8", _write_csv),
    "flagembedding": Format("pairs-flagembedding.jsonl", JSON_LINES, _write_flagembedding),
    "swift": Format("pairs-swift.jsonl", JSON_LINES, _write_swift),
    "beir": Format("pairs-beir.zip", "application/zip", write_beir),
}
