"""A browser tab on the pages, driven by what a person sees: labels, roles and keys."""

from playwright.sync_api import expect

from rankloop_api import A, B, C, event, ok
from support.feedback import lift_rate_limits
from support.stacks import eventually

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script> &amp; {{x}}'


def address(resource, page=""):
    """The pages' address of a project or dataset of the API."""
    return f"{resource.url.replace('/api/v1/', '/#/')}/{page}"


def report(ds, count):
    """Reports searches with three results each, and gives their ids in the inbox's order."""
    lift_rate_limits(ds)
    events = [
        event(f"e{n}", f"query number {n}.", [f"answer {rank} to {n}" for rank in (1, 2, 3)])
        for n in range(count)
    ]
    for start in range(0, count, 50):
        ok(ds.batch(events[start : start + 50]), 201)
    return ds.event_ids()


def add_collection(project, name, language="en", embedded=True):
    base = f"{project.owner.url.removesuffix('/api/v1')}/v1beta/projects/{project.slug}"
    collections = f"{base}/locations/local/collections"
    config = {"modelId": "gemini-embedding-001", "textTemplate": "{text}"}
    vectors = {"embedding": {"denseVector": {"dimensions": 384, "vertexEmbeddingConfig": config}}}
    collection = {
        "labels": {"language": language, "text-match": "any"},
        "dataSchema": {"type": "object", "properties": {"text": {"type": "string"}}},
        "vectorSchema": vectors if embedded else {},
    }
    objects = [
        {"dataObjectId": f"d{number}", "dataObject": {"data": {"text": text}}}
        for number, text in enumerate((A, B, C, MARKUP))
    ]
    for path, body in (
        (f"?collectionId={name}", collection),
        (f"/{name}/dataObjects:batchCreate", {"requests": objects}),
    ):
        project.http.post(collections + path, json=body).raise_for_status()


def labels(ds):
    return sorted((pair["positive"], pair.get("negative")) for pair in ds.pairs())


class Tab:
    def __init__(self, page):
        self.page = page

    def open(self, resource, page=""):
        self.page.goto(address(resource, page))
        return self

    def review(self, ds):
        """Opens the inbox, and waits for the results of its first search."""
        self.open(ds, "feedback")
        expect(self.result(1)).to_be_visible()
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def role(self, role, name=None, within=None):
        return (within or self.page).get_by_role(role, name=name, exact=True)

    def click(self, name, role="button", within=None):
        self.role(role, name, within).click()

    def field(self, label, within=None):
        return (within or self.page).get_by_label(label, exact=True)

    def text(self, text):
        return self.page.get_by_text(text).first

    def confirm(self, name):
        self.click(name, within=self.dialog)
        expect(self.dialog).to_have_count(0)

    def result(self, rank):
        return self.search.get_by_role("listitem").nth(rank - 1)

    def mark(self, rank, label="Positive"):
        return self.field(label, self.result(rank))

    def sign_in(self, account, password):
        self.field("Account").fill(account)
        self.field("Password").fill(password)
        self.click("Sign in")

    def hold(self, pattern):
        """Holds up matching requests until the function that it gives is called."""
        held = []
        self.page.route(pattern, lambda route: held.append(route))

        def release():
            self.until(lambda: held)
            self.page.route(pattern, lambda route: route.continue_())
            for route in held:
                route.continue_()

        return release

    def until(self, condition):
        """Waits on the server, while the tab's requests go on being routed."""
        return eventually(lambda: self.page.wait_for_timeout(1) or condition(), seconds=30)

    @property
    def search(self):
        return self.role("region", "Search under review")

    @property
    def query(self):
        return self.search.get_by_role("heading", level=2)

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    @property
    def alert(self):
        return self.page.get_by_role("alert")
