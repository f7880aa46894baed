"""Who may reach the broker, and how."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, IPvAnyNetwork, field_validator, model_validator

from broker.errors import InvalidRequest
from broker.settings.kinds import CommaList, Pairs, Url

_Role = Literal["observer", "developer", "admin"]
# HMAC is left out: anyone could sign with the issuer's public key as the shared secret.
_Algorithm = Literal[
    "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"
]  # fmt: skip
_Scope = Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_secure(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))


class AccessSettings(BaseModel):
    host: str = Field(
        "localhost", description="The address to listen on. `localhost` is both 127.0.0.1 and ::1."
    )
    port: int = Field(7437, ge=0, le=65535, description="The port to listen on; 0 picks a free one.")
    allowed_hosts: CommaList[str] = Field(
        [],
        description="Names, besides loopback, that a request's Host and Origin may carry. "
        "With any, the broker is a shared one and not a personal one.",
    )
    public_url: Url | None = Field(
        None,
        description="The address that users reach the broker at, such as `https://debug.example.com`. "
        "Its host counts as an allowed one.",
    )
    tls_cert_file: Path | None = Field(
        None, description="Serves HTTPS with this certificate and its chain (PEM). A renewal is picked up."
    )
    tls_key_file: Path | None = Field(None, description="Its private key, unless that file holds it too.")
    trusted_proxies: CommaList[IPvAnyNetwork] = Field(
        [], description="The addresses or CIDR ranges whose `X-Forwarded-*` headers are believed."
    )
    inspection: Literal["normal", "strict"] = Field(
        "normal", description="Under `strict`, no value is shown unless it is asked for by name."
    )

    oidc_issuer: Url | None = Field(
        None, description="Accepts this issuer's access tokens too. Exactly as their `iss` has it."
    )
    oidc_audiences: CommaList[str] = Field(
        [], description="A token's `aud` must hold one. By default the public URL, or an MCP endpoint's."
    )
    oidc_algorithms: CommaList[_Algorithm] = Field(
        default_factory=lambda: list[_Algorithm](("RS256", "ES256")),
        min_length=1,
        description="The signatures accepted, of the RS, PS and ES families and EdDSA. "
        "By default RS256 and ES256.",
    )
    oidc_user_claim: str = Field(
        "sub", description="The claim that names a user. It must be one that users cannot choose."
    )
    oidc_role_claim: str = Field(
        "roles", description="The claim that roles come from, such as `groups` or `realm_access.roles`."
    )
    oidc_roles: Pairs[_Role] = Field(
        {}, description="The role for each value of that claim, as `value=role`. The highest wins."
    )
    oidc_default_role: _Role | None = Field(
        None, description="The role of a user with none of those values. By default they are refused."
    )
    oidc_scopes: CommaList[_Scope] = Field(
        [], description="The scopes that clients are told to ask the issuer for."
    )
    oidc_keys_seconds: float = Field(
        300, gt=0, description="The issuer's keys are fetched again at this age, or for an unknown key."
    )
    oidc_refetch_seconds: float = Field(10, gt=0, description="The least time between two such fetches.")

    max_calls_per_minute: int = Field(
        30_000, gt=0, description="One user's tool calls and REST requests, on each replica."
    )
    max_starts_per_minute: int = Field(1200, gt=0, description="One user's starts and restarts, likewise.")
    max_open_calls_per_user: int = Field(
        256, gt=0, description="One user's calls, uploads and streams under way, likewise."
    )
    max_bad_tokens_per_minute: int = Field(
        60, gt=0, description="Past this, an address's bad tokens get 429. Its good ones still work."
    )
    console_seconds: float = Field(
        12 * 3600, gt=0, le=400 * 86400, description="A sign-in to the console, unless its token ends first."
    )
    console_link_seconds: float = Field(120, gt=0, le=3600, description="A one-time link to the console.")

    @field_validator("public_url")
    @classmethod
    def _is_an_origin(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.lower())
        if not parts.hostname or parts.path.strip("/") or set(url) & set('@?#"\\ ') or not url.isascii():
            raise ValueError("it must be a scheme, a host and perhaps a port, with no path")
        is_usual_port = parts.port == {"http": 80, "https": 443}[parts.scheme]
        return f"{parts.scheme}://{parts.netloc.rpartition(':')[0] if is_usual_port else parts.netloc}"

    @field_validator("oidc_issuer")
    @classmethod
    def _is_secure(cls, url: str | None) -> str | None:
        if url and not is_secure(url):
            raise ValueError("it must begin with https://, unless it is on loopback")
        return url

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.tls_key_file and not self.tls_cert_file:
            raise InvalidRequest("BROKER_TLS_KEY_FILE needs BROKER_TLS_CERT_FILE too.")
        if self.oidc_issuer and not self.public_url:
            raise InvalidRequest(
                "BROKER_OIDC_ISSUER needs BROKER_PUBLIC_URL: the address that tokens are issued for."
            )
        if self.oidc_issuer and not (self.oidc_roles or self.oidc_default_role):
            raise InvalidRequest(
                "No user of BROKER_OIDC_ISSUER would have a role. "
                "Set BROKER_OIDC_ROLES, as in engineers=developer, or BROKER_OIDC_DEFAULT_ROLE."
            )
        host = urlsplit(self.public_url or "").hostname
        if host and not is_loopback(host) and host not in self.allowed_hosts:
            self.allowed_hosts = [*self.allowed_hosts, host]
        return self
