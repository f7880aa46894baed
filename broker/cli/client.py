"""A client of a running broker. It imports little, because `sync` runs after every edit."""

import json
import os
import ssl
import urllib.request
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cache
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.error import URLError
from urllib.parse import urlsplit

from broker.cli import saved_tokens
from broker.errors import BrokerError, InvalidRequest, NotFound, Unavailable
from broker.store.folder import DataFolder
from broker.tls import accepting_older_authorities

if TYPE_CHECKING:
    from broker.settings import Settings

_ANSWER_SECONDS = 300
_PROBE_SECONDS = 5


class Refused(BrokerError):
    def __init__(self, status: int, body: bytes) -> None:
        try:
            problem = json.loads(body)["error"]
            message, self.code = problem["message"], problem["code"]
        except (ValueError, LookupError, TypeError):
            message = f"The server answered {status}, and not as a broker would. Check BROKER_URL."
        super().__init__(message)
        self.status = status
        self.body = body


class Unreached(Unavailable):
    def __init__(self, message: str, *, was_sent: bool = False) -> None:
        super().__init__(message)
        self.was_sent = was_sent


@dataclass(frozen=True)
class Client:
    url: str
    token: str = field(repr=False)
    # Extra certificate authorities to trust.
    ca_file: Path | None = None
    # The one certificate to accept, whatever name it is for.
    pinned_file: Path | None = None

    @classmethod
    def configured(cls) -> "Client":
        url, token = os.environ.get("BROKER_URL"), os.environ.get("BROKER_TOKEN")
        if url and token and not os.environ.get("BROKER_CONFIG"):
            ca_file = os.environ.get("BROKER_CA_FILE")
            return cls(_base(url), token.strip(), Path(ca_file) if ca_file else None)
        from broker.settings import load_settings

        return cls.of(load_settings())

    @classmethod
    def of(cls, settings: "Settings") -> "Client":
        folder = DataFolder(settings.data_dir)
        url = _base(settings.url or _text(folder.url_file) or f"http://127.0.0.1:{settings.port}")
        # The first-boot token is for the broker on this machine, and must not be sent to another host.
        first = _text(settings.first_token_file or folder.token_file) if _is_local(url) else ""
        is_own = url == _text(folder.url_file)
        token = settings.token or (first if is_own and first else saved_tokens.find(url) or first)
        # The local broker's certificate is pinned, since it names the public host and not this address.
        return cls(url, token.strip(), settings.ca_file, folder.certificate_file if is_own else None)

    def send(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None = None,
        headers: Mapping[str, str] = {},
    ) -> bytes:
        with self.open(method, f"/api/v1/{path}", body, headers) as response:
            status, answer = response.status, response.read()
        if status >= 300:
            raise Refused(status, answer)
        return answer

    def open(
        self, method: str, path: str, body: bytes | Iterable[bytes] | None, headers: Mapping[str, str]
    ) -> AbstractContextManager[HTTPResponse]:
        sent = {**self.authorization(), "Content-Type": "application/octet-stream", **headers}
        return self._open(urllib.request.Request(self.url + path, body, sent, method=method), _ANSWER_SECONDS)

    def authorization(self) -> dict[str, str]:
        if not self.token:
            raise NotFound(
                "No token was found. Set BROKER_TOKEN; `debug-broker token show` on the broker prints one."
            )
        return {"Authorization": f"Bearer {self.token}"}

    @property
    def is_local(self) -> bool:
        return _is_local(self.url)

    def probe(self) -> None:
        """Check `/healthz`, since a published port or a proxy accepts connections with no broker behind."""
        with self._open(urllib.request.Request(f"{self.url}/healthz"), _PROBE_SECONDS) as response:
            if response.status >= 500:
                raise Unreached(f"The broker at {self.url} is away: its proxy answered {response.status}.")

    @contextmanager
    def _open(self, request: urllib.request.Request, seconds: float) -> Iterator[HTTPResponse]:
        try:
            with self._respond(request, seconds) as response:
                yield response
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise Unavailable(
                    f"The certificate of {self.url} is not trusted ({cause.verify_message}). "
                    "Check the name in BROKER_URL, or set BROKER_CA_FILE to its authority's certificate."
                ) from None
            raise Unreached(
                f"No broker answered at {self.url} ({cause}). Start one, or set BROKER_URL.",
                was_sent=not isinstance(error, URLError),
            ) from None

    def _respond(self, request: urllib.request.Request, seconds: float, *, may_retry: bool = True) -> Any:
        opener = urllib.request.OpenerDirector()  # follows no redirect, which would take the token along
        is_tls = self.url.startswith("https")
        for handler in (
            # A proxy must not be handed a token that is meant for this machine.
            urllib.request.ProxyHandler({} if _is_local(self.url) else None),
            urllib.request.HTTPSHandler(context=self.trust()) if is_tls else urllib.request.HTTPHandler(),
        ):
            opener.add_handler(handler)
        try:
            return opener.open(request, timeout=seconds)
        except URLError as error:
            # The broker notices and publishes a renewed certificate only at a handshake, so retry once.
            if may_retry and self.pinned_file and isinstance(error.reason, ssl.SSLCertVerificationError):
                return self._respond(request, seconds, may_retry=False)
            raise

    def trust(self) -> ssl.SSLContext:
        try:
            if self.pinned_file:
                return trusting_only(self.pinned_file.read_text())
            return _authorities(self.ca_file)
        except OSError as error:
            named = self.pinned_file or f"BROKER_CA_FILE ({self.ca_file})"
            raise InvalidRequest(f"{named} must be a PEM file of certificates: {error}") from None

    def json(self, method: str, path: str, body: object = None) -> Any:
        encoded = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        return json.loads(self.send(method, path, encoded, {"Content-Type": "application/json"}) or "null")


@cache
def _authorities(extra: Path | None) -> ssl.SSLContext:
    context = accepting_older_authorities(ssl.create_default_context())
    if extra:
        context.load_verify_locations(extra)
    return context


def trusting_only(chain: str) -> ssl.SSLContext:
    """Trust only the chain's first certificate, the broker's own, whatever host name is dialled."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata="".join(chain.partition("-----END CERTIFICATE-----")[:2]))
    return context


def _base(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise InvalidRequest("BROKER_URL must begin with http:// or https://, as in http://127.0.0.1:7437.")
    return saved_tokens.base_url(url)


def _is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def _text(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:
        return ""
