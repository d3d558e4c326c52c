"""Logs as JSON lines, without users' text."""

import json
import logging
import traceback
from datetime import UTC, datetime

from rankloop_common.telemetry import request_id

_STANDARD = {*vars(logging.makeLogRecord({})), "message"}


class _JsonFormatter(logging.Formatter):
    def __init__(self, part: str) -> None:
        super().__init__()
        self._part = part

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "part": self._part,
            # A library may quote its input, so of its messages only the template is kept.
            "message": record.getMessage() if record.name.startswith("rankloop") else record.msg,
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        if request_id.get():
            line["request_id"] = request_id.get()
        if record.exc_info and (error := record.exc_info[1]):
            # So may an exception's message: its type and its frames say enough.
            line["error"] = type(getattr(error, "orig", error)).__qualname__
            frames = traceback.extract_tb(error.__traceback__)
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line, default=str)


def log_as_json(part: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(part))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("rankloop_common", f"rankloop_{part}"):
        logging.getLogger(package).setLevel(logging.INFO)
