"""The guard's rules for the console: public paths, paths that accept its cookie, and response headers."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from broker.api.refusals import HttpRefusal
from broker.auth.keys import Keys
from broker.auth.sign_ins import Proof

FILES = "/console"
API = "/api/v1/console"
SIGN_IN, LINKS = f"{API}/sign-in", f"{API}/links"
KEY_HEADER = "x-console-key"

# The cookie is accepted only on the paths that the pages use. None of them runs the caller's own code.
_OPENED = (f"{API}/", "/api/v1/whoami/", "/api/v1/tokens/", "/api/v1/audit/")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def is_public(path: str) -> bool:
    """The page and its files are the same for everyone, and hold no data."""
    return not path or path.startswith(f"{FILES}/")


def cookie_name(keys: Keys, is_secure: bool) -> str:
    """The name is unique to the deployment, or two brokers on one host would sign each other out."""
    return ("__Host-" if is_secure else "") + f"debug-broker-{keys.sign('cookie name', '')[:8]}"


def proof_of(headers: Headers, name: str) -> Proof | None:
    cookie, key = cookie_parser("; ".join(headers.getlist("cookie"))).get(name), headers.get(KEY_HEADER)
    return Proof(cookie, key) if cookie and key else None


def takes_cookie(path: str) -> bool:
    """The sign-in routes refuse the cookie, or a sign-in could renew itself for ever."""
    return f"{path}/".startswith(_OPENED) and path not in (SIGN_IN, LINKS)


def require_same_origin(headers: Headers) -> None:
    """The `Origin` check allows every loopback port, so `Sec-Fetch-Site` is needed to tell them apart."""
    if headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HttpRefusal(403, "foreign_origin", "Only the console's own page may use its sign-in.")


def hardened(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {"headers": [], **message}
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        path = scope.get("path", "").removesuffix("/")
        is_ours = scope["type"] == "http" and (is_public(path) or f"{path}/".startswith(_OPENED))
        await app(scope, receive, send_with_headers if is_ours else send)

    return serve
