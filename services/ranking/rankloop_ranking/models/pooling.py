"""Turning the tokens' states into one vector, as the model's own files say."""

from collections.abc import Callable

import numpy as np

from rankloop_ranking.models.architecture import Recipe
from rankloop_ranking.models.interface import Floats
from rankloop_ranking.models.weights import Weights

# Each takes all the states, and how many of the first are a prompt's and don't count.
POOLS: dict[str, Callable[[Floats, int], Floats]] = {
    "cls": lambda states, skip: states[skip],
    "max": lambda states, skip: states[skip:].max(axis=0),
    "mean": lambda states, skip: states[skip:].mean(axis=0),
    "mean_sqrt_len_tokens": lambda states, skip: (
        states[skip:].sum(axis=0) / (len(states) - skip) ** 0.5
    ),
    "weightedmean": lambda states, skip: np.average(
        states[skip:], axis=0, weights=np.arange(skip, len(states), dtype=np.float32) + 1
    ),
    "lasttoken": lambda states, _: states[-1],
}


class Pooler:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._dense = [(*Weights(it.weights).linear("linear"), it.tanh) for it in recipe.dense]

    def __call__(self, states: Floats, prompt_tokens: int = 0) -> Floats:
        skip = min(prompt_tokens, len(states) - 1)
        vector = np.concatenate([POOLS[mode](states, skip) for mode in self._recipe.pooling])
        for matrix, bias, tanh in self._dense:
            vector = np.einsum("i,ij", vector, matrix) + bias
            vector = np.tanh(vector) if tanh else vector
        return vector[: self._recipe.keep_dimensions]
