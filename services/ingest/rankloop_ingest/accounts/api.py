"""The RPCs for accounts, keys and sessions."""

from typing import Any

from google.protobuf.empty_pb2 import Empty

from rankloop.ingest.v1 import account_pb2, key_pb2, session_pb2
from rankloop_common.calls import Call
from rankloop_common.paging import Page
from rankloop_common.shapes import path_number
from rankloop_ingest.access.secrets import new_key, new_secret
from rankloop_ingest.accounts import passwords, sessions, store
from rankloop_ingest.accounts.shapes import NewAccount, NewKey, NewPassword, Proof
from rankloop_ingest.backend import Backend
from rankloop_ingest.listing import list_page
from rankloop_ingest.projects.store import get_project, hold_project
from rankloop_ingest.tables import projects


class AccountService(Backend):
    def CreateAccount(
        self, request: account_pb2.CreateAccountRequest, call: Call, new: NewAccount
    ) -> account_pb2.NewAccount:
        password_hash = new.password and passwords.hash_password(new.password)
        key = new_key()
        with self.db.begin() as tx:
            uid = store.create_account(tx, new.slug, password_hash=password_hash)
            store.add_key(tx, uid, key, "first key")
        return account_pb2.NewAccount(object="account", slug=new.slug, api_key=key)

    def GetAccount(self, request: account_pb2.GetAccountRequest, call: Call) -> account_pb2.Account:
        access = call.access
        account = account_pb2.Account(
            object="account",
            slug=access.account_slug,
            operator=access.operator,
            scope=access.key_scope,
        )
        if access.key_project_uid:
            with self.db.autocommit() as tx:
                account.project_slug = get_project(tx, access.key_project_uid).slug
        return account

    def SetPassword(
        self, request: account_pb2.SetPasswordRequest, call: Call, new: NewPassword
    ) -> Empty:
        password_hash, uid = passwords.hash_password(new.password), call.access.account_uid
        with self.db.begin() as tx:
            passwords.set_password(tx, uid, password_hash)
            sessions.end_others(tx, uid, self.gatekeeper.hash_of(call.credential))
        return Empty()


class KeyService(Backend):
    def CreateKey(self, request: key_pb2.CreateKeyRequest, call: Call, new: NewKey) -> key_pb2.Key:
        key, uid, project_uid = new_key(), call.access.account_uid, None
        with self.db.begin() as tx:
            if new.project_slug:
                owned = projects.c.account_uid == uid, projects.c.slug == new.project_slug
                project_uid = hold_project(tx, *owned).uid
            row = store.add_key(tx, uid, key, new.name, scope=new.scope, project_uid=project_uid)
        return _key(row, new.project_slug, key)

    def ListKeys(self, request: key_pb2.ListKeysRequest, call: Call, page: Page) -> key_pb2.KeyList:
        uid = call.access.account_uid
        rows, cursor, total = list_page(self.db, store.keys_of(uid), page, f"keys {uid}")
        data = [_key(row, row.project_slug) for row in rows]
        return key_pb2.KeyList(data=data, next_cursor=cursor, total_count=total)

    def RevokeKey(self, request: key_pb2.RevokeKeyRequest, call: Call) -> Empty:
        with self.db.begin() as tx:
            store.revoke_key(tx, call.access.account_uid, path_number(request.key_id))
        return Empty()


class SessionService(Backend):
    def SignIn(
        self, request: session_pb2.SignInRequest, call: Call, proof: Proof
    ) -> session_pb2.Session:
        cookie, secret, uid, key_id = new_secret(), new_secret(), "", None
        if proof.account and proof.password:
            uid = passwords.check_password(self.db, proof.account, proof.password)
        with self.db.begin() as tx:
            if proof.token:
                link = sessions.use_link(tx, proof.token)
                uid, key_id = link.account_uid, link.from_key_id
            expires_at = sessions.issue(tx, "session", [cookie, secret], uid, key_id)
            slug = sessions.slug_of(tx, uid)
        self._set_cookie(call, cookie, int(sessions.LIFETIME["session"].total_seconds()))
        return session_pb2.Session(
            object="session", account=slug, secret=secret, expires_at=expires_at
        )

    def SignOut(self, request: session_pb2.SignOutRequest, call: Call) -> Empty:
        with self.db.begin() as tx:
            sessions.end(tx, self.gatekeeper.hash_of(call.credential))
        self._set_cookie(call, "", 0)
        return Empty()

    def CreateSignInLink(
        self, request: session_pb2.CreateSignInLinkRequest, call: Call
    ) -> session_pb2.SignInLink:
        token = new_secret()
        with self.db.begin() as tx:
            key_id = sessions.key_behind(tx, self.gatekeeper.hash_of(call.credential))
            expires_at = sessions.issue(tx, "link", [token], call.access.account_uid, key_id)
        # After the `#`, the token reaches no server's log and no `Referer`.
        path = f"/#/sign-in?token={token}"
        return session_pb2.SignInLink(
            object="sign_in_link", token=token, path=path, expires_at=expires_at
        )

    def _set_cookie(self, call: Call, value: str, seconds: int) -> None:
        name = self.gatekeeper.cookie_name
        cookie = f"{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict"
        secure = "; Secure" if call.header("x-forwarded-proto") == "https" else ""
        call.set_header("set-cookie", cookie + secure)


def _key(row: Any, project_slug: str | None, key: str | None = None) -> key_pb2.Key:
    return key_pb2.Key(
        object="api_key",
        id=row.id,
        name=row.name,
        scope=row.scope,
        project_slug=project_slug,
        prefix=row.prefix,
        created_at=row.created_at,
        api_key=key,
    )
