"""Removes the sandboxes of a compose project whose broker has been removed.

`down`, `stop`, `restart` and an upgrade all send the broker the same signal. Only `down` leaves no
container of it, and a service that the broker depends on is stopped late enough to see that.
"""

from broker.errors import InvalidRequest
from broker.sandboxes.docker.backend import labelled, remove_sandbox
from broker.sandboxes.docker.container import PROJECT_LABEL, SANDBOX_LABEL
from broker.sandboxes.docker.engine import COMPOSE_PROJECT, Engine
from broker.sandboxes.layout import DEPLOYMENT_LABEL


async def remove_after_down(engine: Engine, service: str) -> list[str]:
    own = await engine.own_container()
    if own is None or own.project is None:
        raise InvalidRequest("--after-down is for a service of a compose file. Run plain `cleanup`.")
    labels = [f"{COMPOSE_PROJECT}={own.project}", f"com.docker.compose.service={service}"]
    brokers = await engine.call(lambda api: api.containers(all=True, filters={"label": labels}))
    if any(broker["Labels"].get("com.docker.compose.oneoff") != "True" for broker in brokers):
        return []
    found = await labelled(engine, f"{PROJECT_LABEL}={own.project}")
    sandboxes = {(labels[DEPLOYMENT_LABEL], labels[SANDBOX_LABEL]) for labels in found}
    # A layer can go only after the sandboxes that have it mounted.
    for deployment, name in sorted(sandboxes, key=lambda sandbox: sandbox[1].startswith("layer")):
        await remove_sandbox(engine, deployment, name)
    return sorted(name for _, name in sandboxes)
