"""Any exception as the problem that a user is shown, by a route or by a job."""

import logging
import sqlite3
from http import HTTPStatus

import cv2
from obstore.exceptions import BaseError as StoreError
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from app.catalog.models import Problem
from app.errors import DiskFull, ShapeseekError, TooLarge, Unavailable

# obstore, faiss and the databases each wrap the system's error in a class of their own.
FULL_DISK_PHRASES = ("no space left on device", "disk is full", "disk quota exceeded")

log = logging.getLogger(__name__)


def problem(status: int, slug: str, detail: str) -> Problem:
    title = HTTPStatus(status).phrase
    return Problem(type=f"urn:shapeseek:{slug}", title=title, status=status, detail=detail)


def explain(error: BaseException) -> Problem:
    """What is not the user's doing is logged, and its details stay in the log."""
    if not isinstance(error, ShapeseekError):
        log.error("Unexpected %s", type(error).__name__, exc_info=error)
        if is_full_disk(error):
            error = DiskFull()
        elif isinstance(error, MemoryError) or getattr(error, "code", None) == cv2.Error.StsNoMem:
            error = TooLarge("This needs more memory than the server is allowed.")
        elif isinstance(error, OperationalError | sqlite3.OperationalError | PoolTimeout):
            error = Unavailable("The database is not answering.")
        elif isinstance(error, StoreError):
            error = Unavailable("The file store failed. The log has the cause.")
        else:
            error = ShapeseekError("The server failed. Its log has the cause.")
    return problem(error.status, error.slug, str(error))


def is_full_disk(error: BaseException | None) -> bool:
    if error is None:
        return False
    message = str(getattr(error, "orig", error)).lower()  # without SQLAlchemy's copy of the values
    return any(phrase in message for phrase in FULL_DISK_PHRASES) or is_full_disk(error.__cause__)
