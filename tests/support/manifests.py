"""Reads what Compose and Kubernetes would run, as their own tools render it."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


@dataclass
class Container:
    command: list[str]
    variables: dict[str, str]
    files: dict[str, str]
    """Each mounted path, and the name of the secret that it holds."""


def render(*command):
    tool = [sys.executable, ROOT / "tools" / "conda.py", *command]
    return subprocess.run(tool, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout


def dockerfile(part):
    return ROOT / ("" if part == "gateway" else "services") / part / "Dockerfile"


def _command_of(file):
    return json.loads(file.read_text().rpartition("\nCMD ")[2])


def compose_containers():
    services = json.loads(render("docker-compose", "config", "--format=json"))["services"]
    return {
        name: Container(
            service["command"] or _command_of(ROOT / service["build"]["dockerfile"]),
            service.get("environment", {}),
            {
                str(Path("/run/secrets", secret["target"])): secret["source"]
                for secret in service.get("secrets", ())
            },
        )
        for name, service in services.items()
        if "build" in service
    }


def kubernetes_objects(overlay):
    return list(yaml.safe_load_all(render("kustomize", "build", f"deploy/kubernetes/{overlay}")))


def kubernetes_pods(overlay):
    return {
        each["metadata"]["name"]: each["spec"]["template"]["spec"]
        for each in kubernetes_objects(overlay)
        if each["kind"] in ("Deployment", "Job")
    }


def kubernetes_containers(overlay):
    return {name: _container(pod) for name, pod in kubernetes_pods(overlay).items()}


def _container(pod):
    [container] = pod["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    whole = [{"key": name, "path": name} for name in ("ca.crt", "tls.crt", "tls.key")]
    part = container["image"].removeprefix("rankloop-").partition(":")[0]
    return Container(
        container.get("command") or _command_of(dockerfile(part)),
        {variable["name"]: variable["value"] for variable in container.get("env", ())},
        {
            f"{mounts[volume['name']]}/{item['path']}": item["key"]
            for volume in pod["volumes"]
            if "secret" in volume
            for item in volume["secret"].get("items", whole)
        },
    )
