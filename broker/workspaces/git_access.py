"""Gives the git in a cloning sandbox its way to one server, and the user's credential for it."""

import shlex
from urllib.parse import urlsplit

from broker.auth.credentials import Credential
from broker.environments.jobs import NetworkJob

# Scoped to the one server, so that a redirect or a submodule elsewhere is never given the password.
_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$GIT_USER" "$GIT_PASSWORD"; }; f"""


async def git_variables(job: NetworkJob, origin: str, credential: Credential | None) -> dict[str, str]:
    env = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "http:https", "GIT_LFS_SKIP_SMUDGE": "1"}
    config, server = [("safe.directory", "*")], urlsplit(origin)
    if credential and server.scheme == "ssh":
        env |= {
            "GIT_ALLOW_PROTOCOL": "http:https:ssh",
            "GIT_SSH_COMMAND": await _ssh(job, origin, credential),
        }
    elif server.scheme != "ssh":
        # A submodule on the same server is often named by its ssh address.
        config += [
            (f"url.{origin}/.insteadOf", form.format(server.hostname))
            for form in ("git@{}:", "ssh://git@{}/")
        ]
        if credential:
            config.append((f"credential.{origin}.helper", _HELPER))
            env |= {"GIT_USER": credential.username, "GIT_PASSWORD": credential.password}
    for number, (key, value) in enumerate(config):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env | {"GIT_CONFIG_COUNT": str(len(config))}


async def _ssh(job: NetworkJob, origin: str, credential: Credential) -> str:
    server = urlsplit(origin)
    host, write = server.hostname or "", job.sandbox.write_scratch
    port = await job.tunnel.open_ssh(host, server.port or 22)
    key = await write("ssh-key", [credential.password.encode()])
    known = await write("ssh-hosts", [f"server {key}\n".encode() for key in credential.host_keys])
    settings = [
        "BatchMode yes",
        "StrictHostKeyChecking yes",
        "GlobalKnownHostsFile none",
        f'UserKnownHostsFile "{known}"',
        "IdentityAgent none",
        "IdentitiesOnly yes",
        f"Host {host}",
        "HostName 127.0.0.1",
        "HostKeyAlias server",
        f'IdentityFile "{key}"',
    ]
    file = await write("ssh-config", ["\n".join([*settings, ""]).encode()])
    # ssh refuses a key that others may read. Of two ports it takes the first, and git adds the URL's.
    return f"chmod 600 {shlex.quote(key)} && ssh -F {shlex.quote(file)} -p {port}"
