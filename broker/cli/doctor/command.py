"""Runs the checks, among them those of the data, a real sandbox and the running broker."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import AsyncExitStack

from broker.auth.keys import Keys
from broker.cli.client import Client
from broker.cli.doctor import engine, machine
from broker.cli.doctor.findings import Caution
from broker.environments.toolchains import TOOLS_TOOLCHAIN
from broker.errors import BrokerError
from broker.logs import configure_logging
from broker.sandboxes.in_use import Sandboxes
from broker.service.backends import open_backend
from broker.service.installation import Installation, has_been_used
from broker.settings import Settings, load_settings
from broker.store.folder import DataFolder
from broker.workspaces.folders import Folders


def run_checks() -> bool:
    settings = load_settings()
    configure_logging("error")
    checks: dict[str, Callable[[Settings], str | None]] = {
        "checkout": machine.check_line_ends,
        "programs": machine.check_programs,
        "open files": machine.check_open_files,
        "processor": machine.check_processor,
        "proxy": machine.check_proxy,
        "setup": machine.check_saved_variables,
        "issuer": machine.check_issuer,
        "data": _check_data,
        "workspaces": _check_workspaces,
        "engine": engine.check_engine,
        "logins": engine.check_logins,
        "sandboxes": lambda settings: asyncio.run(_check_sandboxes(settings)),
        "broker": _check_broker,
    }
    all_passed = True
    for name, check in checks.items():
        try:
            if found := check(settings):
                print(f"ok    {name}: {found}", flush=True)
        except Caution as caution:
            print(f"warn  {name}: {caution}", flush=True)
        except BrokerError as error:
            print(f"FAIL  {name}: {error}", flush=True)
            all_passed = False
    return all_passed


def _check_data(settings: Settings) -> str:
    folder = DataFolder(settings.data_dir)
    if not has_been_used(settings):
        folder.create()
        return f"{folder.path} is new; the first `serve` fills it"
    for secret in (folder.key_file, folder.token_file):
        if secret.exists() and secret.stat().st_mode & 0o077:
            raise BrokerError(f"Other users can read {secret}. Run `chmod 600` on it.")
    installation = Installation.open(settings)
    verdict, where = installation.chain.verify(), installation.database.description
    if verdict.problem:
        raise BrokerError(f"The audit log is broken: {verdict.problem}. Keep a copy of {where} as evidence.")
    return f"{where}; the audit log's {verdict.records} records verify"


def _check_workspaces(settings: Settings) -> str:
    try:
        names = sorted(Folders(settings).all())
    except PermissionError as error:
        raise BrokerError(
            f"{error.filename} cannot be read. Check its owner; under SELinux, a broker's container needs "
            "`label=disable`."
        ) from None
    return ", ".join(names) or "none in the settings; `serve --workspace PATH` adds one"


async def _check_sandboxes(settings: Settings) -> str:
    # A fresh key gives a separate deployment, or a running broker would remove this sandbox as an orphan.
    keys = Keys(secrets.token_bytes(32))
    async with AsyncExitStack() as parts:
        backend, images = await open_backend(settings, keys, parts)
        if not await images.is_ready(TOOLS_TOOLCHAIN) and settings.backend == "docker":
            return f"{backend.description}; none was tried, as `debug-broker images build` has not run"
        image = await images.builtin(TOOLS_TOOLCHAIN, lambda _: None)
        sandboxes = Sandboxes(backend, keys, settings)
        parts.push_async_callback(sandboxes.discard, "doctor")
        began = time.monotonic()
        await sandboxes.open("doctor", image, lambda _: None)
        return f"{backend.description}; one started in {time.monotonic() - began:.1f} s"


def _check_broker(settings: Settings) -> str:
    if not settings.url and not DataFolder(settings.data_dir).url_file.exists():
        return "none is serving this data folder; `debug-broker serve` starts one"
    client = Client.configured()
    serving = client.json("POST", "tools/list_workspaces")
    offers = (
        f"It offers {', '.join(serving['workspaces']) or 'no workspace'}, and uses {serving['sandboxes']}"
    )
    return f"{client.url} answers, and accepts the token. {offers}"
