"""Saves rows as pairs, a batch to a transaction, and reports on each row that it refuses."""

from collections.abc import Iterable

from rankloop.ingest.v1.access_pb2 import Access
from rankloop.review.v1.imports_pb2 import ImportReport
from rankloop_common import parsing
from rankloop_common.database import Database
from rankloop_common.errors import Conflict, Malformed, Refusal
from rankloop_common.tabular import Format, Row, unguard_formula
from rankloop_common.text import is_blank
from rankloop_review import datasets
from rankloop_review.imports.shapes import MAX_ROWS, RowTexts
from rankloop_review.pairs import rules
from rankloop_review.pairs.writing import Batch

# Reviewers wait for the dataset's lock while a batch is written.
_BATCH_ROWS = 1000
_BATCH_CHARACTERS = 2 << 20


class Importer:
    def __init__(self, db: Database, access: Access, format: Format, tag: str | None) -> None:
        self._db, self._access, self._format = db, access, format
        self._tags = [tag] if tag else []
        self._report = ImportReport(object="training_pair_import")

    def run(self, rows: Iterable[Row]) -> ImportReport:
        waiting: list[tuple[int, rules.Draft | Refusal]] = []
        characters = 0
        for row in rows:
            try:
                draft = self._draft(row)
            except Malformed as refusal:
                waiting.append((row.line, refusal))
            else:
                waiting.append((row.line, draft))
                characters += len(draft.anchor) + len(draft.positive) + len(draft.negative or "")
            if len(waiting) == _BATCH_ROWS or characters > _BATCH_CHARACTERS:
                self._save(waiting)
                waiting, characters = [], 0
        self._save(waiting)
        return self._report

    def _draft(self, row: Row) -> rules.Draft:
        if row.problem:
            raise Malformed.at("row", kind="row_invalid", message=row.problem)
        fields = row.fields
        if self._format == "csv":
            fields = {
                name: unguard_formula(cell) if isinstance(cell, str) else cell
                for name, cell in fields.items()
            }
        texts = parsing.validate(RowTexts, fields, "row")
        negative = None if is_blank(texts.negative or "") else texts.negative
        return rules.draft(self._access.dataset_uid, texts.anchor, texts.positive, negative)

    def _save(self, rows: list[tuple[int, rules.Draft | Refusal]]) -> None:
        drafts = [each for _, each in rows if isinstance(each, rules.Draft)]
        taken = 0
        with datasets.locked(self._db, self._access) as (tx, dataset):
            batch = Batch(tx, dataset, self._access.limits, drafts, self._tags)
            for line, each in rows:
                if isinstance(each, Refusal):
                    self._refuse(line, each)
                    continue
                try:
                    batch.offer([each])
                    taken += 1
                except Conflict as refusal:
                    self._refuse(line, refusal)
            batch.write("manual")
        self._report.created += batch.created
        self._report.reused += taken - batch.created

    def _refuse(self, line: int, refusal: Refusal) -> None:
        self._report.refused += 1
        if len(self._report.refused_rows) < MAX_ROWS:
            self._report.refused_rows.add(line=line, code=refusal.code, message=refusal.message)
