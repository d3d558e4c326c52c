"""Something is deleted while another replica of ingest is making a thing that depends on it."""

from functools import partial

from rankloop_api import ok
from support.feedback import collide


def test_a_dataset_made_while_its_project_is_deleted_is_recorded_as_deleted(replicated, project):
    def recorded():
        with replicated.database("ingest") as ingest:
            return ingest.execute("SELECT count(*) FROM deletions").fetchone()[0]

    before = recorded()
    calls = [partial(project.post, "/datasets", {"name": "late"}), partial(project.delete, "")]
    made, deleted = collide(replicated, "ingest", "LOCK datasets IN SHARE MODE", calls)
    assert (made.status_code, deleted.status_code) == (201, 204)
    # The project, its first dataset and the late one: review purges what is recorded.
    assert recorded() == before + 3


def test_a_link_made_while_its_key_is_revoked_does_not_work(replicated, operator):
    account = operator.new_account()
    key = ok(account.post("/keys", {"scope": "all"}), 201)
    headers = {"Authorization": f"Bearer {key['api_key']}"}
    calls = [
        partial(account.request, "POST", "/sign-in-links", headers=headers),
        partial(account.delete, f"/keys/{key['id']}"),
    ]
    barrier = f"SELECT FROM accounts WHERE slug = '{account.slug}' FOR UPDATE"
    link, revoked = collide(replicated, "ingest", barrier, calls)
    ok(revoked, 204)
    ok(account.post("/sessions", {"token": ok(link, 201)["token"]}), 401)
