"""The page and its files."""

from pathlib import Path

from fastapi import APIRouter, Response

from broker.api.console.access import FILES
from broker.errors import NotFound

# `mimetypes` is avoided because it asks the system, and some systems map scripts to text/plain.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def file_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    # Read once, so that no request names a path, and an upgrade on disk does not mix two versions.
    files = {
        path.name: (path.read_bytes(), _TYPES[path.suffix])
        for path in Path(__file__).with_name("static").iterdir()
        if path.suffix in _TYPES
    }

    @router.get(FILES + "/{name}")
    async def file(name: str) -> Response:
        if name not in files:
            raise NotFound("The console has no such file. Its page is at /.")
        return Response(files[name][0], media_type=files[name][1])

    @router.get("/")
    async def page() -> Response:
        return await file("index.html")

    return router
