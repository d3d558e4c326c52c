"""`rankloop up`: what it starts, what it keeps, and how it ends."""

import json
import signal
import socket
import stat
import subprocess
from pathlib import Path

import psutil
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from rankloop.stack.parts import SERVICES
from support.operating import account_of, failure, is_running, rankloop
from support.stacks import answers, eventually


def variables_of(stack, part):
    return psutil.Process(stack.pids(part)[0]).environ()


def test_the_credentials_are_private_and_are_the_operators(stack):
    assert stat.S_IMODE(stack.credentials_path.stat().st_mode) == 0o600
    saved = json.loads(stack.credentials_path.read_text())
    assert saved == {"url": stack.url, "account": "operator", "api_key": stack.api_key}
    assert account_of(stack.url, stack.api_key) == "operator"


def test_it_prints_a_sign_in_link_but_not_the_key(stack):
    assert f"Sign in:  {stack.url}/#/sign-in?token=" in stack.log()
    assert stack.api_key not in stack.log()


def test_the_only_port_is_the_gateways_on_loopback(stack):
    listening = {
        tuple(each.laddr)
        for pid in stack.pids()
        for each in psutil.Process(pid).net_connections("inet")
        if each.status == psutil.CONN_LISTEN
    }
    assert listening == {("127.0.0.1", stack.port)}


def test_the_sockets_are_in_private_folders(stack):
    [database], [ingest, _] = stack.addresses("postgres"), stack.addresses("ingest")
    for folder in (Path(database), Path(ingest.removeprefix("unix:")).parent):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_can_open_no_database_but_its_own(stack, service):
    url = variables_of(stack, service)["RANKLOOP_DATABASE_URL"]
    with psycopg.connect(url) as own:
        settings = ("is_superuser", "default_toast_compression", "fsync", "synchronous_commit")
        shown = [own.execute(f"SHOW {name}").fetchone()[0] for name in settings]
        assert shown == ["off", "lz4", "on", "on"]
    for other in set(SERVICES) - {service}:
        with pytest.raises(psycopg.OperationalError, match="permission denied"):
            psycopg.connect(url, dbname=f"rankloop_{other}")
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(url, dbname=f"rankloop_{other}", user=f"rankloop_{other}")


def test_text_in_any_script_has_trigrams(stack):
    with stack.database("review") as review:
        counts = "SELECT cardinality(show_trgm('поиск')), cardinality(show_trgm('検索結果'))"
        assert review.execute(counts).fetchone() == (6, 5)


def test_postgresql_logs_no_text_of_a_failed_statement(stack):
    with stack.database("ingest") as ingest:
        with pytest.raises(psycopg.DataError):
            ingest.execute("SELECT 'my secret query'::int")
        ingest.execute("DO $$BEGIN RAISE LOG 'a later line'; END$$")
    eventually(lambda: "a later line" in stack.log())
    assert "my secret query" not in stack.log()


def test_a_data_folder_in_use_is_named(stack):
    cause = failure(rankloop("up", "--data-dir", stack.data_dir, "--port", "0"))
    assert f"{stack.data_dir} is in use" in cause
    assert answers(f"{stack.url}/readyz")


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        cause = failure(rankloop("up", "--data-dir", tmp_path, "--port", str(port)))
    assert f"Port {port} can't be used: address already in use" in cause


def test_damaged_credentials_are_named_and_kept(tmp_path):
    (tmp_path / "credentials.json").write_text("[1]")
    assert "is damaged" in failure(rankloop("up", "--data-dir", tmp_path, "--port", "0"))
    assert (tmp_path / "credentials.json").read_text() == "[1]"


def test_a_part_that_cannot_start_is_named_with_its_cause(new_stack):
    stack = new_stack(start=False, RANKLOOP_DEFAULT_MAX_RETAINED_EVENTS="many")
    stack.launch()
    assert stack.process.wait(120) == 1
    last_line = stack.log().splitlines()[-1]
    assert "ingest-0 can't start: RANKLOOP_DEFAULT_MAX_RETAINED_EVENTS" in last_line
    assert not (stack.data_dir / "postgres" / "postmaster.pid").exists()


def test_serve_names_the_settings_that_it_lacks():
    assert "RANKLOOP_DATABASE_URL" in failure(rankloop("serve", "review"))


@pytest.fixture(scope="module")
def private(new_module_stack):
    return new_module_stack(
        RANKLOOP_DEFAULT_MAX_TAGS_PER_PAIR="7",
        RANKLOOP_API_KEY="a key of the client",
        HF_TOKEN_PATH="/the/hub/token",
    )


def test_a_part_gets_the_settings_and_only_its_own_secrets(private):
    def password(url):
        return conninfo_to_dict(url)["password"]

    handed = {part: variables_of(private, part) for part in (*SERVICES, "gateway")}
    readers = {
        password(private.admin_url()): set(),
        "a key of the client": set(),
        private.api_key: {"ingest"},
        private.service_token: set(SERVICES),
        "/the/hub/token": {"ranking"},
        **{password(handed[each]["RANKLOOP_DATABASE_URL"]): {each} for each in SERVICES},
    }
    for secret, parts in readers.items():
        assert {part for part in handed if secret in str(handed[part])} == parts
    assert handed["ingest"]["RANKLOOP_DEFAULT_MAX_TAGS_PER_PAIR"] == "7"


def test_every_child_that_dies_is_started_again(private):
    private.restart("")
    assert account_of(private.url, private.api_key) == "operator"
    assert "postgres stopped, and is being started again: it got SIGKILL" in private.log()


@pytest.mark.parametrize(("how", "status"), [("SIGKILL", -9), ("SIGINT", 0)])
def test_however_it_ends_nothing_is_left_and_the_data_is_kept(private, how, status):
    key, processes = private.api_key, psutil.Process(private.process.pid).children(recursive=True)
    sockets = Path(*private.addresses("postgres"))
    with private.database("review") as review:
        review.execute(f"COMMENT ON DATABASE rankloop_review IS '{how}'")

    assert private.stop(signal.Signals[how]) == status
    eventually(lambda: not any(map(is_running, processes)) and not sockets.exists())

    # After a reboot, the number in a stale file can be that of any process of the same user.
    cluster = private.data_dir / "postgres"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=cluster.stat().st_uid) as other:
        (cluster / "postmaster.pid").write_text(f"{other.pid}\n")
        private.start()
    assert private.api_key == key
    with private.database("review") as review:
        kept = "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = %s"
        assert review.execute(kept, ["rankloop_review"]).fetchone() == (how,)
