"""Logins to image registries: those that the broker was given, then Docker's, then Podman's. Calls block."""

import json
import os
import warnings
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker import auth
from docker.credentials import StoreError
from docker.errors import DockerException, InvalidRepository

from broker.errors import InvalidRequest, NotFound
from broker.sandboxes.docker.engine import require_success
from broker.store.folder import DataFolder

Login = dict[str, Any]

# A missing helper is reported where it matters.
warnings.filterwarnings("ignore", "docker-credential-.* not installed")


class Logins:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._file = folder.path / "registry-logins.json"

    def for_image(self, image: str) -> tuple[Login, str]:
        """Returns a login, which may be empty, and why a saved one could not be read, if that is so."""
        problem = ""
        for config in self._configs():
            try:
                found = config.resolve_authconfig(registry_of(image))
            # Docker Desktop's settings name a helper that is often not on the PATH. Public images need none.
            except (DockerException, StoreError, OSError):
                helper = f"docker-credential-{config.get_credential_store(registry_of(image))}"
                problem = (
                    f"Docker's config.json keeps its logins in {helper}, which could not be run. "
                    "Put that on the PATH, or use `debug-broker images login`."
                )
                found = auth.AuthConfig({"auths": config.auths}).resolve_authconfig(registry_of(image))
            if found:
                return dict(found), ""
        return {}, problem

    def save(self, registry: str, username: str, password: str) -> None:
        login = {"auth": b64encode(f"{username}:{password}".encode()).decode()}
        self._write(self._own() | {auth.resolve_index_name(registry): login})

    def remove(self, registry: str) -> None:
        logins = self._own()
        if logins.pop(auth.resolve_index_name(registry), None) is None:
            raise NotFound(f"There is no login for {registry}. There are: {', '.join(logins) or 'none'}.")
        self._write(logins)

    def _configs(self) -> list[Any]:
        runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
        podmans = [Path(runtime, "containers/auth.json"), Path.home() / ".config/containers/auth.json"]
        own, *others = (str(file) if os.path.isfile(file) else "" for file in (self._file, *podmans))
        configs = []
        for path in (own, None, *others):
            with suppress(DockerException, ValueError):
                configs += [auth.load_config(path)] if path != "" else []
        return configs

    def _own(self) -> dict[str, Login]:
        return dict(json.loads(self._file.read_text())["auths"]) if self._file.exists() else {}

    def _write(self, logins: dict[str, Login]) -> None:
        self._folder.create()
        self._folder.write_private(self._file, json.dumps({"auths": logins}))


def check_login(api: Any, registry: str, username: str, password: str) -> None:
    """The SDK's own `login` would first ask the credential helper."""
    login = {"serveraddress": registry, "username": username, "password": password}
    require_success(api.post(f"{api.base_url}/v{api.api_version}/auth", json=login, timeout=api.timeout))


def registry_of(image: str) -> str:
    try:
        return str(auth.resolve_repository_name(image)[0])
    except InvalidRepository as error:
        raise InvalidRequest(f"{image[:100]!r} is not an image's name: {error}") from None
