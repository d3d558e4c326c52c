"""Every change to pairs. Each runs under the dataset's lock, which makes the checks exact."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from rankloop.ingest.v1.dataset_pb2 import Limits
from rankloop.review.v1.pair_pb2 import Pair
from rankloop_review.datasets import Dataset
from rankloop_review.errors import ExampleConflict, RevisionConflict
from rankloop_review.pairs import rules, store, tags
from rankloop_review.pairs.rules import Draft, Key
from rankloop_review.pairs.shapes import NewPair, PairEdit


class Batch:
    """Drafts that are checked in turn, each against the ones before it, and written at once."""

    def __init__(
        self,
        tx: Connection,
        dataset: Dataset,
        limits: Limits,
        drafts: Sequence[Draft],
        tag_names: Iterable[str],
    ) -> None:
        """`drafts` are all that will be offered, and `tag_names` go on every one that is taken."""
        self._tx, self._dataset, self._limits = tx, dataset, limits
        self._tags = frozenset(tag_names)
        self._known = store.look_up(tx, drafts)
        self._new: dict[Key, Draft] = {}
        self._reused: dict[Key, rules.Stored] = {}

    @property
    def created(self) -> int:
        return len(self._new)

    def offer(self, drafts: Sequence[Draft]) -> None:
        """Takes drafts that share their anchor and negative, or raises and takes none."""
        known = self._known
        rules.check_labels(drafts, known)
        reused = {each.key: known.equal[each.key] for each in drafts if each.key in known.equal}
        new = [each for each in drafts if each.key not in reused and each.key not in self._new]
        rules.check_room(self._dataset.pairs + self.created, len(new), self._limits)
        if new:
            rules.check_tags(frozenset(), self._tags, self._limits)
        for pair in reused.values():
            rules.check_tags(pair.tags, pair.tags | self._tags, self._limits)
        self._reused.update(reused)
        for each in new:
            self._new[each.key] = each
            known.positives.add(each.key.positive)
            known.negatives.add(each.key.negative)

    def write(self, origin: str) -> dict[Key, int]:
        """The id of each draft that was taken. Raises if the project has no room for a tag."""
        tx, dataset = self._tx, self._dataset
        ids = {key: pair.id for key, pair in self._reused.items()}
        gains = Counter(dict.fromkeys(self._tags, self.created))
        if lacking := [pair for pair in self._reused.values() if not self._tags <= pair.tags]:
            store.add_tags(tx, [pair.id for pair in lacking], self._tags)
            gains.update(name for pair in lacking for name in self._tags - pair.tags)
        if self._new:
            new_ids = store.add(tx, dataset.uid, self._new.values(), origin, self._tags)
            ids.update(zip(self._new, new_ids, strict=True))
            dataset.changes.update(pairs=self.created)
        tags.count(tx, dataset, gains)
        return ids


def save(tx: Connection, dataset: Dataset, limits: Limits, new: NewPair) -> tuple[Pair, bool]:
    """The pair, and whether it was created."""
    draft = rules.draft(dataset.uid, new.anchor, new.positive, new.negative)
    tag_names = [*new.tags, rules.FEEDBACK] if new.origin == "playground" else new.tags
    batch = Batch(tx, dataset, limits, [draft], tag_names)
    batch.offer([draft])
    pair_id = batch.write(new.origin)[draft.key]
    return store.get(tx, dataset.uid, pair_id), batch.created > 0


def edit(tx: Connection, dataset: Dataset, limits: Limits, pair_id: int, change: PairEdit) -> Pair:
    pair = store.get(tx, dataset.uid, pair_id)
    RevisionConflict.check(change.expected_revision, pair.revision)
    texts = (
        change.anchor or pair.anchor,
        change.positive or pair.positive,
        pair.negative if change.negative is None else change.negative,
    )
    before = set(pair.tags)
    after = before if change.tags is None else set(change.tags)
    if texts == (pair.anchor, pair.positive, pair.negative) and after == before:
        return pair
    draft = rules.draft(dataset.uid, *texts)
    others = store.look_up(tx, [draft], but=pair_id)
    rules.check_labels([draft], others)
    if others.equal:
        raise ExampleConflict("The dataset already has a pair with these three texts.")
    rules.check_tags(before, after, limits)
    store.replace(tx, pair_id, draft, after)
    tags.count(tx, dataset, {name: 1 if name in after else -1 for name in after ^ before})
    return store.get(tx, dataset.uid, pair_id)


def delete(tx: Connection, dataset: Dataset, pair_id: int) -> None:
    tags.count(tx, dataset, dict.fromkeys(store.remove(tx, dataset.uid, pair_id), -1))
    dataset.changes.update(pairs=-1)
