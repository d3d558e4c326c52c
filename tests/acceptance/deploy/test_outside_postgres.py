"""`rankloop up` as a platform team runs it: on its own PostgreSQL, with TLS and metrics."""

import httpx
import psycopg
import trustme

from rankloop.stack.databases import Server, provision
from support.operating import failure, free_ports, operator, rankloop, success, use_every_service


def test_up_runs_on_an_outside_server_with_tls_and_metrics(outside_postgres, new_stack, tmp_path):
    authority, ca_file, pem = trustme.CA(), tmp_path / "ca.crt", tmp_path / "tls.pem"
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    database = {"RANKLOOP_DATABASE_URL": outside_postgres}
    stack = new_stack(
        RANKLOOP_TLS_CERT_FILE=str(pem),
        RANKLOOP_TLS_KEY_FILE=str(pem),
        RANKLOOP_METRICS_LISTEN=f"127.0.0.1:{free_ports(4)[0]}",
        **database,
    )
    assert stack.url.startswith("https://")
    assert not (stack.data_dir / "postgres").exists()
    key = success(rankloop("recover-key", "--data-dir", stack.data_dir, **database))
    use_every_service(operator(stack.url, key, ca_file))

    metrics = [line.split()[1] for line in stack.log().splitlines() if "  Metrics:" in line]
    assert [httpx.get(url, trust_env=False).status_code for url in metrics] == [200] * 4

    elsewhere = ("--data-dir", tmp_path / "second")
    assert "in use by another stack" in failure(rankloop("up", *elsewhere, "--port=0", **database))
    assert "that server" in failure(rankloop("backup", tmp_path / "file", *elsewhere, **database))


def test_up_does_not_lock_out_a_deployment_that_uses_the_databases(outside_postgres, tmp_path):
    server = Server(outside_postgres)
    url = server.new_url("ingest")
    with server.administered() as admin:
        provision(admin, [url])
    with psycopg.connect(url):
        up = rankloop(
            "up", "--data-dir", tmp_path, "--port=0", RANKLOOP_DATABASE_URL=outside_postgres
        )
    assert "in use by a deployment" in failure(up)
    psycopg.connect(url).close()


def test_a_server_that_cannot_be_reached_is_named_without_the_password(tmp_path):
    [port] = free_ports(1)
    for url, cause in [
        (f"postgresql://admin:hunter2@127.0.0.1:{port}/postgres", "Connection refused"),
        ("mysql://admin:hunter2@", "is not of the form postgresql://"),
    ]:
        line = failure(
            rankloop("up", "--data-dir", tmp_path, "--port=0", RANKLOOP_DATABASE_URL=url)
        )
        assert cause in line
        assert "hunter2" not in line


def test_services_may_not_share_a_role(outside_postgres, tmp_path):
    for name in ("admin", "ingest", "review", "ranking"):
        (tmp_path / f"{name}_database_url").write_text(outside_postgres)
    assert "of its own" in failure(rankloop("provision", tmp_path))
