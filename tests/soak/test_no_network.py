"""After `rankloop models pull`, nothing tries to leave loopback. It needs strace."""

import re

import psutil

from rankloop.stack import postgres
from support.operating import rankloop, success
from support.stacks import RANKLOOP, Stack


def test_the_demo_and_a_portuguese_search_reach_only_the_gateway(tmp_path):
    models, trace, texts = tmp_path / "models", tmp_path / "trace", tmp_path / "textos.csv"
    postgres.program("postgres")  # The manual has this copied to the machine too.
    success(rankloop("models", "pull", "--to", str(models)))
    texts.write_text("id,text\n1,A chaleira ferve a água.\n2,O comboio sai às nove.\n")
    calls = "--trace=connect,sendto,sendmsg,sendmmsg"
    traced = ["strace", "--follow-forks", "--seccomp-bpf", calls, f"--output={trace}"]
    variables = {"RANKLOOP_MODEL_DIR": str(models), "HF_HOME": str(tmp_path / "empty")}
    stack = Stack(tmp_path / "data", variables=variables, command=[*traced, *RANKLOOP])
    try:
        stack.start("--demo")
        client = {"RANKLOOP_URL": stack.url, "RANKLOOP_API_KEY": stack.api_key}
        success(rankloop("index", str(texts), "--collection=pt", "--language=pt", **client))
        assert "chaleira" in success(rankloop("search", "pt", "ferver", "--top-k=1", **client))
    finally:
        for up in psutil.Process(stack.process.pid).children():
            up.terminate()
        stack.process.wait(60)

    addresses = set(re.findall(r"sa_family=AF_INET6?, ([^}]*)", trace.read_text()))
    assert addresses == {f'sin_port=htons({stack.port}), sin_addr=inet_addr("127.0.0.1")'}
