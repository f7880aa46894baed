"""The HTTP application."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Lifespan, Receive, Scope, Send

from broker.api.audit import audit_routes
from broker.api.console.access import hardened
from broker.api.console.files import file_routes
from broker.api.console.routes import console_routes
from broker.api.console.signing_in import sign_in_routes
from broker.api.dialects import DIALECTS, NATIVE
from broker.api.guard import DAP_PATH, Guard
from broker.api.ide.endpoint import dap_endpoint
from broker.api.mcp import McpEndpoint
from broker.api.metrics import metrics_routes
from broker.api.oauth import ResourceServer
from broker.api.observed import observed
from broker.api.refusals import REFUSED, refuse
from broker.api.rest import rest_routes
from broker.api.revocation import RevocationWatcher
from broker.api.sharing import sharing_routes
from broker.api.tokens import token_routes
from broker.api.workspaces import workspace_routes
from broker.errors import BrokerError
from broker.service.broker import Broker
from broker.tasks import Tasks

_REFUSALS = (BrokerError, ClientDisconnect, RequestValidationError, HTTPException)


class Application:
    """Every route is in `plain_routes` or in `api`, and the guard checks requests to both."""

    def __init__(self, broker: Broker) -> None:
        self._endpoints = [McpEndpoint(broker, dialect) for dialect in (NATIVE, *DIALECTS.values())]
        mcp_routes = {path: app for endpoint in self._endpoints for path, app in endpoint.routes().items()}
        self._oauth = ResourceServer(broker.settings, mcp_routes)
        self._revocations = RevocationWatcher(broker.installation.tokens)
        self.plain_routes = mcp_routes | self._oauth.routes() | {DAP_PATH: dap_endpoint(broker)}
        self.api = _create_api(broker, self._lifespan)
        guard = Guard(self._route, broker, self._oauth, self._revocations, mcp_routes)
        self._app = observed(hardened(guard), broker.metrics, self.plain_routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        # MCP bypasses FastAPI, whose middleware would slow every debugger step.
        await self.plain_routes.get(scope.get("path", "").removesuffix("/"), self.api)(scope, receive, send)

    @asynccontextmanager
    async def _lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as running:
            background = Tasks()
            running.push_async_callback(background.cancel)
            running.push_async_callback(self._oauth.close)
            background.spawn(self._revocations.sweep())
            for endpoint in self._endpoints:
                await running.enter_async_context(endpoint.manager.run())
            yield


def _create_api(broker: Broker, lifespan: Lifespan[FastAPI]) -> FastAPI:
    app = FastAPI(
        title="debug-broker",
        version=version("debug-broker"),
        lifespan=lifespan,
        # The interactive pages load scripts from other sites.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys(_REFUSALS, refuse),
    )
    for routes in (
        rest_routes(broker),
        workspace_routes(broker),
        sharing_routes(broker),
        token_routes(broker),
        audit_routes(broker),
        metrics_routes(broker),
        sign_in_routes(broker),
        console_routes(broker),
        file_routes(),
    ):
        # The guard does the checking; HTTPBearer only tells OpenAPI about it.
        app.include_router(routes, dependencies=[Depends(HTTPBearer(auto_error=False))], responses=REFUSED)

    @app.get("/healthz", include_in_schema=False)
    async def is_alive() -> PlainTextResponse:
        return PlainTextResponse("ok")

    @app.get("/readyz", include_in_schema=False)
    async def is_ready() -> PlainTextResponse:
        is_failing = broker.facilities.audit.failure is not None
        return PlainTextResponse("not ready", 503) if is_failing else PlainTextResponse("ok")

    return app
