"""Checks a caller: its credential, then its scope, then what it owns."""

import re

from rankloop.api.v1 import options_pb2
from rankloop.ingest.v1.access_pb2 import Access, AuthorizeRequest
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

# Every call to any service waits for this statement, so it is one, and skips SQL compilation.
_FIND = f"""
    SELECT account.uid::text AS account_uid, account.slug AS account_slug, account.operator,
           credential.scope AS key_scope, credential.project_uid::text AS key_project_uid,
           project.uid::text AS project_uid, project.slug AS project_slug,
           dataset.uid::text AS dataset_uid, dataset.settings_revision,
           project.search_feedback, dataset.sequence, dataset.head_uid::text, {", ".join(LIMITS)}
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


class Gatekeeper:
    def __init__(self, db: Database, operator_uid: str) -> None:
        self._db = db
        self.cookie_name = f"rankloop_{operator_uid[:8]}"
        """This deployment's own, since stacks on one host share a browser's cookies."""

    def authorize(self, question: AuthorizeRequest) -> Access:
        target = question.WhichOneof("target")
        match = _NAMES[target].fullmatch(getattr(question, target)) if target else None
        names = match.groupdict() if match else {}
        wanted = {
            "hash": presented_hash(question.credential, self.cookie_name),
            "owner": names.get("owner"),
            "project": names.get("project"),
            "dataset": path_number(names.get("id", "")),
        }
        with self._db.autocommit() as connection:
            row = connection.exec_driver_sql(_FIND, wanted).mappings().first()
        if row is None:
            raise Unauthenticated
        found = dict(row)
        limits = Limits(**{name: found.pop(name) for name in LIMITS})
        head = Position(sequence=found.pop("sequence"), uid=found.pop("head_uid"))
        has_feedback = found.pop("search_feedback")
        access = Access(**found, limits=limits, head=head)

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
