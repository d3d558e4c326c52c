"""Keeps users' text from being obeyed by a terminal."""

import json
import re

# Control characters, and those that would turn the rest of a line around.
_OBEYED = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(value: object) -> str:
    """`value` on one line, with its control characters spelled out."""
    return _OBEYED.sub(lambda found: ascii(found[0])[1:-1], " ".join(str(value).split()))


def json_text(value: object) -> str:
    """Indented JSON in which every script stays readable."""
    lines = json.dumps(value, indent=2, ensure_ascii=False).split("\n")
    return "\n".join(_OBEYED.sub(lambda found: f"\\u{ord(found[0]):04x}", line) for line in lines)
