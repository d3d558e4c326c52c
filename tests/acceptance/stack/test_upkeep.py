"""`rankloop backup`, `restore` and `recover-key`."""

import itertools
import json
import stat
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from rankloop_api import ok
from support.operating import account_of, failure, operator, rankloop, success
from support.stacks import eventually


@pytest.fixture(scope="module")
def backup(new_module_stack, tmp_path_factory):
    """Taken while events are reported and promoted. `answered` were promoted before it began."""
    source, file = new_module_stack(), tmp_path_factory.mktemp("backup") / "all.tar.gz"
    dataset = operator(source.url, source.api_key).new_project().new_dataset()
    dataset.set_limits(requests_per_utc_minute=10**6, events_per_utc_minute=10**6)
    promoted, done = [], threading.Event()

    def write():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            dataset.add_event(f"e{number}", query=f"query {number}")
            ok(dataset.promote(f"e{number}", kept=[1]))
            promoted.append(f"e{number}")

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            answered = eventually(promoted.copy)
            success(rankloop("backup", file, "--data-dir", source.data_dir))
        finally:
            done.set()
        writer.result()
    source.stop()
    return SimpleNamespace(file=file, source=source, dataset=dataset, answered=answered)


@pytest.fixture(scope="module")
def restored(backup, new_module_stack):
    stack = new_module_stack(start=False)
    success(rankloop("restore", backup.file, "--data-dir", stack.data_dir))
    stack.port = backup.source.port
    return stack.start()


def test_a_backup_under_load_is_one_moment_of_every_service(backup, restored):
    dataset = backup.dataset
    waiting, promoted = dataset.event_ids(), dataset.event_ids(view="history")
    assert set(backup.answered) <= set(promoted)
    assert len(waiting) <= 1
    assert len(dataset.pairs()) == len(promoted)
    with restored.database("ingest") as ingest:
        assert ingest.execute("SELECT count(*) FROM events").fetchone() == (
            len(waiting + promoted),
        )


def test_a_backup_is_private_and_holds_no_api_key(backup):
    assert stat.S_IMODE(backup.file.stat().st_mode) == 0o600
    with tarfile.open(backup.file) as archive:
        assert not [name for name in archive.getnames() if "credentials" in name]


def test_a_restored_stack_takes_its_new_key_and_the_old_one(backup, restored):
    assert restored.api_key != backup.source.api_key
    for key in (restored.api_key, backup.source.api_key):
        assert account_of(restored.url, key) == "operator"


def test_a_stopped_stack_can_be_backed_up(backup, tmp_path):
    success(rankloop("backup", tmp_path / "file", "--data-dir", backup.source.data_dir))
    success(rankloop("restore", tmp_path / "file", "--data-dir", tmp_path / "data"))
    assert (tmp_path / "data" / "postgres" / "PG_VERSION").exists()


def test_a_restore_overwrites_nothing(backup, restored):
    stopped = failure(rankloop("restore", backup.file, "--data-dir", backup.source.data_dir))
    assert "holds data already" in stopped
    assert "is in use" in failure(rankloop("restore", backup.file, "--data-dir", restored.data_dir))


@pytest.mark.parametrize("damage", [lambda whole: whole[: len(whole) // 2], lambda _: b"text"])
def test_a_damaged_backup_restores_nothing(backup, tmp_path, damage):
    (tmp_path / "file").write_bytes(damage(backup.file.read_bytes()))
    cause = failure(rankloop("restore", tmp_path / "file", "--data-dir", tmp_path / "data"))
    assert "damaged, or is not a backup" in cause
    assert not list((tmp_path / "data").glob("postgres*"))


def test_a_backup_of_nothing_is_refused(tmp_path):
    assert "holds no data" in failure(rankloop("backup", tmp_path / "f", "--data-dir", tmp_path))
    assert not list(tmp_path.iterdir())


def test_a_lost_key_is_replaced_while_the_stack_runs(restored):
    restored.credentials_path.unlink()
    key = success(rankloop("recover-key", "--data-dir", restored.data_dir))
    saved = json.loads(restored.credentials_path.read_text())
    assert saved == {"url": restored.url, "account": "operator", "api_key": key}
    assert account_of(restored.url, key) == "operator"
