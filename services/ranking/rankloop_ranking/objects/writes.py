"""Creates, updates and deletes a batch of objects, each batch in one transaction."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
from sqlalchemy import Connection

from rankloop_common.database import Database
from rankloop_common.errors import Aborted, InvalidArgument
from rankloop_ranking import names
from rankloop_ranking.collections.directory import Entry, read_entry
from rankloop_ranking.models import Caller, Catalog
from rankloop_ranking.objects import changes, store
from rankloop_ranking.objects.edits import Draft, Edit
from rankloop_ranking.objects.embedding import Embeddings
from rankloop_ranking.objects.store import Stored
from rankloop_ranking.objects.vectors import Vectors

MAX_VECTOR_BYTES = 16 << 20

Settle = Callable[[Draft], None]


@dataclass(frozen=True)
class Writer:
    db: Database
    catalog: Catalog
    entry: Entry
    caller: Caller
    end_turn: Callable[[], None]

    def create(self, edits: Sequence[Edit]) -> list[Stored]:
        embeddings = Embeddings(self.entry, self.catalog, self.caller)
        ids, drafts = [edit.id for edit in edits], []
        for edit in edits:
            self.caller.check()
            drafts.append(edit.create())
        while True:
            for draft in drafts:
                self.caller.check()
                embeddings.settle(draft)
            if embeddings.lacking:
                with self.db.autocommit() as connection:
                    self._refuse_taken(connection, ids)  # Before the slow part.
                self._embed(embeddings)
                continue
            now, settled = datetime.now(UTC), embeddings.entry.models
            rows = [_row(edit, draft, now, now) for edit, draft in zip(edits, drafts, strict=True)]
            with self.db.begin() as tx:
                self._begin(tx, ids, embeddings)
                if embeddings.entry.models == settled:
                    self._refuse_taken(tx, ids)
                    store.insert(tx, self.entry.uid, rows)
                    return rows
                tx.rollback()

    def update(self, edits: Sequence[Edit]) -> Stored:
        """Returns the last object that it wrote."""
        by_id = {edit.id: edit for edit in edits}

        def edited(old: Stored, settle: Settle) -> Stored:
            edit = by_id[old.id]
            draft = edit.update(msgspec.json.decode(old.data), Vectors.unpack(old.vectors))
            settle(draft)
            return _row(edit, draft, old.create_time, max(datetime.now(UTC), old.update_time))

        return self._rewrite(list(by_id), edited, {edit.id: edit.etag for edit in edits})[-1]

    def embed_missing(self, ids: list[str]) -> None:
        """Gives those of the objects that exist the embeddings that they lack. Nobody has edited
        them, so their etags and times stay."""

        def completed(old: Stored, settle: Settle) -> Stored:
            vectors = Vectors.unpack(old.vectors)
            settle(Draft(msgspec.json.decode(old.data), old.data, vectors, set()))
            return old._replace(vectors=vectors.pack())

        self._rewrite(ids, completed, {})

    def delete(self, etags: Mapping[str, str]) -> None:
        """Takes each id with the etag that the caller expects, or an empty one."""
        with self.db.begin() as tx:
            changes.record(tx, self.entry.uid, self.entry.id, list(etags))
            self._check_etags(tx, etags)
            store.delete(tx, self.entry.uid, etags)

    def _rewrite(
        self, ids: list[str], change: Callable[[Stored, Settle], Stored], etags: Mapping[str, str]
    ) -> list[Stored]:
        """Returns the last page that it wrote."""
        embeddings, rows = Embeddings(self.entry, self.catalog, self.caller), list[Stored]()
        while True:
            with self.db.begin() as tx:
                self._begin(tx, ids, embeddings)
                self._check_etags(tx, etags)
                for page in store.pages(tx, self.entry.uid, ids):
                    rows = []
                    for old in page:
                        self.caller.check()
                        rows.append(change(old, embeddings.settle))
                    if not embeddings.lacking:
                        store.delete(tx, self.entry.uid, [row.id for row in rows])
                        store.insert(tx, self.entry.uid, rows)
                if not embeddings.lacking:
                    return rows
                tx.rollback()
            self._embed(embeddings)

    def _begin(self, tx: Connection, ids: list[str], embeddings: Embeddings) -> None:
        """A field may have been added since the call began, and its backfill have passed by."""
        uid, id = self.entry.uid, self.entry.id
        if (revision := changes.record(tx, uid, id, ids)) != embeddings.entry.revision:
            embeddings.entry = read_entry(tx, uid, id, revision)

    def _embed(self, embeddings: Embeddings) -> None:
        self.end_turn()
        embeddings.embed()

    def _refuse_taken(self, connection: Connection, ids: list[str]) -> None:
        if taken := store.etags(connection, self.entry.uid, ids):
            raise names.taken("dataObjects", min(taken))

    def _check_etags(self, tx: Connection, expected: Mapping[str, str]) -> None:
        present = store.etags(tx, self.entry.uid, expected)
        for id, etag in expected.items():
            if id not in present:
                raise names.not_found("dataObjects", id)
            if etag and etag != store.etag_text(present[id]):
                raise Aborted(f"etag: the data object {id!r} has changed since you read it.")


def _row(edit: Edit, draft: Draft, created: datetime, updated: datetime) -> Stored:
    vectors = draft.vectors.pack()
    if len(vectors) > MAX_VECTOR_BYTES:
        raise InvalidArgument(f"{edit.where}data_object.vectors: are at most 16 MiB in all.")
    return Stored(edit.id, random.getrandbits(63), created, updated, draft.json, vectors)
