"""Tiny models with random weights, catalogs, and a stand-in HTTP server on loopback."""

import json
import math
import string
import threading
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from rankloop_ranking.models import Caller, Catalog, ModelSettings

HIDDEN, INNER, POSITIONS = 32, 64, 48


@pytest.fixture(scope="session")
def caller():
    return Caller("shop", math.inf)


@pytest.fixture
def new_catalog():
    with ExitStack() as cleanup:
        yield lambda **settings: cleanup.enter_context(closing(Catalog(ModelSettings(**settings))))


@pytest.fixture
def save_model(tmp_path):
    """Writes a two-layer BERT that reads a letter a token, and returns its folder."""

    def save(name="model", seed=0, labels=0, config=None, files=None, edit=lambda weights: None):
        folder = tmp_path / name
        shape = {
            "model_type": "bert",
            "hidden_size": HIDDEN,
            "num_attention_heads": 4,
            "num_hidden_layers": 2,
            "max_position_embeddings": POSITIONS,
        }
        for path, content in {"config.json": shape | (config or {}), **(files or {})}.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(json.dumps(content))
        tokenizer = letter_tokenizer()
        tokenizer.save(str(folder / "tokenizer.json"))
        weights = random_weights(seed, tokenizer.get_vocab_size(), labels)
        edit(weights)
        save_file(weights, folder / "model.safetensors")
        return str(folder)

    return save


def letter_tokenizer():
    special, letters = ["[UNK]", "[CLS]", "[SEP]"], string.ascii_lowercase
    words = [*special, *letters, *(f"##{it}" for it in letters)]
    tokenizer = Tokenizer(models.WordPiece({it: n for n, it in enumerate(words)}))
    tokenizer.add_special_tokens(special)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return tokenizer


def random_weights(seed, words, labels):
    shapes = {"embeddings.LayerNorm": (HIDDEN,), "pooler.dense": (HIDDEN, HIDDEN)}
    for table, rows in ("word", words), ("position", POSITIONS), ("token_type", 2):
        shapes[f"embeddings.{table}_embeddings"] = rows, HIDDEN
    for at in "encoder.layer.0.", "encoder.layer.1.":
        for name in "self.query", "self.key", "self.value", "output.dense":
            shapes[f"{at}attention.{name}"] = HIDDEN, HIDDEN
        shapes[at + "intermediate.dense"] = INNER, HIDDEN
        shapes[at + "output.dense"] = HIDDEN, INNER
        shapes[at + "attention.output.LayerNorm"] = shapes[at + "output.LayerNorm"] = (HIDDEN,)
    if labels:
        shapes["classifier"] = labels, HIDDEN
    random, weights = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal(name.endswith("Norm"), 0.2, shape)
        weights[f"{name}.bias"] = random.normal(0, 0.05, shape[0])
    return {name: it.astype(np.float32) for name, it in weights.items()}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.body = json.loads(sent) if sent else None
        self.server.requests.append(self)
        status, content, *headers = self.server.answer(self)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for header in [("content-length", len(content)), *headers]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_POST = respond

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """Set its `answer` to a function from a request to a status, a body and any headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
