"""Accounts, keys, projects, datasets and models."""

from collections.abc import Iterator
from typing import Any, Literal

from rankloop.answers import Account, Dataset, Key, Limits, Model, NewAccount, Project, Settings
from rankloop.connection import given, segment
from rankloop.scope import Scope


class Accounts:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._api = scope, scope.connection

    def mine(self) -> Account:
        """Whose key this is, and what it may do."""
        return self._scope.account

    def create(self, slug: str, password: str | None = None) -> NewAccount:
        """Only the operator may."""
        body = given(slug=slug, password=password)
        return self._api.call("POST", "/api/v1/accounts", NewAccount, body)


class Keys:
    def __init__(self, scope: Scope) -> None:
        self._api = scope.connection

    def list(self) -> Iterator[Key]:
        return self._api.pages("/api/v1/keys", Key)

    def create(
        self, name: str, scope: Literal["report", "search", "all"], project: str | None = None
    ) -> Key:
        """A new key, tied to `project` if one is given. Only this answer has its `api_key`."""
        body = given(name=name, scope=scope, project_slug=project)
        return self._api.call("POST", "/api/v1/keys", Key, body)

    def revoke(self, key_id: int) -> None:
        self._api.call("DELETE", f"/api/v1/keys/{segment(key_id)}", object)


class Projects:
    """The account's projects. `get`, `set_feedback` and `delete` act on the client's own."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._api = scope, scope.connection

    def list(self) -> Iterator[Project]:
        return self._api.pages("/api/v1/projects", Project)

    def create(self, slug: str) -> Project:
        return self._one("POST", "/api/v1/projects", {"slug": slug})

    def get(self) -> Project:
        return self._one("GET", self._scope.project_path, None)

    def set_feedback(self, enabled: bool) -> Project:
        return self._one("PATCH", self._scope.project_path, {"search_feedback": enabled})

    def delete(self) -> None:
        self._api.call("DELETE", self._scope.project_path, object)

    def _one(self, method: str, path: str, body: dict[str, Any] | None) -> Project:
        return self._api.call(method, path, dict[str, Project], body)["project"]


class Datasets:
    """The project's datasets. All but `list` and `create` act on the client's own."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._api = scope, scope.connection

    def list(self) -> Iterator[Dataset]:
        return self._api.pages(f"{self._scope.project_path}/datasets", Dataset)

    def create(self, name: str) -> Dataset:
        path = f"{self._scope.project_path}/datasets"
        return self._api.call("POST", path, Dataset, {"name": name})

    def settings(self) -> Settings:
        return self._api.call("GET", f"{self._scope.dataset_path}/retrieval-settings", Settings)

    def limits(self) -> Limits:
        return self._api.call("GET", f"{self._scope.dataset_path}/limits", Limits)

    def set_limits(self, **limits: int) -> Limits:
        """Changes some of the fields of `Limits`. Only the operator may, on any dataset."""
        if unknown := limits.keys() - set(Limits.__struct_fields__):
            raise TypeError(f"There is no limit named {min(unknown)}.")
        path = f"/api/v1/admin/datasets/{self._scope.dataset_id}/limits"
        return self._api.call("PATCH", path, Limits, limits)

    def delete(self) -> None:
        self._api.call("DELETE", self._scope.dataset_path, object)


class Models:
    """The names that the project's events can give as their model."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._api = scope, scope.connection

    def list(self) -> Iterator[Model]:
        return self._api.pages(f"{self._scope.project_path}/models", Model)

    def create(self, slug: str, source: str | None = None) -> Model:
        path = f"{self._scope.project_path}/models"
        return self._api.call("POST", path, Model, given(slug=slug, source=source))

    def revise(self, slug: str, source: str | None = None) -> Model:
        """Gives a model its next revision."""
        path = f"{self._scope.project_path}/models/{segment(slug)}/revisions"
        return self._api.call("POST", path, Model, given(source=source))
