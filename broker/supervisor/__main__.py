"""Started as `python -I -S <this file> <JSON options>`, with `relay`, or with those of `archives.main`."""

import json
import socket
import sys
from pathlib import Path
from typing import Any


def main() -> None:
    sys.path.append(str(Path(__file__).resolve().parents[2]))
    if len(sys.argv) > 2:
        from broker.supervisor import archives

        archives.main(*sys.argv[1:])
        return
    from broker.link import open_files
    from broker.supervisor import relay
    from broker.supervisor.processes import become_supervisor

    if sys.argv[1] == "relay":
        relay.main()
        return
    from broker.supervisor.server import Config, Supervisor

    options = json.loads(sys.argv[1])
    folders: dict[str, Any] = {
        name: Path(options[name]).resolve() for name in ("workspace", "home", "scratch")
    }
    limits = {name: options[name] for name in ("silence_seconds", "disk_bytes")}
    become_supervisor()
    open_files.raise_limit()
    supervisor = Supervisor(
        Config(options["verifier"], **folders, **limits, is_service=options.get("is_service", False))
    )
    if "authority" in options:
        from broker.supervisor import pod

        pod.prepare(folders.values())
        supervisor.listener.open_socket(_on_any_address(options["port"]), pod.ciphers(options["authority"]))
    elif "port" in options:
        supervisor.listener.open_socket(socket.create_server(("", options["port"])))
    elif "listener_fd" in options:
        supervisor.listener.open_socket(socket.socket(fileno=options["listener_fd"]))
    else:
        supervisor.listener.open_stdio()
    if options.get("has_relay"):
        supervisor.listener.open_socket(socket.create_server(relay.ADDRESS, family=socket.AF_UNIX))
    supervisor.run()


def _on_any_address(port: int) -> socket.socket:
    if socket.has_dualstack_ipv6():
        return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
    return socket.create_server(("", port))


if __name__ == "__main__":
    main()
