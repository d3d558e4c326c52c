"""Applies one path of an update mask to plain values."""

from collections.abc import Container, Sequence
from typing import Any

from google.protobuf.field_mask_pb2 import FieldMask

from rankloop_common.errors import InvalidArgument

MAX_PATHS = 1024
MAX_STEPS = 64


def paths_of(mask: FieldMask, where: str) -> list[list[str]]:
    """Each path's steps."""
    if len(mask.paths) > MAX_PATHS:
        raise InvalidArgument(f"{where}: has at most {MAX_PATHS:,} paths.")
    paths = [path.split(".", MAX_STEPS) for path in mask.paths]
    for steps in paths:
        if not all(steps):
            raise unknown_path(steps, where)
    return paths


def unknown_path(steps: Sequence[str], where: str) -> InvalidArgument:
    return InvalidArgument(f"{where}: `{'.'.join(steps)[:200]}` can't be updated.")


def spelling(step: str, *places: Container[str]) -> str:
    """The key that a step means. JSON turns a mask's `myKey` into `my_key`, so where only the
    first exists it is meant."""
    if any(step in place for place in places):
        return step
    first, *others = step.split("_")
    camel = first + "".join(word[:1].upper() + word[1:] for word in others)
    return camel if any(camel in place for place in places) else step


def replace(target: dict[str, Any], source: Any, steps: Sequence[str], where: str) -> None:
    """Gives `target` the value that `source` has at a path, or removes it if there is none."""
    if isinstance(source, list):
        raise _through_a_list(where)
    source = source if isinstance(source, dict) else {}
    key = spelling(steps[0], source, target)
    if len(steps) == 1:
        if key in source:
            target[key] = source[key]
        else:
            target.pop(key, None)
        return
    inner = target.get(key)
    if isinstance(inner, list):
        raise _through_a_list(where)
    inner = inner if isinstance(inner, dict) else {}
    replace(inner, source.get(key), steps[1:], where)
    if inner:
        target[key] = inner


def _through_a_list(where: str) -> InvalidArgument:
    return InvalidArgument(f"{where}: a path can't lead through a list. Name the whole list.")
