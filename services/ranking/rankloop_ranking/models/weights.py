"""Reading tensors from a safetensors file, one at a time."""

from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that some files hold)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from rankloop_ranking.models.interface import Floats, Unloadable

Linear = tuple[Floats, Floats]

ROWS_AT_ONCE = 4096


class Weights:
    def __init__(self, path: Path) -> None:
        self._file = _open(path)
        self._names: dict[str, str] = {_plain(name): name for name in self._file.offset_keys()}

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self._file.get_tensor(self._stored(name)), np.float32)

    def linear(self, name: str) -> Linear:
        """The matrix and bias of `x @ matrix + bias`."""
        matrix = self[f"{name}.weight"].T
        has_bias = f"{name}.bias" in self
        return matrix, self[f"{name}.bias"] if has_bias else np.zeros(matrix.shape[1], np.float32)

    def table(self, name: str) -> NDArray[np.float16]:
        """A large table in half the memory, without ever holding all of it in full."""
        stored = self._file.get_slice(self._stored(name))
        table = np.empty(stored.get_shape(), np.float16)
        for start in range(0, len(table), ROWS_AT_ONCE):
            end = min(start + ROWS_AT_ONCE, len(table))
            table[start:end] = stored[start:end]
        return table

    def _stored(self, name: str) -> str:
        if name not in self:
            raise Unloadable(f"its weights lack {name}")
        return self._names[name]


def _open(path: Path) -> Any:
    if not path.is_file():
        raise Unloadable("it has no model.safetensors, and no other format is read")
    return safe_open(path, framework="np")


def _plain(name: str) -> str:
    """The name without its task's prefix, and with today's words for a layer norm's parts."""
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
