"""Training pairs: reading, saving, editing, importing and exporting them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from rankloop.answers import ImportReport, Pair
from rankloop.connection import SLOW_CALL_SECONDS, given, segment
from rankloop.downloads import download, whole_file
from rankloop.scope import Scope

ExportFormat = Literal["jsonl", "csv", "flagembedding", "swift", "beir"]


class Pairs:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._api = scope, scope.connection

    def list(
        self, *, q: str | None = None, tag: str | None = None, origin: str | None = None
    ) -> Iterator[Pair]:
        """The pairs that match, newest first."""
        return self._api.pages(self._path(), Pair, q=q, tag=tag, origin=origin)

    def get(self, pair_id: int) -> Pair:
        return self._api.call("GET", self._path(pair_id), Pair)

    def save(
        self, anchor: str, positive: str, negative: str | None = None, *, tags: Sequence[str] = ()
    ) -> Pair:
        """Saves a pair, or adds the tags to an equal one."""
        body = given(anchor=anchor, positive=positive, negative=negative, tags=tags)
        return self._api.call("POST", self._path(), Pair, body)

    def edit(
        self,
        pair_id: int,
        expected_revision: int,
        *,
        anchor: str | None = None,
        positive: str | None = None,
        negative: str | None = None,
        tags: Sequence[str] | None = None,
    ) -> Pair:
        """Changes what is given. A `negative` of `""` removes it, and `tags` replaces them all."""
        changes = given(anchor=anchor, positive=positive, negative=negative, tags=tags)
        body = {"expected_revision": expected_revision, **changes}
        return self._api.call("PATCH", self._path(pair_id), Pair, body)

    def delete(self, pair_id: int) -> None:
        self._api.call("DELETE", self._path(pair_id), object)

    def import_rows(
        self,
        rows: Sequence[Mapping[str, Any]],
        *,
        tag: str | None = None,
        format: Literal["jsonl", "csv"] = "jsonl",
    ) -> ImportReport:
        """Saves up to 10,000 rows of `anchor`, `positive` and `negative`, each on its own.

        The format `csv` undoes the CSV export's guard against formulas.
        """
        path, body = self._path("import-rows"), given(rows=rows, tag=tag, format=format)
        return self._api.call("POST", path, ImportReport, body, timeout=SLOW_CALL_SECONDS)

    def export(
        self,
        out: Path | str,
        format: ExportFormat = "jsonl",
        *,
        tag: str | None = None,
        only: Literal["pairs", "triplets"] | None = None,
        progress: Callable[[int, int | None], None] | None = None,
    ) -> int:
        """Writes the pairs to a file, which appears only when whole, and says how many records.

        `progress` is told the bytes received so far, and their total.
        """
        path = f"{self._scope.dataset_path}/training-export"
        with whole_file(Path(out)) as file:
            query = {"format": format, "tag": tag, "only": only}
            return download(self._api, path, query, file, progress)

    def _path(self, *steps: str | int) -> str:
        return "/".join([self._scope.dataset_path, "training-pairs", *map(segment, steps)])
