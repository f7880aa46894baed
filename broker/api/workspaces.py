"""The routes for git credentials, and for uploads, which stream their bodies under limits of their own."""

from fastapi import APIRouter, Request

from broker.api.guard import caller_of
from broker.service.broker import Broker
from broker.service.workspaces import Workspaces
from broker.workspaces.uploads import Synced


def workspace_routes(broker: Broker) -> APIRouter:
    router = APIRouter(prefix="/api/v1")

    def of(request: Request) -> Workspaces:
        return Workspaces(broker, caller_of(request))

    @router.put("/workspaces/{name}")
    async def upload_workspace(name: str, request: Request) -> Synced:
        """Replace the workspace with the tar file in the body, which may be compressed."""
        return await of(request).replace(name, request.stream())

    @router.post("/workspaces/{name}/manifest")
    async def propose_manifest(name: str, request: Request) -> Synced:
        """Change the workspace as the body says, or answer with the files that are `missing` for that."""
        return await of(request).propose(name, request.stream())

    @router.post("/workspaces/{name}/files", status_code=204)
    async def send_files(name: str, request: Request) -> None:
        """Send missing files, each as a line with its SHA-256 and size, then its content."""
        await of(request).add_files(name, request.stream())

    @router.delete("/workspaces/{name:path}", status_code=204)
    async def delete_workspace(name: str, request: Request) -> None:
        """Delete an uploaded or cloned workspace."""
        await of(request).delete(name)

    @router.put("/git-credentials")
    async def set_git_credential(request: Request) -> dict[str, str]:
        """Store `password`, and optionally `username`, for cloning from `server`.

        For an `ssh://` server, give `private_key`, and the server's public keys as `host_keys`.
        """
        return {"server": await of(request).set_credential(await request.body())}

    @router.get("/git-credentials")
    async def list_git_credentials(request: Request) -> dict[str, list[str]]:
        """The servers that you have a credential for."""
        return {"servers": await of(request).credential_servers()}

    @router.delete("/git-credentials", status_code=204)
    async def remove_git_credential(server: str, request: Request) -> None:
        """Forget your credential for a server."""
        await of(request).remove_credential(server)

    return router
