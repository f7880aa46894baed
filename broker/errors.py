"""Failures that a caller can act on. Each message gives the cause and the next step."""

import math


class BrokerError(Exception):
    code = "error"


class InvalidRequest(BrokerError):
    code = "invalid_request"


class NameTaken(InvalidRequest):
    code = "name_taken"


class NotFound(BrokerError):
    code = "not_found"


class Forbidden(BrokerError):
    code = "forbidden"


class WrongState(BrokerError):
    code = "wrong_state"


class MovedOn(WrongState):
    """The request was for an earlier stop, and the program has resumed since."""


class LimitExceeded(BrokerError):
    code = "limit_exceeded"


class Unavailable(BrokerError):
    """Something that the broker depends on has failed: the engine, the database, a sandbox."""

    code = "unavailable"


class RateLimited(LimitExceeded):
    """The same request will succeed if it is sent again later."""

    code = "rate_limited"

    def __init__(self, cause: str, seconds: float) -> None:
        self.retry_seconds = max(math.ceil(seconds), 1)
        super().__init__(f"{cause} Retry in {self.retry_seconds} s.")


class Unauthenticated(BrokerError):
    code = "unauthenticated"


class TokenEnded(Unauthenticated):
    """A token that was genuine, and has expired or been revoked."""

    def __init__(self, message: str, user: str) -> None:
        super().__init__(message)
        self.user = user
