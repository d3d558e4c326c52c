"""Makes a collection hold the spool's objects, writing only what differs."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.pool import AsyncResult, ThreadPool

import msgspec

from rankloop.collection import Collection
from rankloop.connection import SLOW_CALL_SECONDS
from rankloop.delivery import batches
from rankloop.errors import ApiError, BadInput, Conflict, InvalidRequest, NotFound
from rankloop.ids import own_id
from rankloop.indexing.spool import Entry, Fate, Spool
from rankloop.retrying import patiently
from rankloop.terminal import Tell

# While one batch is embedded on every core, the others travel, are checked and are committed.
_IN_FLIGHT = 3
_BATCH_OBJECTS = {"batchCreate": 128, "batchUpdate": 128, "batchDelete": 1000}
_BATCH_BYTES = 2 << 20
_ROUNDS = 5
_NAMED_REQUEST = re.compile(r"requests\[(\d+)\]\.?")


@dataclass
class Changes:
    """Counts of data objects."""

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0
    not_in_input: int = 0
    """Those that were kept because pruning wasn't asked for."""


def sync(collection: Collection, spool: Spool, prune: bool, tell: Tell) -> Changes:
    """Deletes come last, once all else is stored."""
    changes = Changes()
    for attempts_left in reversed(range(_ROUNDS)):
        patiently(lambda: _compare(collection, spool, tell))
        try:
            _apply(collection, spool, prune, changes, tell)
            break
        except (Conflict, NotFound):
            # A write whose answer was lost, in this run or an interrupted one, has landed since.
            if not attempts_left:
                raise
    return changes


def _compare(collection: Collection, spool: Spool, tell: Tell) -> None:
    spool.forget_stored()
    for done, (found, data) in enumerate(collection.objects()):
        spool.compare(found, own_id(found, data), data)
        if done % 1000 == 0:
            tell("Comparing", done, None)


def _apply(collection: Collection, spool: Spool, prune: bool, changes: Changes, tell: Tell) -> None:
    earlier = changes.created + changes.updated
    changes.unchanged = spool.count(Fate.SAME) - earlier
    changes.not_in_input = 0 if prune else spool.count(Fate.GONE)
    total = earlier + spool.count(None) + spool.count(Fate.CHANGED)
    tell("Embedding", earlier, total)
    for count in _send(collection, "batchCreate", spool.new()):
        changes.created += count
        tell("Embedding", changes.created + changes.updated, total)
    for count in _send(collection, "batchUpdate", spool.having(Fate.CHANGED)):
        changes.updated += count
        tell("Embedding", changes.created + changes.updated, total)
    for fate in (Fate.REPLACED, Fate.GONE) if prune else (Fate.REPLACED,):
        changes.deleted += sum(_send(collection, "batchDelete", spool.having(fate)))


def _send(collection: Collection, verb: str, entries: Iterable[Entry]) -> Iterator[int]:
    """The size of each batch, once it is stored."""
    sending: deque[AsyncResult[int]] = deque()
    # Unlike an executor's, these threads don't keep the process alive after Ctrl-C.
    with ThreadPool(_IN_FLIGHT) as threads:
        try:
            for batch in batches(entries, _size, _BATCH_OBJECTS[verb], _BATCH_BYTES):
                if len(sending) == _IN_FLIGHT:
                    yield sending.popleft().get()
                sending.append(threads.apply_async(_send_batch, (collection, verb, batch)))
            while sending:
                yield sending.popleft().get()
        except ApiError:
            for unfinished in sending:  # The next comparison must see what they store.
                unfinished.wait()
            raise


def _size(entry: Entry) -> int:
    return len(entry.data)


def _send_batch(collection: Collection, verb: str, batch: list[Entry]) -> int:
    body = {"requests": [_request(collection.name, verb, entry) for entry in batch]}
    try:
        patiently(
            lambda: collection.call("POST", f"/dataObjects:{verb}", body, None, SLOW_CALL_SECONDS)
        )
    except InvalidRequest as error:
        if named := _NAMED_REQUEST.match(str(error)):
            raise BadInput(f"{batch[int(named[1])].place}: {str(error)[named.end() :]}") from error
        raise
    return len(batch)


def _request(parent: str, verb: str, entry: Entry) -> dict[str, object]:
    name, data = f"{parent}/dataObjects/{entry.id}", msgspec.Raw(entry.data)
    if verb == "batchCreate":
        return {"dataObjectId": entry.id, "dataObject": {"data": data}}
    if verb == "batchUpdate":
        return {"dataObject": {"name": name, "data": data}, "updateMask": "data"}
    return {"name": name}
