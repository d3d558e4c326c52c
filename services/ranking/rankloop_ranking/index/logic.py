"""And, or and not: the inner nodes of both filters and text queries."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Node = TypeVar("Node", covariant=True)


@dataclass(frozen=True)
class AllOf(Generic[Node]):
    """Every part matches. With no parts, every object does."""

    parts: tuple[Node, ...]


@dataclass(frozen=True)
class AnyOf(Generic[Node]):
    """Some part matches. With no parts, no object does."""

    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Not(Generic[Node]):
    """Exactly the objects that the part doesn't match."""

    part: Node
