"""Keeps an object's embedded fields in step with its text."""

import hashlib
from collections import defaultdict

from rankloop_ranking.collections.directory import Entry
from rankloop_ranking.models import Caller, Catalog, Pin
from rankloop_ranking.objects.edits import Draft


class Embeddings:
    """The embeddings of one write.

    No transaction may wait for a model. So `settle` only notes the texts that it lacks; the write
    rolls back, calls `embed`, and tries again on the objects as they are then.
    """

    def __init__(self, entry: Entry, catalog: Catalog, caller: Caller) -> None:
        self.entry, self._catalog, self._caller = entry, catalog, caller
        self._known: dict[tuple[Pin, bytes], bytes] = {}
        self._lacking: dict[Pin, dict[bytes, str]] = defaultdict(dict)

    @property
    def lacking(self) -> bool:
        return bool(self._lacking)

    def settle(self, draft: Draft) -> None:
        """Brings the draft's vectors in line with its data, unless that leaves some `lacking`."""
        vectors = draft.vectors
        for name, template in self.entry.definition.templates.items():
            model, text = self.entry.models[name], template.fill(draft.data)
            digest = hashlib.sha256(text.encode()).digest()[:16]
            if name in vectors.dense and name not in vectors.texts:
                draft.supplied.add(name)  # It was, before the field came to be embedded.
            if name in draft.supplied and not model.stands_in:
                vectors.made.pop(name, None)
            elif vectors.texts.get(name) == digest:
                continue
            elif (model.pin, digest) not in self._known:
                self._lacking[model.pin][digest] = text
                continue
            else:
                vectors.made[name] = self._known[model.pin, digest]
                vectors.removed.discard(name)
                if name not in draft.supplied:
                    vectors.dense.pop(name, None)
            vectors.texts[name] = digest

    def embed(self) -> None:
        while self._lacking:
            pin, texts = self._lacking.popitem()
            embedder = self._catalog.pinned_embedder(pin, self._caller)
            rows = embedder.embed(list(texts.values()), "document", self._caller).vectors
            for digest, row in zip(texts, rows, strict=True):
                self._known[pin, digest] = row.astype("<f4").tobytes()
