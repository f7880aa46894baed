"""One structured log on stderr, for the broker and its libraries, with secrets masked."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from broker.redaction.redactor import Redactor


def _mask(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    redactor = Redactor()
    return {key: redactor.mask(value) if isinstance(value, str) else value for key, value in event.items()}


def _with_request_id(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """Give every line a `request_id`, null outside a request, so that all lines have the same fields."""
    event.setdefault("request_id", None)
    return event


def configure_logging(level: str) -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        *([] if sys.stderr.isatty() else [_with_request_id]),
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        # Formatted here, without locals, so that the traceback is masked like any other text.
        structlog.processors.format_exc_info,
        _mask,
    ]
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared))
    # Libraries stay at warnings: at lower levels they log request bodies.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("broker").setLevel(level.upper())
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            *shared,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
