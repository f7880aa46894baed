"""Works out the steps of a registration or a removal."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from broker.cli import saved_tokens, saved_variables
from broker.cli.setup import guides
from broker.cli.setup.advice import advice_for
from broker.cli.setup.backups import Backups
from broker.cli.setup.config_file import ConfigFile
from broker.cli.setup.entries import Registration, broker_of, is_sse
from broker.cli.setup.links import by_real_path
from broker.cli.setup.steps import Plan, Step
from broker.cli.setup.target import BrokerAddress
from broker.clients import catalog
from broker.clients.catalog import AgentClient
from broker.clients.choices import Choices, Dialect, Via
from broker.clients.entries import NAME, Entry
from broker.errors import BrokerError, NotFound


def registration(named: Sequence[AgentClient], choices: Choices) -> Plan:
    plan, target = Plan(), BrokerAddress.configured()
    made: list[Registration] = []
    for client in named or _found():
        for path in _distinct(client.files_to_write(choices.for_user)):
            with plan.attempt(client.title, path):
                file = ConfigFile.read(path, client.servers_key)
                chosen = Registration.choose(client, path, file.entry(), choices, target)
                plan.add(_register(file, chosen, choices))
                made.append(chosen)
    if target.token and any(done.via is Via.CONNECT for done in made):
        with plan.attempt("Token", saved_tokens.location()):
            plan.add(_save_token(target.url, target.token))
    if not target.is_given and any(done.via is Via.CONNECT for done in made):
        _plan_variables(plan, saved_variables.exported())
    # The skill and the subagent name the native tools.
    guides.plan_install(plan, [done.client for done in made if done.dialect is Dialect.NATIVE])
    return plan


def removal(named: Sequence[AgentClient], choices: Choices) -> Plan:
    plan, leaving = Plan(), named or catalog.known()
    cleared: dict[str, Entry] = {}
    for client in leaving:
        for path in _distinct(client.all_files(choices.for_user)):
            with plan.attempt(client.title, path):
                file = ConfigFile.read(path, client.servers_key)
                if NAME.encode() in (file.content or b"") and (entry := file.entry()) is not None:
                    plan.add(_edit(client, file, lambda _: None, f"remove {NAME}"))
                    cleared[os.path.realpath(path)] = entry
    staying = [client for client in catalog.known() if _stays_registered(client, cleared)]
    guides.plan_removal(plan, leaving, staying)
    # A token cannot be shown again, so it is deleted only when every client is removed.
    if not named and not staying:
        with plan.attempt("Token", saved_tokens.location()):
            for url in sorted({url for entry in cleared.values() if (url := broker_of(entry))}):
                if saved_tokens.find(url):
                    plan.add(_forget_token(url))
        _plan_variables(plan, {})
    return plan


def _found() -> list[AgentClient]:
    if found := [client for client in catalog.known() if client.is_found()]:
        return found
    raise NotFound(
        f"No agent client was found. Name one ({', '.join(client.name for client in catalog.known())}), "
        "or add what `debug-broker setup --print` prints to your agent's MCP settings."
    )


def _register(file: ConfigFile, chosen: Registration, choices: Choices) -> Step:
    client, old = chosen.client, file.entry()
    new, advice = chosen.entry(old), advice_for(chosen)
    if new == old:
        return Step(client.title, file.path, "up to date", advice=advice)
    action = "add" if old is None else "upgrade the SSE entry" if is_sse(old) else "update"
    # Only our own fields are shown: the user's may be secret.
    lines = [json.dumps(chosen.entry(), ensure_ascii=False)]
    if old and (before := broker_of(old)) and before != broker_of(new):
        lines.append(f"It pointed at {before}. To keep that broker, set BROKER_URL and BROKER_TOKEN.")
    if choices.via not in (None, chosen.via):
        lines.append("This uses connect, as the client cannot be relied on to read a token from a variable.")
    return _edit(client, file, chosen.entry, f"{action} {NAME}", "\n".join(lines), advice)


def _edit(
    client: AgentClient,
    file: ConfigFile,
    change: Callable[[Entry | None], Entry | None],
    summary: str,
    detail: str = "",
    advice: tuple[str, ...] = (),
) -> Step:
    def apply(backups: Backups) -> None:
        fresh = ConfigFile.read(file.path, file.servers_key)  # the client may have written it meanwhile
        fresh.write(fresh.with_entry(change(fresh.entry())), backups)

    file.check_writable()
    file.with_entry(change(file.entry()))  # so that a dry run fails where a real one would
    return Step(client.title, file.path, summary, apply, detail, advice=advice, needs_restart=True)


def _save_token(url: str, token: str) -> Step:
    step = partial(Step, "Token", saved_tokens.location())
    saved = saved_tokens.find(url)
    if saved == token:
        return step("up to date")
    saved_tokens.check_location()
    return step(
        f"{'replace' if saved else 'save'} the one for {url}", lambda _: saved_tokens.save(url, token)
    )


def _plan_variables(plan: Plan, variables: dict[str, str]) -> None:
    with plan.attempt("Variables", saved_variables.location()):
        if variables != saved_variables.saved():
            if variables:
                saved_variables.check_location()
            summary = f"save {', '.join(variables)} for the broker" if variables else "forget them"
            plan.add(
                Step(
                    "Variables",
                    saved_variables.location(),
                    summary,
                    lambda _: saved_variables.save(variables),
                )
            )


def _forget_token(url: str) -> Step:
    return Step(
        "Token", saved_tokens.location(), f"forget the one for {url}", lambda _: saved_tokens.forget(url)
    )


def _stays_registered(client: AgentClient, cleared: Iterable[str]) -> bool:
    for path in client.all_files():
        if os.path.realpath(path) not in cleared and os.path.isfile(path):
            try:
                file = ConfigFile.read(path, client.servers_key)
                if NAME.encode() in (file.content or b"") and file.entry() is not None:
                    return True
            except (BrokerError, OSError):
                return True  # an unreadable file may still have the entry
    return False


def _distinct(paths: Iterable[Path]) -> list[Path]:
    return list(by_real_path(paths, Path).values())
