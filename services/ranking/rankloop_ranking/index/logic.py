"""And, or and not: the inner nodes of both filters and text queries."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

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


def leaves(tree: object) -> Iterator[Any]:
    """The conditions or words below these nodes."""
    if isinstance(tree, AllOf | AnyOf):
        for part in tree.parts:
            yield from leaves(part)
    elif isinstance(tree, Not):
        yield from leaves(tree.part)
    else:
        yield tree
