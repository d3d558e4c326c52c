"""The signals of a search result, and the linear mix of them that orders a blended list.

The ranking service scores with this module and `rankloop tune` learns with it, so both see the
same numbers. Every input is among the signals that a batch search returns.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

LOGIT = "logit"
LOG_FUSED_RANK = "log_fused_rank"
SIGNAL_NAME = re.compile(
    rf"{LOGIT}|{LOG_FUSED_RANK}|(vector|semantic|text):[^\x00]*:(found|score|log_rank)"
)

SearchKind = Literal["vector", "semantic", "text"]


class Finding(NamedTuple):
    """An object in one search's list. `search` is a `search_key`, and ranks start at 1."""

    search: str
    rank: int
    score: float


class Candidate(NamedTuple):
    """An object that was reranked."""

    logit: float
    fused_rank: int
    findings: Sequence[Finding] = ()


def search_key(kind: SearchKind, fields: Iterable[str]) -> str:
    """Names a search wherever it stands in a batch. A structured query counts as having no fields.

    >>> search_key("text", ["title", "body"])
    'text:body,title'
    """
    return f"{kind}:{','.join(sorted(set(fields)))}"


def signals(candidates: Sequence[Candidate]) -> list[dict[str, float]]:
    """The signals, by name, of all the objects that one call reranked. One that is left out is 0.

    So a search that missed an object adds nothing, and the weight of its `found` says what being
    found is worth. Of two searches with one key, the one that ranks the object higher counts.
    BM25 grows with a query's length, so a text search's scores are divided by the best among them.
    """
    rows = [_unscaled(*candidate) for candidate in candidates]
    for name in {name for row in rows for name in row}:
        if name.startswith("text:") and name.endswith(":score"):
            best = max(row.get(name, 0.0) for row in rows) or 1.0
            for row in rows:
                row[name] = row.get(name, 0.0) / best
    return rows


def _unscaled(logit: float, fused_rank: int, findings: Iterable[Finding]) -> dict[str, float]:
    values = {LOGIT: logit, LOG_FUSED_RANK: math.log(fused_rank)}
    for search, rank, score in sorted(findings, key=lambda each: (-each.rank, each.score)):
        values[f"{search}:found"] = 1.0
        values[f"{search}:score"] = score
        values[f"{search}:log_rank"] = math.log(rank)
    return values


@dataclass(frozen=True)
class Blend:
    """Weights by signal name."""

    weights: Mapping[str, float]
    bias: float = 0.0

    def mix(self, values: Mapping[str, float]) -> float:
        """What results are ordered by, with ties by id. Its `logistic` is their `distance`."""
        terms = (weight * values.get(name, 0.0) for name, weight in self.weights.items())
        return self.bias + math.fsum(terms)


DEFAULT_BLEND = Blend({LOGIT: 1.0, LOG_FUSED_RANK: -1.0})


def logistic(value: float) -> float:
    """`value`, put between 0 and 1."""
    small = math.exp(-abs(value))
    return (1.0 if value >= 0 else small) / (1.0 + small)
