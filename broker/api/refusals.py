"""Turns errors into HTTP responses."""

from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from broker.errors import BrokerError, InvalidRequest, RateLimited

_STATUS = {
    "invalid_request": 400,
    "name_taken": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "not_found": 404,
    "wrong_state": 409,
    "adapter_refused": 409,
    "limit_exceeded": 429,
    "rate_limited": 429,
    "unavailable": 503,
    "held_elsewhere": 503,
    "timeout": 504,
}


class HttpRefusal(BrokerError):
    """A refusal that is specific to HTTP, and so carries its own status."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


def error_response(status: int, code: str, message: str) -> JSONResponse:
    return JSONResponse({"error": {"code": code, "message": message}}, status)


def response_to(error: BrokerError) -> JSONResponse:
    status = error.status if isinstance(error, HttpRefusal) else _STATUS.get(error.code, 500)
    response = error_response(status, error.code, str(error))
    if isinstance(error, RateLimited):
        response.headers["Retry-After"] = str(error.retry_seconds)
    return response


@dataclass
class Problem:
    code: str
    message: str


@dataclass
class Refusal:
    error: Problem


REFUSED: dict[int | str, dict[str, Any]] = {"default": {"model": Refusal, "description": "Refused."}}


async def refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):  # no route has that path, or that method
        code = error.detail.lower().replace(" ", "_")
        response = error_response(error.status_code, code, f"{error.detail}. /openapi.json lists the routes.")
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        error = InvalidRequest(f"`{problem['loc'][-1]}`, in the {problem['loc'][0]}: {problem['msg']}.")
    return response_to(error if isinstance(error, BrokerError) else InvalidRequest(str(error)))
