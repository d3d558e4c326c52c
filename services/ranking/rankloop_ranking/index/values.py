"""What goes into an index, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class SparseVector(NamedTuple):
    """Distinct indices in any order, and a finite value for each."""

    indices: NDArray[np.integer[Any]]
    values: NDArray[np.float32]


@dataclass(slots=True)
class DataObject:
    """A whole, valid object. `data` is a dict, or its JSON, which loads faster."""

    id: str
    data: Mapping[str, Any] | bytes
    dense: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    sparse: Mapping[str, SparseVector] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Hits:
    """Results, best first and then by id. `approximate` says that some objects went unseen."""

    ids: list[str]
    scores: list[float]
    approximate: bool = False
