"""The account, project and dataset that a client works in, looked up on first use."""

from rankloop.answers import Account, Dataset
from rankloop.connection import Connection, segment
from rankloop.errors import DatasetNotFound, NotConfigured


class Scope:
    """Takes no lock, which a fork could leave held: two threads may look the same thing up."""

    def __init__(
        self, connection: Connection, project: str | None, dataset: int | str | None
    ) -> None:
        self.connection = connection
        self._project = project
        self._dataset = dataset
        self._account: Account | None = None

    @property
    def account(self) -> Account:
        if self._account is None:
            self._account = self.connection.call("GET", "/api/v1/account", Account)
        return self._account

    @property
    def project(self) -> str:
        return self._project or self.account.project_slug or "default"

    @property
    def dataset_id(self) -> int:
        if not isinstance(self._dataset, int):
            self._dataset = self._find_dataset(self._dataset)
        return self._dataset

    @property
    def project_name(self) -> str:
        return f"projects/{self.account.slug}/{segment(self.project)}"

    @property
    def project_path(self) -> str:
        return f"/api/v1/{self.project_name}"

    @property
    def dataset_path(self) -> str:
        return f"{self.project_path}/datasets/{self.dataset_id}"

    @property
    def location(self) -> str:
        """The parent of the project's collections."""
        return f"projects/{segment(self.project)}/locations/global"

    def look_up(self) -> str:
        """Fails now if the address, the key or a name is wrong, before anything retries on it."""
        return self.dataset_path

    def _find_dataset(self, wanted: str | None) -> int:
        datasets = list(self.connection.pages(f"{self.project_path}/datasets", Dataset))
        if wanted is None and datasets:
            return datasets[-1].id
        found = [each for each in datasets if str(each.id) == wanted]
        found = found or [each for each in datasets if each.name == wanted]
        if len(found) > 1:
            ids = ", ".join(str(each.id) for each in found)
            raise NotConfigured(f"Several datasets are named {wanted!r}. Give an id: {ids}.")
        if not found:
            which = "" if wanted is None else f" {wanted!r}"
            raise DatasetNotFound(f"The project {self.project} has no dataset{which}.", status=404)
        return found[0].id
