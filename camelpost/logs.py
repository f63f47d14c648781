"""One line of JSON for each event. No line contains an address, a token, a link or a hand."""

import logging
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

import orjson
import structlog
from structlog.typing import EventDict

from service.mail.redaction import redact_addresses
from service.store.database import TRANSIENT_DATABASE_ERRORS


class _FailSafeStderr:
    """A failed log write, as on a full disk, must not fail a move or end a thread."""

    def write(self, line: bytes) -> None:
        with suppress(OSError):
            sys.stderr.buffer.write(line)

    def flush(self) -> None:
        with suppress(OSError):
            sys.stderr.buffer.flush()


def configure_logs(level: str) -> None:
    shared_processors: list[Any] = [
        _format_exception,
        _redact_event,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
    ]
    structlog.configure(
        processors=[*shared_processors, structlog.processors.JSONRenderer(orjson.dumps)],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.BytesLoggerFactory(cast(BinaryIO, _FailSafeStderr())),
        cache_logger_on_first_use=True,
    )
    library_handler = logging.StreamHandler()
    renderer = structlog.processors.JSONRenderer()
    library_handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=shared_processors)
    )
    logging.basicConfig(handlers=[library_handler], level=logging.WARNING, force=True)
    # It warns whenever a request waits for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)


def _redact_event(_logger: object, _method: str, event: EventDict) -> EventDict:
    """Text from a mail server, a database or a library may quote an address."""
    for key, value in event.items():
        if isinstance(value, str):
            event[key] = redact_addresses(value)
    return event


def _format_exception(_logger: object, _method: str, event: EventDict) -> EventDict:
    """Log the exception's type and frames. Omit its message, which may quote an email."""
    info = event.pop("exc_info", None)
    failure = sys.exception() if info is True else info[1] if isinstance(info, tuple) else info
    if isinstance(failure, TRANSIENT_DATABASE_ERRORS):
        event["error"] = str(getattr(failure, "orig", failure))
    elif failure:
        frames = traceback.extract_tb(failure.__traceback__)
        event["error"] = repr(failure) if isinstance(failure, OSError) else type(failure).__name__
        event["trace"] = [f"{Path(*Path(f.filename).parts[-3:])}:{f.lineno} {f.name}" for f in frames]
    return event
