"""Workspaces from git URLs. The broker never clones: a throwaway sandbox does."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from broker.auth.credentials import GitCredentials, origin_of
from broker.environments.images import Images
from broker.environments.jobs import JobFailed, NetworkJobs, Requester
from broker.environments.toolchains import TOOLS_TOOLCHAIN
from broker.errors import InvalidRequest
from broker.store.blobs import Blobs
from broker.workspaces import history
from broker.workspaces.archives import unpack
from broker.workspaces.snapshot import Snapshot
from broker.workspaces.uploads import Uploads

# The last part makes the files that history.py describes.
_CLONE = """
set -f
git init --quiet .
git remote add origin "$URL"
if git fetch --depth 1 --no-tags origin "$REF"; then
    git checkout --quiet FETCH_HEAD
elif [ -n "$MAY_BE_ABBREVIATED" ]; then
    git fetch --quiet origin
    git checkout --quiet "$REF" --
else
    exit 1
fi
git submodule update --quiet --init --recursive --depth 1 || echo "A submodule could not be fetched."
if git grep -qE "$ASKS_GIT" -- $BUILD_FILES; then
    head=$(git rev-parse HEAD)
    git fetch --quiet --tags --filter=tree:0 $([ -f .git/shallow ] && echo --unshallow) origin "$head" || true
    mkdir "$TMPDIR/.git"
    echo "$head" >"$TMPDIR/.git/HEAD"
    [ ! -f .git/shallow ] || cp .git/shallow "$TMPDIR/.git"
    git for-each-ref --merged=HEAD --format='%(objectname) %(refname)' refs/tags >"$TMPDIR/.git/packed-refs"
    { git rev-list HEAD; git rev-list --no-walk --objects --filter=blob:none HEAD; } |
        cat - "$TMPDIR/.git/packed-refs" | cut -c-40 |
        git pack-objects --quiet --stdout --window=0 >"$TMPDIR/.git/history.pack"
fi
rm -rf .git
"""
# Scoped to the one server, so that a redirect or a submodule elsewhere is never given the password.
_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$GIT_USER" "$GIT_PASSWORD"; }; f"""


def is_git_url(workspace: str) -> bool:
    return re.match(r"(https?|ssh|git)://|[\w.-]+@[\w.-]+:", workspace) is not None


@dataclass(frozen=True)
class Repository:
    source: "Repositories"
    url: str
    ref: str

    @property
    def name(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.netloc}{parts.path.rstrip('/').removesuffix('.git')}@{self.ref}"

    async def snapshot(self, requester: Requester, wanted: Sequence[str]) -> Snapshot:
        return await self.source.clone(requester, self)


class Repositories:
    def __init__(
        self, jobs: NetworkJobs, images: Images, uploads: Uploads, credentials: GitCredentials, blobs: Blobs
    ) -> None:
        self._jobs = jobs
        self._images = images
        self._uploads = uploads
        self._credentials = credentials
        self._blobs = blobs

    def at(self, url: str, ref: str | None) -> Repository:
        origin_of(url if "://" in url else f"ssh://{url}")
        if re.search(r"[\s?#\0]", url):
            raise InvalidRequest("Give the repository's plain URL, and its branch, tag or commit as `ref`.")
        if ref and not re.fullmatch(r"\w[\w./+@-]{0,200}", ref):
            raise InvalidRequest("`ref` is a branch, a tag or a commit, such as main or refs/pull/7/head.")
        return Repository(self, url, ref or "HEAD")

    async def clone(self, requester: Requester, repository: Repository) -> Snapshot:
        """Fetched for every run, so that a restart sees what has been pushed."""
        owner, origin = requester.caller.name, origin_of(repository.url)
        env = {"URL": repository.url, "REF": repository.ref, "GIT_TERMINAL_PROMPT": "0"}
        env["GIT_ALLOW_PROTOCOL"] = "http:https"
        env["MAY_BE_ABBREVIATED"] = "yes" if re.fullmatch(r"[0-9a-f]{4,40}", repository.ref) else ""
        env |= {
            "ASKS_GIT": history.ASKS_GIT,
            "BUILD_FILES": " ".join(f"*{name}" for name in history.BUILD_FILES),
        }
        config = {"safe.directory": "*"}
        if credential := await asyncio.to_thread(self._credentials.get, owner, origin):
            config[f"credential.{origin}.helper"] = _HELPER
            env |= {"GIT_USER": credential.username, "GIT_PASSWORD": credential.password}
            requester.trail.redactor.notice_setting("password", credential.password)
        env["GIT_CONFIG_COUNT"] = str(len(config))
        for number, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        image = await self._images.builtin(TOOLS_TOOLCHAIN, requester.progress)
        limits = self._uploads.limits
        most_bytes = 2 * limits.bytes
        with self._blobs.scratch() as scratch:
            async with (
                requester.trail.attempt(
                    requester.caller, "clone", None, url=repository.url, ref=repository.ref
                ),
                self._jobs.open(requester, image, "cloning the repository") as job,
            ):
                try:
                    await job.run(_CLONE, job.sandbox.workspace, env)
                except JobFailed as failure:
                    advice = (
                        f"If it is private, store a token with `debug-broker git-credential set {origin}`."
                    )
                    raise InvalidRequest(f"{failure}\nCheck the URL and `ref`. {advice}") from None
                await job.pack(["workspace"], scratch / "tar", most_bytes, "BROKER_MAX_WORKSPACE_BYTES")
                made = {
                    path: content
                    for path in history.FILES
                    if (content := await job.sandbox.read_file(f"{job.sandbox.scratch}/{path}", limits.bytes))
                }
            root, listing = await asyncio.to_thread(
                unpack, scratch / "tar", limits, most_bytes, is_clone=True
            )
            for path, content in made.items():
                (root / ".git").mkdir(exist_ok=True)
                await asyncio.to_thread((root / path).write_bytes, content)
            listing.files.update(history.entries(made))
            await asyncio.to_thread(self._uploads.adopt, owner, repository.name, root, listing)
        return await self.last_clone(owner, repository)

    async def last_clone(self, owner: str, repository: Repository) -> Snapshot:
        return await asyncio.to_thread(self._uploads.snapshot, owner, repository.name)
