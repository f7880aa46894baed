"""Finds sandboxes whose broker is gone, whichever deployment they belong to."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from operator import methodcaller

from broker.sandboxes.docker.backend import engine_name, labelled, remove_sandbox
from broker.sandboxes.docker.container import BROKER_LABEL, PRESENCE_LABEL, SANDBOX_LABEL, TOOLS_LABEL
from broker.sandboxes.docker.engine import Engine, EngineRefusal
from broker.sandboxes.layout import DEPLOYMENT_LABEL
from broker.sandboxes.presence import address, presence_at

Labels = Mapping[str, str]


async def remove_leftovers(engine: Engine, *, stopped_deployment: str | None, everything: bool) -> list[str]:
    """`stopped_deployment` is one whose data folder no broker serves. Even its running sandboxes go."""
    deployments: dict[str, dict[str, Labels]] = defaultdict(dict)
    for found in await labelled(engine, DEPLOYMENT_LABEL):
        deployments[found[DEPLOYMENT_LABEL]][found[SANDBOX_LABEL]] = found
    removed = []
    for deployment, sandboxes in sorted(deployments.items()):
        if not everything and any(
            [await _may_have_broker(engine, sandbox) for sandbox in sandboxes.values()]
        ):
            continue
        for name, labels in sorted(sandboxes.items()):
            if everything or await _is_given_up(engine, labels, is_own=deployment == stopped_deployment):
                await remove_sandbox(engine, deployment, name)
                removed.append(name)
    # Tool volumes are recreated when needed. The engine refuses to remove one that is in use.
    tools = await engine.call(lambda api: api.volumes(filters={"label": TOOLS_LABEL})["Volumes"] or [])
    for volume in tools if everything else []:
        with suppress(EngineRefusal):
            await engine.call(methodcaller("remove_volume", volume["Name"]))
    return removed


async def _may_have_broker(engine: Engine, labels: Labels) -> bool:
    deployment, container = labels[DEPLOYMENT_LABEL], labels.get(BROKER_LABEL)
    seen = presence_at(labels.get(PRESENCE_LABEL, ""))
    if "running" in (seen, presence_at(address(deployment))):
        return True
    # A container may outlast the broker in it, as a devcontainer does.
    if seen == "unknown" and (not container or await _is_running(engine, container)):
        return True
    return await _is_joined(engine, deployment, labels[SANDBOX_LABEL], container)


async def _is_given_up(engine: Engine, labels: Labels, *, is_own: bool) -> bool:
    """A broker on the host may come back for a sandbox that still runs."""
    if labels.get(BROKER_LABEL) or is_own:
        return True
    return not await _is_running(engine, engine_name(labels[DEPLOYMENT_LABEL], labels[SANDBOX_LABEL]))


async def _is_joined(engine: Engine, deployment: str, name: str, maker: str | None) -> bool:
    """Whether a broker other than the sandbox's creator has joined its network."""
    own = engine_name(deployment, name)
    network = await engine.call_if_present(lambda api: api.inspect_network(own))
    members = network["Containers"] if network else {}
    return any(member["Name"] != own and id != maker for id, member in members.items())


async def _is_running(engine: Engine, container: str) -> bool:
    found = await engine.call_if_present(lambda api: api.inspect_container(container))
    return bool(found and found["State"]["Running"])
