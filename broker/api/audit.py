"""The routes that read the audit log."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from broker.api.guard import caller_of
from broker.audit.chain import Head, Verdict
from broker.audit.formats import FORMATS
from broker.audit.search import Export, Page, Search
from broker.errors import InvalidRequest
from broker.service.audit_reader import Auditing
from broker.service.broker import Broker

_UNCACHED = {"Cache-Control": "no-store"}
_SAVED_HEAD = {"name": "head", "in": "query", "description": "A saved head, as `seq:hash`. Repeatable."}


class _Download(Response):
    """Holds the export open while it is sent, so that its end is audited however the response ends."""

    def __init__(self, auditing: Auditing, given: Mapping[str, str]) -> None:
        super().__init__()
        self._export = auditing.export(given)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._export as (format, pieces):
            headers = {"Content-Disposition": f'attachment; filename="audit.{format}"', **_UNCACHED}
            await StreamingResponse(pieces, 200, headers, FORMATS[format].media_type)(scope, receive, send)


def audit_routes(broker: Broker) -> APIRouter:
    router = APIRouter(prefix="/api/v1/audit")

    def of(request: Request) -> Auditing:
        return Auditing(broker, caller_of(request))

    @router.get("", response_model=Page, openapi_extra=_documented(Search))
    async def search_audit(request: Request) -> Response:
        """A page of the records that you may see. Pass `next` as `before`, or with `order=asc` as `after`."""
        page = await of(request).search(_parameters(request))
        # A record may hold text that is not valid UTF-8, so the JSON must be ASCII-escaped.
        return Response(json.dumps(vars(page), default=repr), 200, _UNCACHED, "application/json")

    @router.get("/export", response_class=StreamingResponse, openapi_extra=_documented(Export))
    async def export_audit(request: Request) -> Response:
        """Every matching record that you may see, as JSON Lines or CSV."""
        return _Download(of(request), _parameters(request))

    @router.get("/head")
    async def get_audit_head(request: Request) -> Head:
        """Where the log ends, to keep elsewhere and verify against. For admins."""
        return await of(request).head()

    @router.get("/verify", openapi_extra={"parameters": [{**_SAVED_HEAD, "schema": {"type": "string"}}]})
    async def verify_audit(request: Request) -> Verdict:
        """Check the whole chain. `problem` is null if it is intact. For admins."""
        if set(request.query_params) - {"head"}:
            raise InvalidRequest("The only parameter here is `head`.")
        return await of(request).verify(request.query_params.getlist("head"))

    return router


def _parameters(request: Request) -> dict[str, str]:
    """Empty parameters are dropped, because an HTML form also sends its blank fields."""
    given = request.query_params
    if repeated := next((name for name in given if len(given.getlist(name)) > 1), None):
        raise InvalidRequest(f"Give `{repeated[:40]}` once.")
    return {name: value for name, value in given.items() if value}


def _documented(model: type[BaseModel]) -> dict[str, Any]:
    fields = model.model_json_schema()["properties"]
    return {
        "parameters": [{"name": name, "in": "query", "schema": member} for name, member in fields.items()]
    }
