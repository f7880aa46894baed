"""Checks of this machine and its network. One that has nothing to say returns None."""

import asyncio
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from broker.auth.issuer_keys import IssuerKeys
from broker.cli import saved_variables
from broker.cli.doctor.findings import Caution
from broker.errors import BrokerError
from broker.link import open_files
from broker.outbound.certificates import client_context
from broker.outbound.upstream import Upstream
from broker.resources import bundled
from broker.settings import Settings
from broker.settings.access import is_loopback
from broker.tasks import within

# A session takes a few, and a replica or an editor some more.
_FEWEST_FILES = 4096
_PROXY_SECONDS = 5
_ENTRA_HOSTS = ("login.microsoftonline.com", "sts.windows.net")


def check_line_ends(_: Settings) -> None:
    if b"\r\n" in (bundled("images") / "sandbox.Dockerfile").read_bytes():
        raise Caution(
            "This checkout has CRLF line ends. The broker works, but `make` and the scripts do not. "
            "Commit your changes, and run `git rm -r --cached -q . && git reset --hard`."
        )


def check_open_files(_: Settings) -> str:
    if (limit := open_files.raise_limit()) < _FEWEST_FILES:
        raise Caution(
            f"The hard limit is {limit}, which a few dozen sessions use up. Raise it: `ulimits` in a "
            "compose file, `LimitNOFILE` under systemd, or `ulimit -Hn`."
        )
    return f"up to {limit}"


def check_programs(settings: Settings) -> None:
    needs = {"git": "to tell which files a repository ignores"}
    if settings.backend == "process":
        needs |= {"ssh": "to clone over ssh", "git-lfs": "to clone files in Git LFS"}
    if absent := [f"{name} {use}" for name, use in needs.items() if not shutil.which(name)]:
        raise Caution(f"Install {', and '.join(absent)}.")


def check_saved_variables(settings: Settings) -> None:
    exported, saved = saved_variables.exported(), saved_variables.saved()
    if saved and exported != saved and not settings.url:
        raise Caution(
            f"A broker that an agent starts gets the {', '.join(saved)} in {saved_variables.location()}, "
            "and this shell's differ. To save this shell's, run `debug-broker setup` again."
        )


def check_proxy(settings: Settings) -> str | None:
    proxies = Upstream.configured().proxies

    async def reach() -> None:
        for proxy in proxies.values():
            _, writer = await within(_PROXY_SECONDS, proxy.open(client_context(settings.ca_file)))
            writer.close()

    try:
        asyncio.run(reach())
    except OSError as error:
        is_contained = any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv")))
        advice = ""
        if is_contained and any(is_loopback(proxy.host) for proxy in proxies.values()):
            advice = " In a container, localhost is not your machine: use host.docker.internal."
        raise BrokerError(f"{error or 'The proxy does not answer'}.{advice}") from None
    if proxies and "https" not in proxies:
        raise Caution("Only HTTP_PROXY is set, and most registries are https. Set HTTPS_PROXY too.")
    return f"{proxies['https']} answers" if proxies else None


def check_issuer(settings: Settings) -> str | None:
    if not (issuer := settings.oidc_issuer):
        return None

    async def count_keys() -> int:
        keys = IssuerKeys(issuer, settings, client_context(settings.ca_file))
        try:
            return len(await keys.named(None))
        finally:
            await keys.close()

    if urlsplit(issuer).hostname in _ENTRA_HOSTS and not settings.oidc_audiences:
        raise BrokerError(
            "Entra ID gives the API's client ID as the audience, and never a URL. "
            "Set BROKER_OIDC_AUDIENCES to that ID."
        )
    try:
        found = asyncio.run(count_keys())
    except BrokerError:
        raise BrokerError(
            f"The keys of {issuer} cannot be fetched. BROKER_OIDC_ISSUER must be exactly the `issuer` of its "
            "metadata, with Auth0's last slash; a private authority goes in BROKER_CA_FILE."
        ) from None
    audience = ", ".join(settings.oidc_audiences) or f"{settings.public_url}/mcp"
    return (
        f"{issuer} publishes {found} keys. Its tokens must have the audience {audience}, "
        "which Keycloak and Auth0 give only when set up as docs/oidc.md says"
    )


def check_processor(_: Settings, cpuinfo: Path = Path("/proc/cpuinfo")) -> str | None:
    features = cpuinfo.read_text().split() if cpuinfo.exists() else []
    if "sme" in features and "sve" not in features:
        return "it has SME without SVE, which gdb cannot read, so gdb is not shown SME's registers"
    return None
