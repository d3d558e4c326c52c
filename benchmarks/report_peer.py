"""Label Studio for `report.py`: under gunicorn on loopback, on the stack's own PostgreSQL."""

import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import psycopg
from harness import Stack, free_port, wait_until_ready
from psycopg.conninfo import conninfo_to_dict

# It reports to its makers unless told not to.
_QUIET = {
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "LOG_LEVEL": "ERROR",
    "DEBUG": "false",
}
_LAYOUT = '<View><Text name="query" value="$query"/></View>'


class LabelStudio(NamedTuple):
    port: int
    headers: dict[str, str]

    def new_import_path(self) -> str:
        url, project = f"http://127.0.0.1:{self.port}/api/projects/", {"label_config": _LAYOUT}
        made = httpx.post(url, json=project, headers=self.headers, timeout=60, trust_env=False)
        return f"/api/projects/{made.raise_for_status().json()['id']}/import"


@contextmanager
def running_label_studio(python: Path, stack: Stack) -> Iterator[LabelStudio]:
    url = stack.database_url("ingest")
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE label_studio")
    server = {f"POSTGRE_{name.upper()}": str(it) for name, it in conninfo_to_dict(url).items()}
    port, token = free_port(), secrets.token_hex(20)
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | _QUIET | server
        variables |= {
            "POSTGRE_NAME": "label_studio",
            "DJANGO_DB": "default",
            "DJANGO_SETTINGS_MODULE": "label_studio.core.settings.label_studio",
            "LABEL_STUDIO_BASE_DATA_DIR": folder,
        }
        user = ["--username=peer@example.invalid", f"--password={token}", f"--user-token={token}"]
        set_up = [python.with_name("label-studio"), "init", "-q", "--enable-legacy-api-token"]
        subprocess.run([*set_up, *user], env=variables, check=True, capture_output=True)
        [package] = python.parent.parent.glob("lib/*/site-packages/label_studio")
        serve = [python, "-m", "gunicorn", "core.wsgi", "--preload", "--log-level=error"]
        options = [f"--chdir={package}", f"--bind=127.0.0.1:{port}", f"--workers={os.cpu_count()}"]
        with subprocess.Popen([*serve, *options], env=variables, stdout=subprocess.DEVNULL) as run:
            try:
                wait_until_ready(run, f"http://127.0.0.1:{port}/health")
                yield LabelStudio(port, {"authorization": f"Token {token}"})
            finally:
                run.terminate()
