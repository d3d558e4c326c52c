"""What a model's own JSON files say about its shape, length limit, pooling and prompts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from rankloop_ranking.models.interface import Unloadable

T = TypeVar("T")
Positive = Annotated[int, Meta(gt=0)]

# RoBERTa and its kin count positions from after the padding token's id.
ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")
ACTIVATIONS = ("gelu", "gelu_new", "gelu_pytorch_tanh", "relu")

# In the order that sentence-transformers joins them, each with the flag of its older files.
POOLING_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}


class Architecture(Struct, frozen=True):
    """The part of config.json that the graph is built from."""

    model_type: str
    hidden_size: Positive
    num_attention_heads: Positive
    num_hidden_layers: Positive
    max_position_embeddings: Positive
    type_vocab_size: Positive = 2
    hidden_act: str = "gelu"
    layer_norm_eps: float = 1e-12
    pad_token_id: int | None = 1
    position_embedding_type: str = "absolute"
    is_decoder: bool = False
    auto_map: dict[str, Any] = {}

    @property
    def first_position(self) -> int:
        return (self.pad_token_id or 0) + 1 if self.model_type in ROBERTA_TYPES else 0


class _Lengths(Struct):
    max_seq_length: Positive | None = None
    model_max_length: Annotated[float, Meta(gt=0)] | None = None
    do_lower_case: bool = False


class _Module(Struct):
    type: str
    path: Annotated[str, Meta(pattern=r"^([0-9]_\w+)?$")] = ""

    @property
    def kind(self) -> str:
        package, _, name = self.type.rpartition(".")
        return name if package.partition(".")[0] == "sentence_transformers" else self.type


class _Prompts(Struct):
    prompts: dict[str, str | None] = {}
    default_prompt_name: str | None = None
    truncate_dim: Positive | None = None

    def first_of(self, *names: str) -> str:
        choices = (self.prompts.get(name) for name in (*names, self.default_prompt_name or ""))
        return next(filter(None, choices), "")


class _Dense(Struct):
    activation_function: str = "Tanh"


@dataclass(frozen=True)
class Dense:
    """A layer that is applied to the pooled vector."""

    weights: Path
    tanh: bool


@dataclass(frozen=True)
class Recipe:
    """How sentence-transformers would use the model."""

    token_limit: int
    lower_case: bool
    query_prompt: str
    document_prompt: str
    pooling: tuple[str, ...]
    pool_prompt: bool
    dense: tuple[Dense, ...]
    keep_dimensions: int | None


def read_architecture(folder: Path) -> Architecture:
    model_type = _read(folder / "config.json", dict[str, Any]).get("model_type")
    if model_type not in ("bert", *ROBERTA_TYPES):
        raise Unloadable(f"its type is {model_type!r}, and only BERT, RoBERTa and XLM-R run here")
    found = _read(folder / "config.json", Architecture)
    if found.auto_map:
        raise Unloadable("it needs code of its own, which is never run")
    if found.position_embedding_type != "absolute" or found.is_decoder:
        raise Unloadable("only encoders with absolute positions run here")
    if found.hidden_act not in ACTIVATIONS:
        raise Unloadable(f"its activation {found.hidden_act!r} isn't supported")
    return found


def read_recipe(folder: Path, architecture: Architecture) -> Recipe:
    sentence = _read(folder / "sentence_bert_config.json", _Lengths, _Lengths())
    tokenizer = _read(folder / "tokenizer_config.json", _Lengths, _Lengths())
    prompts = _read(folder / "config_sentence_transformers.json", _Prompts, _Prompts())
    positions = architecture.max_position_embeddings - architecture.first_position
    stated_limit = sentence.max_seq_length or tokenizer.model_max_length or positions

    pooling: dict[str, Any] = {}
    dense = []
    modules = _read(folder / "modules.json", list[_Module], [])
    for module in modules:
        config = folder / module.path / "config.json"
        if module.kind == "Pooling":
            pooling = _read(config, dict[str, Any])
        elif module.kind == "Dense":
            dense.append(_read_dense(config))
        elif (module.kind, module.path) != ("Transformer", "") and not (
            module.kind == "Normalize" and module is modules[-1]
        ):
            raise Unloadable(f"its module {module.type!r} isn't supported in that place")

    return Recipe(
        token_limit=int(min(stated_limit, positions)),
        lower_case=sentence.do_lower_case,
        query_prompt=prompts.first_of("query"),
        document_prompt=prompts.first_of("document", "passage", "corpus"),
        pooling=_pooling_modes(pooling),
        pool_prompt=bool(pooling.get("include_prompt", True)),
        dense=tuple(dense),
        keep_dimensions=prompts.truncate_dim,
    )


def _pooling_modes(config: dict[str, Any]) -> tuple[str, ...]:
    flagged = [mode for mode, flag in POOLING_FLAGS.items() if config.get(flag)]
    stated = config.get("pooling_mode") or flagged or "mean"
    modes = (stated,) if isinstance(stated, str) else tuple(stated)
    if not all(mode in POOLING_FLAGS for mode in modes):
        raise Unloadable(f"its pooling {stated!r} isn't supported")
    return modes


def _read_dense(config: Path) -> Dense:
    activation = _read(config, _Dense).activation_function.rpartition(".")[2]
    if activation not in ("Tanh", "Identity"):
        raise Unloadable(f"its dense layer's activation {activation!r} isn't supported")
    return Dense(config.with_name("model.safetensors"), tanh=activation == "Tanh")


def _read(path: Path, shape: type[T], default: T | None = None) -> T:
    if not path.is_file():
        if default is None:
            raise Unloadable(f"it has no {path.name}")
        return default
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except msgspec.DecodeError as error:
        raise Unloadable(f"its {path.name} is wrong ({error})") from error
