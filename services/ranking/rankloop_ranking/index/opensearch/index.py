"""One collection's index in the cluster: making it, writing to it, and its marks."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, get_args

import msgspec

from rankloop_common.errors import FailedPrecondition
from rankloop_ranking.index.analysis import analyzer_for
from rankloop_ranking.index.opensearch import documents, vectors
from rankloop_ranking.index.opensearch.cluster import Cluster, Json, cause, may_pass
from rankloop_ranking.index.values import DataObject

BULK_BYTES = 4 << 20

Mark = Literal["begun", "done"]
"""No write has seen a change past `begun`, and the index holds every object as of `done`."""

_MARKS: tuple[Mark, ...] = get_args(Mark)
_CONFLICT = 409
_encode = msgspec.json.encode


class ObjectRefused(FailedPrecondition):
    def __init__(self, id: str, why: str) -> None:
        super().__init__(
            f"OpenSearch refuses the data object {id!r} ({why}), so no search can see every write. "
            "Update or delete that object."
        )


class ClusterIndex:
    """Writes may come from any replica, in any order and more than once: each carries a version,
    and the highest stays.

    `graphs` says that the index has the k-NN plugin's, from which a search takes `candidates`.
    """

    def __init__(self, cluster: Cluster, name: str, graphs: bool, candidates: int = 0) -> None:
        self.name, self.graphs, self.candidates = name, graphs, candidates
        self._ask, self._client, self._writers = cluster.ask, cluster.client, cluster.writers
        # A write to a missing index would make a blank one, but a write to an alias can't.
        self._alias = f"{name}-writes"
        self._declared: set[str] = set()

    def create(self, shards: int, replicas: int, deadline: float) -> None:
        settings = {
            "number_of_shards": shards,
            "auto_expand_replicas": f"0-{replicas}",
            # Otherwise a replica's searches could lag behind an answered write.
            "replication.type": "DOCUMENT",
            "refresh_interval": -1,
            # A deletion's version must outlast any older write that is still under way.
            "gc_deletes": "10m",
            "max_terms_count": 2**31 - 1,
            "similarity": documents.SIMILARITIES,
        }
        stamp = {"type": "keyword", "index": False, "doc_values": False, "store": True}
        body = {
            "settings": {"index": settings | ({"knn": True} if self.graphs else {})},
            "mappings": {
                "dynamic": "strict",
                "_source": {"enabled": False},
                "properties": documents.FIELDS | {"stamp": stamp},
            },
            "aliases": {self._alias: {}},
        }
        create = self._client.indices.create
        answer = self._ask(create, deadline, index=self.name, body=body, ignore=400)
        if "error" in answer and (why := cause(answer)) != "resource_already_exists_exception":
            raise FailedPrecondition(f"OpenSearch refused to create an index: {why}.")

    def drop(self, deadline: float) -> None:
        self._ask(self._client.indices.delete, deadline, index=self.name, ignore_unavailable=True)

    def declare(self, dimensions: Mapping[str, int | None], deadline: float) -> None:
        """Makes room for these vector fields. A sparse one has no dimensions."""
        if new := dimensions.keys() - self._declared:
            fields: Json = {}
            for name in new:
                fields |= vectors.mapping(name, dimensions[name] if self.graphs else None)
            put = self._client.indices.put_mapping
            self._ask(put, deadline, index=self.name, body={"properties": fields})
            self._declared |= new

    def mark(self, which: Mark, version: int, stamp: int, deadline: float) -> None:
        """The highest version stays."""
        self._ask(
            self._client.index,
            deadline,
            index=self._alias,
            id=f"mark:{which}",  # No object's id has a colon.
            body={"stamp": str(stamp)},
            version=version,
            version_type="external_gte",
            require_alias=True,
            ignore=_CONFLICT,
        )

    def marks(self, deadline: float) -> dict[Mark, tuple[int, int]]:
        """The version and stamp of each mark that is there. An index that is gone has none."""
        wanted: Json = {
            "body": {"ids": [f"mark:{which}" for which in _MARKS]},
            "stored_fields": "stamp",
        }
        found = self._ask(self._client.mget, deadline, index=self._alias, **wanted)["docs"]
        return {
            which: (mark["_version"], int(mark["fields"]["stamp"][0]))
            for which, mark in zip(_MARKS, found, strict=True)
            if mark.get("found")
        }

    def write(
        self,
        upserts: Sequence[DataObject],
        deletes: Iterable[str],
        *,
        language: str,
        version: int,
        refresh: bool,
        deadline: float,
    ) -> list[str]:
        """Returns the ids to try again: the cluster was busy, or has a later version of them that
        its other copies may still lack. With `refresh`, searches see the rest."""
        sizes: dict[str, int | None] = {name: None for new in upserts for name in new.sparse}
        sizes |= {name: len(vector) for new in upserts for name, vector in new.dense.items()}
        self.declare(sizes, deadline)

        def send(body: bytes) -> Json:
            options: Json = {"index": self._alias, "require_alias": True, "refresh": refresh}
            return self._ask(self._client.bulk, deadline, body=body, **options)

        again = []
        actions = self._actions(upserts, deletes, language, version)
        for answer in self._writers.map(send, _bodies(actions)):
            for item in answer["items"] if answer["errors"] else ():
                [result] = item.values()
                if "error" not in result:
                    continue
                status, why = result["status"], cause(result)
                if status == 400:
                    raise ObjectRefused(result["_id"], why)
                if status != _CONFLICT and not may_pass(status, why):
                    raise FailedPrecondition(f"OpenSearch refuses writes: {why}.")
                again.append(result["_id"])
        return again

    def refresh(self, deadline: float) -> None:
        """Lets searches see every write."""
        self._ask(self._client.indices.refresh, deadline, index=self.name)

    def search(self, request: Json, deadline: float) -> Json:
        options: Json = {"index": self.name, "allow_partial_search_results": False}
        return self._ask(
            self._client.search, deadline, try_seconds=math.inf, body=request, **options
        )

    def search_all(self, requests: list[Json], deadline: float) -> list[Json]:
        body = b"".join(_lines({"allow_partial_search_results": False}, each) for each in requests)
        answer = self._ask(
            self._client.msearch, deadline, try_seconds=math.inf, index=self.name, body=body
        )
        return list(answer["responses"])

    def _actions(
        self, upserts: Sequence[DataObject], deletes: Iterable[str], language: str, version: int
    ) -> Iterator[bytes]:
        versioned = {"version": version, "version_type": "external_gte"}
        for id in deletes:
            yield _lines({"delete": {"_id": id, **versioned}})
        for new in upserts:
            data = new.data if isinstance(new.data, bytes) else _encode(new.data)
            document = documents.document(new.id, data, analyzer_for(language))
            vectors.add_to(document, new, self.graphs)
            yield _lines({"index": {"_id": new.id, **versioned}}, document)


def _lines(*values: Any) -> bytes:
    return b"".join(_encode(value) + b"\n" for value in values)


def _bodies(actions: Iterable[bytes]) -> Iterator[bytes]:
    body = bytearray()
    for action in actions:
        if body and len(body) + len(action) > BULK_BYTES:
            yield bytes(body)
            body.clear()
        body += action
    if body:
        yield bytes(body)
