"""Templates such as `{title} {body.text}`, which make a text of an object's data."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.index import Fields, values_at

MAX_OUTPUT_BYTES = 64 << 10
MAX_BRACES = 16_384

_BRACES = re.compile(r"\{\{([^{}]*)\}\}|\{([^{}]*)\}")
_PATH = re.compile(r"[\w-]+(\.[\w-]+)*")


class Template:
    """Braces around a declared field are filled. Around anything that could not be a path, such
    as a piece of JSON, they are literal."""

    def __init__(self, source: str, fields: Fields, where: str) -> None:
        if source.count("{") > MAX_BRACES:
            raise InvalidArgument(f"{where}: a template has at most {MAX_BRACES:,} braces.")
        self._parts: list[tuple[str, str]] = []
        end = 0
        for found in _BRACES.finditer(source):
            path = found[2] if found[1] is None else found[1].strip()
            if _PATH.fullmatch(path):
                fields.require(path, where)
            elif not fields.find(path):
                continue
            self._parts.append((source[end : found.start()], path))
            end = found.end()
        self._tail = source[end:][:MAX_OUTPUT_BYTES]

    def fill(self, data: Mapping[str, Any]) -> str:
        texts: dict[str, str] = {}
        pieces, length = [], 0
        for literal, path in self._parts:
            if path not in texts:
                texts[path] = _text(values_at(data, path))[:MAX_OUTPUT_BYTES]
            pieces += [literal[:MAX_OUTPUT_BYTES], texts[path]]
            length += len(literal) + len(texts[path])
            if length > MAX_OUTPUT_BYTES:
                break
        text = "".join([*pieces, self._tail])
        if 4 * len(text) <= MAX_OUTPUT_BYTES:
            return text
        return text.encode()[:MAX_OUTPUT_BYTES].decode(errors="ignore")


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return " ".join(_text(item) for item in value if item is not None)
    if isinstance(value, dict):
        return _text([value[key] for key in sorted(value)])
    if isinstance(value, bool):
        return "true" if value else "false"
    return format(Decimal(repr(value)), "f").removesuffix(".0")
