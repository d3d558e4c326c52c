"""The commands, settings and secrets of Compose and Kubernetes, run as plain processes."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx
import pytest
import trustme

from rankloop.stack.children import Launch, guarded
from rankloop.stack.parts import SERVICES
from rankloop_api import ok
from support import manifests
from support.operating import free_ports, operator, use_every_service
from support.stacks import answers, environment, eventually

PARTS = ("gateway", *SERVICES)


@pytest.fixture
def secrets(tmp_path, outside_postgres):
    folder, server = tmp_path / "secrets", httpx.URL(outside_postgres).netloc.decode()
    folder.mkdir()
    (folder / "admin_database_url").write_text(outside_postgres)
    subprocess.run([manifests.ROOT / "deploy" / "make-secrets.sh", folder, server], check=True)
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1", *SERVICES)
    authority.cert_pem.write_to_path(folder / "ca.crt")
    certificate.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    certificate.private_key_pem.write_to_path(folder / "tls.key")
    return folder


def as_process(name, container, secrets, ports):
    """Its files get a folder of their own, and each of its ports one on loopback."""
    root = secrets.with_name(name)
    for path, secret in container.files.items():
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(secrets / secret, root / path[1:])

    def here(text):
        if text.startswith("/"):
            return f"{root}{text}"
        if address := re.fullmatch(r"([\w.]+):(\d+)", text):
            host = name if address[1] == "0.0.0.0" else address[1]
            return f"127.0.0.1:{ports[host, int(address[2])]}"
        return text

    program, *arguments = container.command
    variables = {variable: here(value) for variable, value in container.variables.items()}
    command = [Path(sys.executable).with_name(program), *map(here, arguments)]
    return Launch(command, {"env": environment(**variables)})


@pytest.mark.parametrize(
    "read",
    [manifests.compose_containers, partial(manifests.kubernetes_containers, "mutual-tls")],
    ids=["compose", "kubernetes"],
)
def test_the_deployment_serves_and_outlives_a_service(read, secrets):
    containers = read()
    exposed = [
        (part, int(port))
        for part in PARTS
        for port in re.search(r"EXPOSE (.*)", manifests.dockerfile(part).read_text())[1].split()
    ]
    ports = dict(zip(exposed, free_ports(len(exposed)), strict=True))
    launches = {name: as_process(name, each, secrets, ports) for name, each in containers.items()}
    scheme = "https" if "RANKLOOP_TLS_CERT_FILE" in containers["gateway"].variables else "http"
    url = f"{scheme}://127.0.0.1:{ports['gateway', 8080]}"

    with ExitStack() as cleanup:
        # All at once, as Kubernetes does: the services wait for their databases.
        running = {name: cleanup.enter_context(guarded(each)) for name, each in launches.items()}
        assert running.pop("provision").wait(120) == 0

        def is_ready():
            assert [name for name, process in running.items() if process.poll() is not None] == []
            return answers(f"{url}/readyz")

        eventually(is_ready, seconds=120)
        account = operator(url, (secrets / "operator_key").read_text(), secrets / "ca.crt")
        use_every_service(account)
        for part in SERVICES:
            assert answers(f"http://127.0.0.1:{ports[part, 9090]}/metrics")

        running["review"].terminate()
        assert running["review"].wait(60) == 0
        eventually(lambda: not answers(f"{url}/readyz"))
        assert answers(f"{url}/livez")
        ok(account.get("/projects"))


@pytest.mark.parametrize(
    "read", [manifests.compose_containers, partial(manifests.kubernetes_containers, "base")]
)
def test_a_part_is_given_only_its_own_secrets_and_may_listen(read):
    containers = read()
    for part in PARTS:
        given, variables = containers[part].files.values(), containers[part].variables
        own = {f"{part}_database_url", "service_token"} if part in SERVICES else set()
        own |= {"operator_key"} if part == "ingest" else set()
        assert {name for name in given if not name.endswith((".crt", ".key"))} == own
        # A test listens on loopback, where neither is needed.
        plain = variables.get("RANKLOOP_ALLOW_PLAINTEXT") == "true"
        assert plain != ("RANKLOOP_TLS_CERT_FILE" in variables)


def test_composes_profile_adds_an_opensearch_that_only_ranking_can_reach():
    def services(*options):
        config = manifests.render("docker-compose", *options, "config", "--format=json")
        return json.loads(config)["services"]

    added = services("--profile=opensearch")
    assert added.keys() - services().keys() == {"opensearch"}
    assert "ports" not in added["opensearch"]
    [network] = added["opensearch"]["networks"]
    assert {name for name in added if network in added[name]["networks"]} == {
        "opensearch",
        "ranking",
    }
    assert added["ranking"]["environment"]["RANKLOOP_OPENSEARCH_URL"] == "http://opensearch:9200"


def test_every_pod_is_unprivileged_and_bounded():
    pods = manifests.kubernetes_pods("base")
    assert set(pods) == {*PARTS, "provision"}
    for pod in pods.values():
        [container] = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["resources"]["limits"]["memory"]
    assert pods["gateway"]["containers"][0]["readinessProbe"]["httpGet"]["path"] == "/livez"
