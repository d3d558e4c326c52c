import io
import json
import pickle
import subprocess
import sys
import zipfile

import pytest

from rankloop import Client, errors


@pytest.fixture
def local_stack(tmp_path, monkeypatch):
    monkeypatch.delenv("RANKLOOP_URL", raising=False)
    monkeypatch.delenv("RANKLOOP_API_KEY", raising=False)
    monkeypatch.setenv("RANKLOOP_DATA_DIR", str(tmp_path))
    return tmp_path / "credentials.json"


def modules_after(code):
    program = f"import sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_the_client_loads_none_of_the_servers_libraries():
    heavy = {"grpc", "google.protobuf", "numpy", "onnxruntime", "psycopg", "pydantic", "sqlalchemy"}
    assert not modules_after("from rankloop import Client") & {*heavy, "pyarrow"}
    assert not modules_after("import rankloop.cli") & {*heavy, "httpx", "rich"}


def test_credentials_come_from_the_local_stack(server, local_stack):
    with pytest.raises(errors.NotConfigured, match="rankloop up"):
        Client()
    local_stack.write_text(json.dumps({"url": server.url, "api_key": "fnf_local"}))
    assert Client().accounts.mine().slug == "owner"


def test_the_local_key_is_never_sent_to_another_server(server, local_stack):
    local_stack.write_text(json.dumps({"url": f"{server.url}/other", "api_key": "fnf_local"}))
    with pytest.raises(errors.NotConfigured, match="RANKLOOP_API_KEY"):
        Client(server.url)


def test_loopback_is_never_reached_through_a_proxy(server, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, server.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    server.answer = lambda *_: (502, {}, b"A proxy is asked for a whole URL.")
    assert server.client().accounts.mine().slug == "owner"


@pytest.mark.parametrize(
    "status, body, kind",
    [
        (409, {"detail": {"code": "tag_limit_reached", "message": ""}}, errors.TagLimitReached),
        (409, {"detail": {"code": "added_later", "message": ""}}, errors.Conflict),
        (422, {"detail": [{"type": "t", "loc": ["body"], "msg": "m"}]}, errors.Malformed),
        (
            400,
            {"error": {"status": "FAILED_PRECONDITION", "message": ""}},
            errors.FailedPrecondition,
        ),
        (403, {"error": {"status": "PERMISSION_DENIED", "message": ""}}, errors.Forbidden),
        (504, None, errors.Unavailable),
    ],
)
def test_each_envelope_gives_its_exception(status, body, kind):
    error = pickle.loads(pickle.dumps(errors.from_answer(status, body, None)))
    assert (type(error), error.status) == (kind, status)


def beir_zip():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for split in ("train", "test"):
            archive.writestr(f"qrels/{split}.tsv", "query-id\tcorpus-id\tscore\nq\td\t1\n")
    return file.getvalue()


@pytest.mark.parametrize(
    "format, whole",
    [
        ("jsonl", b'{"anchor":"a"}\n{"anchor":"b"}\n'),
        ("csv", b'anchor,positive\r\na,"two\nlines"\r\nb,"55"" and\n"\r\n'),
        ("beir", beir_zip()),
    ],
    ids=["jsonl", "csv", "beir"],
)
def test_an_export_that_is_cut_anywhere_leaves_the_old_file(server, tmp_path, format, whole):
    client, out = server.client(), tmp_path / "pairs"
    out.write_text("old")
    for length in (0, len(whole) // 2, len(whole) - 3, len(whole) - 1):
        server.answer = lambda *_, length=length: (200, {"x-total-count": "2"}, whole[:length])
        with pytest.raises(errors.IncompleteExport):
            client.pairs.export(out, format)
        assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    server.answer = lambda *_: (200, {"x-total-count": "2"}, whole)
    assert (client.pairs.export(out, format), out.read_bytes()) == (2, whole)
