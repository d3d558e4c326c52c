"""Checks a caller: its credential, then its scope, then what it owns."""

import re
import time
from functools import lru_cache
from typing import NamedTuple

from rankloop.api.v1 import options_pb2
from rankloop.ingest.v1.access_pb2 import Access, AuthorizeRequest, Credential
from rankloop.ingest.v1.dataset_pb2 import Limits
from rankloop.ingest.v1.feed_pb2 import Position
from rankloop_common.database import Database
from rankloop_common.errors import (
    DatasetNotFound,
    FeedbackUnavailable,
    Forbidden,
    ProjectNotFound,
    Unauthenticated,
)
from rankloop_common.shapes import path_number
from rankloop_ingest.access.secrets import presented_hash
from rankloop_ingest.tables import LIMITS

SLUG = r"[a-z0-9][a-z0-9-]{0,62}"
_NAMES = {
    "project": re.compile(rf"projects/(?P<owner>{SLUG})/(?P<project>{SLUG})"),
    "dataset": re.compile(rf"projects/(?P<owner>{SLUG})/(?P<project>{SLUG})/datasets/(?P<id>.*)"),
    "own_project": re.compile(rf"(?P<project>{SLUG})"),
}
_NARROW_SCOPES = {
    "report": (options_pb2.SCOPE_ANY, options_pb2.SCOPE_REPORT),
    "search": (options_pb2.SCOPE_ANY, options_pb2.SCOPE_SEARCH),
}
_ACCOUNT_WIDE = (options_pb2.SCOPE_ACCOUNT, options_pb2.SCOPE_OPERATOR)

# The column for each of the plain fields of `Access`.
_ACCESS = {
    "account_uid": "account.uid::text",
    "account_slug": "account.slug",
    "operator": "account.operator",
    "key_scope": "credential.scope",
    "key_project_uid": "credential.project_uid::text",
    "project_uid": "project.uid::text",
    "project_slug": "project.slug",
    "dataset_uid": "dataset.uid::text",
    "settings_revision": "dataset.settings_revision",
}
# Every call to any service waits for this statement, so it is one.
_FIND = f"""
    SELECT project.search_feedback, dataset.sequence, dataset.head_uid::text,
           {", ".join([*_ACCESS.values(), *LIMITS])}
    FROM credentials AS credential
    JOIN accounts AS account ON account.uid = credential.account_uid
    LEFT JOIN projects AS project
           ON project.account_uid = account.uid AND project.slug = %(project)s
          AND account.slug = coalesce(%(owner)s, account.slug)
          AND project.uid = coalesce(credential.project_uid, project.uid)
    LEFT JOIN datasets AS dataset
           ON dataset.project_uid = project.uid AND dataset.id = %(dataset)s::integer
    WHERE credential.hash = %(hash)s AND coalesce(credential.expires_at > now(), true)
"""


class _Question(NamedTuple):
    """An `AuthorizeRequest` that can be a key, and holds no secret."""

    credential: bytes
    scope: int
    needs_feedback: bool
    target: str | None
    name: str


class Gatekeeper:
    def __init__(self, db: Database, operator_uid: str) -> None:
        self._db = db
        self._in_second = lru_cache(1024)(lambda _second, question: self._answer(question))
        self.cookie_name = f"rankloop_{operator_uid[:8]}"
        """This deployment's own, since stacks on one host share a browser's cookies."""

    def authorize(self, request: AuthorizeRequest) -> Access:
        return self._answer(self._question(request))

    def recall(self, request: AuthorizeRequest) -> Access:
        """As `authorize`, but a yes may be a second old. The answer is shared, so only read it."""
        return self._in_second(int(time.monotonic()), self._question(request))

    def hash_of(self, credential: Credential) -> bytes:
        return presented_hash(credential, self.cookie_name)

    def _question(self, request: AuthorizeRequest) -> _Question:
        credential = self.hash_of(request.credential)
        target = request.WhichOneof("target")
        name = getattr(request, target) if target else ""
        return _Question(credential, request.scope, request.needs_feedback, target, name)

    def _answer(self, question: _Question) -> Access:
        target = question.target
        match = _NAMES[target].fullmatch(question.name) if target else None
        names = match.groupdict() if match else {}
        wanted = {
            "hash": question.credential,
            "owner": names.get("owner"),
            "project": names.get("project"),
            "dataset": path_number(names.get("id", "")),
        }
        rows = self._db.fetch(_FIND, wanted)
        if not rows:
            raise Unauthenticated
        has_feedback, sequence, head_uid, *values = rows[0]
        access = Access(
            **dict(zip(_ACCESS, values, strict=False)),
            limits=Limits(**dict(zip(LIMITS, values[len(_ACCESS) :], strict=True))),
            head=Position(sequence=sequence, uid=head_uid),
        )

        _check_scope(access, question.scope)
        if target == "dataset" and not access.dataset_uid:
            raise DatasetNotFound
        if target and not access.project_uid:
            raise ProjectNotFound
        if question.needs_feedback and not has_feedback:
            raise FeedbackUnavailable
        return access


def _check_scope(access: Access, needed: int) -> None:
    if access.key_scope != "all" and needed not in _NARROW_SCOPES[access.key_scope]:
        raise Forbidden(f"A key of scope `{access.key_scope}` may not make this call.")
    if needed in _ACCOUNT_WIDE and access.key_project_uid:
        raise Forbidden("A key that is tied to one project may not make this call.")
    if needed == options_pb2.SCOPE_OPERATOR and not access.operator:
        raise Forbidden("Only the operator may make this call.")
