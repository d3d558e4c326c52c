"""The other libraries that rerank and embed. It runs in their environment: see model_peers.py.

It prints the peers' names, then answers each line of JSON with the time that one took and its
output. All get the same weights, exported once into a folder, because their own copies of a model
differ or may not be at hand. "Tuned" ones have the settings that were fastest on 2 x86 cores.
"""

import json
import logging
import os
import shutil
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ |= {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "TQDM_DISABLE": "1",
}
# The libraries print, and the answers need standard output to themselves.
ANSWERS = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
warnings.simplefilter("ignore")
logging.disable(logging.WARNING)

import flashrank  # noqa: E402
import nncf  # noqa: E402
import numpy as np  # noqa: E402
import openvino  # noqa: E402
import torch  # noqa: E402
from fastembed import TextEmbedding  # noqa: E402
from fastembed.common.model_description import ModelSource, PoolingType  # noqa: E402
from fastembed.rerank.cross_encoder import TextCrossEncoder  # noqa: E402
from huggingface_hub import snapshot_download  # noqa: E402
from sentence_transformers import (  # noqa: E402
    CrossEncoder,
    SentenceTransformer,
    export_dynamic_quantized_onnx_model,
    export_optimized_onnx_model,
)

Peer = Callable[[str, list[str]], Any]
Peers = Iterator[tuple[str, Peer]]

FP32, FUSED, INT8 = "onnx/model.onnx", "onnx/model_O2.onnx", "onnx/model_int8.onnx"
FUSED_INT8, STATIC_INT8 = "onnx/model_O2_int8.onnx", "openvino/openvino_model_int8.xml"


def export(load: Any, model: str, folder: Path, samples: list[tuple[str, str]]) -> None:
    if (folder / STATIC_INT8).exists():
        return
    wanted = ["*.json", "*.model", "model.safetensors"]
    source = snapshot_download(model, allow_patterns=wanted, ignore_patterns=["onnx/*"])
    shutil.copytree(source, folder, dirs_exist_ok=True)
    path = str(folder)
    for backend in "openvino", "onnx":
        exported = load(path, backend=backend)
        exported.save_pretrained(f"{path}/saved")
        shutil.move(folder / "saved" / backend, folder)
    export_dynamic_quantized_onnx_model(exported, "avx512_vnni", path, file_suffix="int8")
    export_optimized_onnx_model(exported, "O2", path)
    quantize_fused(folder)

    graph = openvino.Core().read_model(folder / "openvino/openvino_model.xml")
    texts = [pair if load is CrossEncoder else pair[1:] for pair in samples]
    feeds = [dict(exported.tokenizer(*it, truncation=True, return_tensors="np")) for it in texts]
    graph = nncf.quantize(graph, nncf.Dataset(feeds), model_type=nncf.ModelType.TRANSFORMER)
    openvino.save_model(graph, folder / STATIC_INT8)


def quantize_fused(folder: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(folder / FUSED, folder / FUSED_INT8, per_channel=True, extra_options=options)


def sentence_transformers(load: Any, folder: Path) -> Peers:
    def peer(batch_size: int = 32, backend: str = "torch", **options: Any) -> Peer:
        model = load(str(folder), backend=backend, model_kwargs=options)
        if load is SentenceTransformer:
            return lambda _, texts: model.encode(texts, batch_size=batch_size)
        return lambda query, texts: model.predict(
            [(query, text) for text in texts],
            batch_size=batch_size,
            activation_fn=torch.nn.Identity(),
        )

    name, plain = "sentence-transformers", "openvino/openvino_model.xml"
    yield f"{name}, torch", peer()  # In fp32, and first: the others are held against it.
    yield f"{name}, ONNX", peer(backend="onnx", file_name=FP32)
    yield f"{name}, OpenVINO", peer(backend="openvino", file_name=plain)
    for size in 1, 10:
        tuned = f"tuned: {name}, batches of {size}"
        yield f"{tuned}, ONNX int8", peer(size, "onnx", file_name=INT8)
        yield f"{tuned}, ONNX fused int8", peer(size, "onnx", file_name=FUSED_INT8)
        yield f"{tuned}, OpenVINO", peer(size, "openvino", file_name=plain)
        yield f"{tuned}, OpenVINO int8", peer(size, "openvino", file_name=STATIC_INT8)


def fastembed(load: Any, folder: Path) -> Peers:
    def peer(file: str, **options: int) -> Peer:
        name, source = f"{file} {options}", ModelSource(hf="unused")
        if load is CrossEncoder:
            TextCrossEncoder.add_custom_model(name, source, file)
            ranker = TextCrossEncoder(name, specific_model_path=str(folder))
            return lambda query, texts: list(ranker.rerank(query, texts, **options))
        size = json.loads((folder / "config.json").read_text())["hidden_size"]
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, size, file)
        embedder = TextEmbedding(name, specific_model_path=str(folder))
        limit = json.loads((folder / "sentence_bert_config.json").read_text())["max_seq_length"]
        embedder.model.tokenizer.enable_truncation(limit)
        return lambda _, texts: list(embedder.embed(texts, **options))

    yield "fastembed", peer(FP32)
    for size in 1, 10:
        yield f"tuned: fastembed, batches of {size}, fused int8", peer(FUSED_INT8, batch_size=size)


def flash_rank(folder: Path) -> Peer:
    """Its own models are int8, so it gets that export."""
    flashrank.Config.model_file_map[folder.name] = INT8
    ranker = flashrank.Ranker(folder.name, str(folder.parent), log_level="ERROR")

    def rank(query: str, texts: list[str]) -> list[float]:
        passages = [{"id": number, "text": text} for number, text in enumerate(texts)]
        ranked = ranker.rerank(flashrank.RerankRequest(query, passages))
        return [it["score"] for it in sorted(ranked, key=lambda it: it["id"])]

    return rank


def main() -> None:
    task = json.loads(input())
    load = CrossEncoder if task["kind"] == "rerank" else SentenceTransformer
    folder = Path(task["exports"], task["model"].replace("/", "--"))
    export(load, task["model"], folder, task["samples"])
    peers = dict([*sentence_transformers(load, folder), *fastembed(load, folder)])
    if load is CrossEncoder:
        peers["FlashRank"] = flash_rank(folder)
    print(json.dumps(list(peers)), file=ANSWERS)
    for line in sys.stdin:
        name, query, texts = json.loads(line)
        started = time.perf_counter()
        output = peers[name](query, texts)
        seconds = time.perf_counter() - started
        print(json.dumps([seconds, np.asarray(output, float).tolist()]), file=ANSWERS)


if __name__ == "__main__":
    main()
