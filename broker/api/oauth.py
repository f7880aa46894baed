"""The broker as an OAuth resource server: how a client learns where to get a token (RFC 9728)."""

from collections.abc import Iterable

from starlette.responses import JSONResponse
from starlette.types import ASGIApp

from broker.api.refusals import error_response
from broker.auth.issuer_keys import IssuerKeys
from broker.auth.oidc import Oidc
from broker.outbound.certificates import client_context
from broker.settings import Settings

METADATA = "/.well-known/oauth-protected-resource"


class ResourceServer:
    """Each MCP path has its own metadata, since a client compares `resource` with the URL that it called."""

    def __init__(self, settings: Settings, mcp_paths: Iterable[str]) -> None:
        self._settings = settings
        self._paths = ["", *mcp_paths]
        self.oidc: Oidc | None = None
        if settings.oidc_issuer:
            keys = IssuerKeys(settings.oidc_issuer, settings, client_context(settings.ca_file))
            self.oidc = Oidc(settings, keys, [f"{settings.public_url}{path}" for path in (*self._paths, "/")])

    def routes(self) -> dict[str, ASGIApp]:
        return {METADATA + path: self._metadata(path) for path in self._paths}

    def challenge(self, path: str, error: str | None) -> str:
        """The `WWW-Authenticate` of a refusal."""
        fields = {"realm": "debug-broker", "error": error}
        if self.oidc:
            own = path if path in self._paths else ""
            fields["resource_metadata"] = f"{self._settings.public_url}{METADATA}{own}"
            fields["scope"] = " ".join(self._settings.oidc_scopes)
        return "Bearer " + ", ".join(f'{name}="{value}"' for name, value in fields.items() if value)

    async def close(self) -> None:
        if self.oidc:
            await self.oidc.keys.close()

    def _metadata(self, path: str) -> ASGIApp:
        settings = self._settings
        if not self.oidc:
            return error_response(404, "not_found", "This broker has no OIDC issuer. Use one of its tokens.")
        return JSONResponse(
            {
                "resource": f"{settings.public_url}{path}",
                "resource_name": "debug-broker",
                "authorization_servers": [settings.oidc_issuer],
                "bearer_methods_supported": ["header"],
                **({"scopes_supported": settings.oidc_scopes} if settings.oidc_scopes else {}),
            }
        )
