"""The one family of errors that users see. The API turns them into problem+json in one place."""


class ShapeseekError(Exception):
    """The message names the cause. `slug` is the stable end of the problem's `type`."""

    status = 500
    slug = "internal-error"


class InvalidRequest(ShapeseekError):
    status = 422
    slug = "invalid-request"


class UnreadableImage(ShapeseekError):
    status = 422
    slug = "unreadable-image"


class TooLarge(ShapeseekError):
    status = 413
    slug = "too-large"


class Unauthorized(ShapeseekError):
    status = 401
    slug = "unauthorized"


class Forbidden(ShapeseekError):
    status = 403
    slug = "forbidden"


class NotFound(ShapeseekError):
    status = 404
    slug = "not-found"


class Conflict(ShapeseekError):
    status = 409
    slug = "conflict"


class Unavailable(ShapeseekError):
    """Nothing is wrong with the request: it may be sent again in a moment."""

    status = 503
    slug = "unavailable"


class DiskFull(ShapeseekError):
    status = 507
    slug = "disk-full"

    def __init__(self) -> None:
        super().__init__(
            "The server's disk is full. What was stored before is safe, and can be searched or "
            "deleted."
        )
