"""Installs with the manager that the project uses: npm, pnpm or Yarn."""

import posixpath
import re
import shlex
from collections.abc import Collection
from fnmatch import fnmatchcase

from broker.environments.dependencies import Install
from broker.environments.inputs import Interest
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import Project
from broker.languages.folders import prefix_of, upwards
from broker.languages.node import package

# These tools come last on the PATH, after the project's own and the image's.
SPARE_TOOLS = f"{ADAPTER_FOLDER}/node_modules/.bin"

_LOCKS = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn"}
_SETTINGS_FILES = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", ".pnpmfile.cjs", "binding.gyp")
_LOCKS_READ = {
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "berry": ("yarn.lock",),
}
_INSTALL_SCRIPTS = {
    "prepublish",
    *(when + step for when in ("pre", "", "post") for step in ("install", "prepare")),
}
# The managers read these to describe the project, which changes nothing that they install.
_PROSE = re.compile(r"(readme|licen[cs]e|notice|authors)(\.\w+)?", re.IGNORECASE)
_CACHES = (
    'export npm_config_cache="$TMPDIR/npm" YARN_CACHE_FOLDER="$TMPDIR/yarn"'
    f' YARN_GLOBAL_FOLDER="$TMPDIR/berry" PATH="$PATH:{SPARE_TOOLS}"'
)
_STEPS = {
    # An outdated lock file or conflicting peer dependencies should not prevent debugging.
    "npm": "npm install || { echo 'Trying again with --legacy-peer-deps.'; npm install --legacy-peer-deps; }",
    # pnpm fetches the version that a project names only from a registry with signatures. Else ours is used.
    "pnpm": "pnpm --version || pnpm --dir / config set --global manage-package-manager-versions false\n"
    'pnpm install --no-frozen-lockfile --store-dir "$TMPDIR/pnpm" --package-import-method copy',
    "yarn": "yarn install --non-interactive --ignore-engines",
    "berry": 'YARN_HTTPS_PROXY="$HTTPS_PROXY" YARN_HTTP_PROXY="$HTTP_PROXY" yarn install --no-immutable',
}
# The debugger reads files, and Yarn's Plug'n'Play keeps them in archives.
SETTINGS = {
    "npm_config_update_notifier": "false",
    "npm_config_fund": "false",
    "npm_config_audit": "false",
    "YARN_NODE_LINKER": "node-modules",
    "YARN_ENABLE_TELEMETRY": "0",
}


def plan_install(project: Project) -> Install | None:
    root = _root(project)
    prefix = prefix_of(root)
    described = package.read(project, f"{root}/package.json")
    declared = str(described.get("packageManager", "")).partition("+")[0]
    manager = _manager(declared, prefix, project.files)
    packages = [file for file in project.files if _is_package_of(project, root, file)]
    own = (prefix + name for name in (*_SETTINGS_FILES, *_LOCKS_READ[manager]))
    manifests = project.texts((*packages, *own))
    if project.install_steps is not None:
        root, steps = project.folder, project.install_steps
    else:
        has_any = package.dependencies(described) or _members(project, root)
        steps = (_STEPS[manager] + _members_needed(project, root, manager),) if has_any else ()
    env = dict(SETTINGS)
    if project.mirror:
        for_yarn = "YARN_NPM_REGISTRY_SERVER" if manager == "berry" else "YARN_REGISTRY"
        env |= dict.fromkeys(("npm_config_registry", for_yarn), project.mirror.rstrip("/"))
    if steps and manager == "berry":
        release = shlex.quote(declared.replace("yarn", "@yarnpkg/cli-dist", 1))
        steps = (f'(cd "$HOME" && npm install --global --prefix "$HOME/.yarn" {release})', *steps)
    if not steps:
        return None
    has_scripts = any(_has_install_script(project, member) for member in packages)
    return Install(
        root,
        (_CACHES, *steps),
        manifests,
        env=env,
        path=(".yarn/bin",),
        interest=Interest(
            file=lambda path: has_scripts or not _PROSE.fullmatch(posixpath.basename(path)),
            # An install script may depend on a folder's listing. The managers always list the root.
            names=lambda folder: has_scripts and folder != prefix,
        ),
        builds_project=has_scripts,
    )


def _members_needed(project: Project, root: str, manager: str) -> str:
    """pnpm links into a member only what that one lists, so other members' packages can be left out."""
    if manager != "pnpm" or project.folder == root or project.entry.kind != "test":
        return ""
    member = posixpath.relpath(f"/{project.folder}", f"/{root}")
    return " " + shlex.join(["--filter", f"{{./{member}}}...", "--filter", "."])


def _is_package_of(project: Project, root: str, path: str) -> bool:
    folder, name = posixpath.split(path)
    return name == "package.json" and ((folder or ".") == root or _is_member(project, root, folder or "."))


def _has_install_script(project: Project, path: str) -> bool:
    scripts = package.read(project, path).get("scripts")
    is_addon = posixpath.join(posixpath.dirname(path), "binding.gyp") in project.files
    return is_addon or (isinstance(scripts, dict) and not _INSTALL_SCRIPTS.isdisjoint(scripts))


def _root(project: Project) -> str:
    """A monorepo's members are installed together, from its root."""
    above = upwards(project.folder)[1:]
    return next((parent for parent in above if _is_member(project, parent, project.folder)), project.folder)


def _is_member(project: Project, root: str, folder: str) -> bool:
    relative = posixpath.relpath(f"/{folder}", f"/{root}")
    return any(fnmatchcase(relative, posixpath.normpath(member)) for member in _members(project, root))


def _members(project: Project, root: str) -> list[str]:
    listed = package.read(project, f"{root}/package.json").get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    for_pnpm = project.text(posixpath.normpath(f"{root}/pnpm-workspace.yaml"))
    return [*map(str, listed if isinstance(listed, list) else ()), *re.findall(r"[\w.*][\w.*/@-]*", for_pnpm)]


def _manager(declared: str, prefix: str, files: Collection[str]) -> str:
    name, _, version = declared.partition("@")
    if name == "yarn" and not version.startswith("1."):
        return "berry"
    locked = (manager for lock, manager in _LOCKS.items() if prefix + lock in files)
    return name if name in _STEPS else next(locked, "npm")
