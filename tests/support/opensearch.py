"""Runs a real OpenSearch from conda-forge, on loopback."""

import os
import pwd
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import httpx

from rankloop.stack import children, programs
from support.operating import free_ports
from support.stacks import eventually

QUICK_TO_START = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"


class OpenSearch:
    """`url` names every node, as `RANKLOOP_OPENSEARCH_URL` does."""

    def __init__(self, folder, nodes, java_options):
        self._folder, self._java_options = folder, java_options
        ports = free_ports(2 * nodes)
        self._http_ports, self._transport_ports = ports[:nodes], ports[nodes:]
        self.urls = [f"http://127.0.0.1:{port}" for port in self._http_ports]
        self.url = ",".join(self.urls)
        self.pids = {}
        self._running = {}

    def request(self, method, path, body=None):
        """The answer of a running node."""
        url = self.urls[min(self._running)] + path
        return httpx.request(method, url, json=body, trust_env=False, timeout=300).json()

    def launch(self, node):
        prefix = programs.installed("opensearch", "3.5").parent
        home, own = prefix / "libexec/opensearch", self._folder / str(node)
        if not own.exists():
            shutil.copytree(home / "config", own / "config")
            (own / "plugins").mkdir()
            for shared in ("agent", "bin", "lib", "modules"):
                (own / shared).symlink_to(home / shared)
            (own / "logs").mkdir()
        variables = {
            "PATH": os.defpath,
            "OPENSEARCH_HOME": str(own),
            "OPENSEARCH_TMPDIR": str(own / "logs"),
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": f"{self._java_options} -XX:-AlwaysPreTouch",
        }
        options = {"env": variables, "cwd": own}
        if os.geteuid() == 0:  # It refuses to run as root.
            user = pwd.getpwnam("nobody")
            self._folder.chmod(0o711)
            for each in (own, own / "logs", own / "config", *(own / "config").iterdir()):
                os.chown(each, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        settings = [f"-E{name}={value}" for name, value in self._settings(node).items()]
        launch = children.Launch([home / "bin/opensearch", *settings], options)
        life = self._running[node] = ExitStack()
        with (own / "output").open("ab") as output:
            running = children.guarded(launch, stdout=output, stderr=subprocess.STDOUT)
            self.pids[node] = life.enter_context(running).pid

    def kill(self, node):
        self._running.pop(node).close()

    def stop(self):
        for node in list(self._running):
            self.kill(node)

    def wait_until_green(self):
        """Until every running node has joined, and every shard has all its copies."""

        def is_green():
            for node in self._running:
                has_ended = os.waitid(os.P_PID, self.pids[node], os.WEXITED | os.WNOHANG)
                assert not has_ended, (self._folder / str(node) / "output").read_text()[-4000:]
            wait = f"wait_for_status=green&wait_for_nodes={len(self._running)}&timeout=2s"
            try:
                return self.request("GET", f"/_cluster/health?{wait}").get("timed_out") is False
            except httpx.TransportError:
                return False

        eventually(is_green, seconds=300)

    def _settings(self, node):
        return {
            "node.name": node,
            "network.host": "127.0.0.1",
            "http.port": self._http_ports[node],
            "transport.port": self._transport_ports[node],
            "discovery.seed_hosts": ",".join(f"127.0.0.1:{p}" for p in self._transport_ports),
            "cluster.initial_cluster_manager_nodes": ",".join(map(str, range(len(self.urls)))),
            # How full this machine's disk is has nothing to do with a test.
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }


@contextmanager
def running(nodes, java_options):
    """A new cluster, launched but not yet answering."""
    with children.socket_folder() as folder:
        cluster = OpenSearch(folder, nodes, java_options)
        try:
            for node in range(nodes):
                cluster.launch(node)
            yield cluster
        finally:
            cluster.stop()
