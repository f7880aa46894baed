"""Setup that a Pod's manifest cannot express, so the supervisor does it itself."""

import os
import resource
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from broker.supervisor.tls import Cipher

# Holds the sandbox's private key and certificate. Unlike a mounted file, it can be kept from the program.
IDENTITY_VARIABLE = "SANDBOX_IDENTITY"


def prepare(folders: Iterable[Path]) -> None:
    # A volume's top folder is owned by root and world-writable, so git and Ruby refuse to work in it.
    for folder in folders:
        folder.mkdir(exist_ok=True)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # These variables would make a program's libraries think that it is a client of the cluster.
    for name in [name for name in os.environ if name.startswith(("KUBERNETES_SERVICE_", "KUBERNETES_PORT"))]:
        del os.environ[name]


def ciphers(authority: str) -> Callable[[], "Cipher"]:
    # The image's OpenSSL configuration is for its own OpenSSL, and may name modules that ours cannot load.
    configured = os.environ.pop("OPENSSL_CONF", None)
    os.environ["OPENSSL_CONF"] = os.devnull
    from broker.supervisor import tls

    context = tls.server_context(os.environ.pop(IDENTITY_VARIABLE), authority)
    del os.environ["OPENSSL_CONF"]
    if configured is not None:
        os.environ["OPENSSL_CONF"] = configured
    return partial(tls.Cipher, context)
