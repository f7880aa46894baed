"""Poetry's own dependency tables, as standard requirements."""

import re
from typing import Any

from broker.languages.base import Project


def groups(table: dict[str, Any]) -> dict[str, Any]:
    found = {name: group.get("dependencies", {}) for name, group in table.get("group", {}).items()}
    if "dev-dependencies" in table:
        found["dev"] = {**table["dev-dependencies"], **found.get("dev", {})}
    return found


def has_package(project: Project, pyproject: dict[str, Any]) -> bool:
    """Many applications keep Poetry's build settings and have nothing to build."""
    table = pyproject["tool"]["poetry"]
    name = re.sub(r"\W+", "_", pyproject.get("project", table).get("name", "")).lower()
    layouts = (f"{root}{name}{end}" for root in ("", "src/") for end in (".py", "/__init__.py"))
    return "packages" in table or any(map(project.has, layouts))


def requirements(dependencies: dict[str, Any]) -> list[str]:
    found = []
    for name, wanted in dependencies.items():
        # A list gives a version for each platform: the lock file or the resolver picks.
        wanted = (
            {"version": wanted} if isinstance(wanted, str) else {} if isinstance(wanted, list) else wanted
        )
        if name == "python" or wanted.get("optional"):
            continue
        extras = f"[{','.join(wanted['extras'])}]" if wanted.get("extras") else ""
        marker = _marker(wanted)
        if "path" in wanted:
            found += [f"./{wanted['path']}{extras}"]
        elif "git" in wanted:
            revision = wanted.get("rev") or wanted.get("tag") or wanted.get("branch") or "HEAD"
            found.append(f"{name}{extras} @ git+{wanted['git']}@{revision}{marker}")
        elif "url" in wanted:
            found.append(f"{name}{extras} @ {wanted['url']}{marker}")
        else:
            found.append(f"{name}{extras}{specifier(wanted.get('version', '*'))}{marker}")
    return found


def _marker(wanted: dict[str, Any]) -> str:
    bounds = re.findall(r"([<>=!~]+)([^,]+)", specifier(wanted.get("python", "*")))
    conditions = [f"python_version {operator} '{version}'" for operator, version in bounds]
    if "platform" in wanted:
        conditions.append(f"sys_platform == '{wanted['platform']}'")
    if "markers" in wanted:
        conditions.append(f"({wanted['markers']})")
    return " ; " + " and ".join(conditions) if conditions else ""


def specifier(constraint: str) -> str:
    if "|" in constraint:  # standard specifiers have no "or"
        return ""
    clauses = re.findall(r"([<>=!~^]*)\s*(\d[^\s,]*)", constraint)
    return ",".join(_clause(operator, version) for operator, version in clauses)


def _clause(operator: str, version: str) -> str:
    if operator not in ("^", "~"):
        return (operator if operator not in ("", "=") else "==") + version
    numbers = [int(found) for found in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
    first_nonzero = next((index for index, number in enumerate(numbers) if number), len(numbers) - 1)
    kept = first_nonzero if operator == "^" else min(1, len(numbers) - 1)
    return f">={version},<{'.'.join(map(str, [*numbers[:kept], numbers[kept] + 1]))}"
