"""Which JDK a project is built and run with, and whether it needs a Gradle."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from xml.etree import ElementTree

from broker.environments.tools import Tool
from broker.languages.base import Project
from broker.languages.folders import at_or_above, prefix_of
from broker.languages.java.layout import Layout, inside, survey
from broker.languages.versions import Pin, dotted, find_pin

# The version of image/Dockerfile's JDK.
BUILT_IN = 21
_LONG_TERM = (8, 11, 17, BUILT_IN)
# The rest of what the package asks for is for windows and sound.
_JDK_NEEDS = ("libgcc*", "libstdcxx*", "libzlib", "zlib")
_JDK_ENV = (("JAVA_HOME", "{}"),)
_MAVEN_LEVELS = re.compile(
    r"(maven\.compiler\.)?(test)?(source|target|release)|(java|jdk)\.?version", re.IGNORECASE
)
_GRADLE_LEVEL = re.compile(
    r"(?:(?:source|target)Compatibility|JavaLanguageVersion\.of|jvmToolchain|options\.release(?:\.set)?)"
    r"""[\s=(]*(?:JavaVersion\.VERSION_|["'])?(?:1[._])?(\d\d?)\b"""
)
# The first Gradle to run on each long-term JDK.
_GRADLE_FOR = {11: (5, 0), 17: (7, 3), BUILT_IN: (8, 5)}
_NO_DOWNLOAD = "Gradle wrapper could not download"


def choose_tools(project: Project, failures: Sequence[str]) -> tuple[Tool, ...]:
    layout = survey(project)
    wrapper = _wrapper_version(project, layout)
    gradle = _gradle(project, layout, wrapper, failures)
    pin = find_pin(project, ("java",), (".java-version",))
    if pin and pin.version:
        return (*_jdk(max(_level(dotted(pin.version)), 8), pin.reason), *gradle)
    level, file = max(_levels(project, layout), default=(BUILT_IN, ""))
    version = next((release for release in _LONG_TERM if release >= level), level)
    reason = f"{file} asks for Java {level}"
    # Many builds for an old Java need a newer one themselves.
    if version < BUILT_IN and any(_NO_DOWNLOAD not in failure for failure in failures):
        version = BUILT_IN
    newest = max((jdk for jdk, first in _GRADLE_FOR.items() if wrapper >= first), default=8)
    if wrapper and newest < min(version, BUILT_IN):
        version, reason = newest, f"Gradle {dotted(wrapper)} runs on no later one"
    return (*_jdk(version, reason), *gradle)


def _jdk(version: int, reason: str) -> tuple[Tool, ...]:
    tool = Tool("Java", "openjdk", (f"{version}.*", f">{version}"), reason, _JDK_NEEDS, _JDK_ENV)
    return () if version == BUILT_IN else (tool,)


def _gradle(
    project: Project, layout: Layout, wrapper: tuple[int, ...], failures: Sequence[str]
) -> tuple[Tool, ...]:
    if layout.tool != "gradle":
        return ()
    prefix = prefix_of(layout.root)
    if not all(prefix + name in project.files for name in ("gradlew", "gradle/wrapper/gradle-wrapper.jar")):
        reason = "the project has no Gradle wrapper"
    elif any(_NO_DOWNLOAD in failure for failure in failures):
        reason = f"its {_NO_DOWNLOAD} its own"
    else:
        return ()
    near = (
        (f"{dotted(wrapper)}.*", f">={dotted(wrapper)},<{wrapper[0] + 1}a0", f"{wrapper[0]}.*")
        if wrapper
        else ()
    )
    # Gradle 8 runs more of the builds that name no version than Gradle 9 does.
    return (Tool("Gradle", "gradle", (*near, "8.*"), reason, (), (("DEBUG_GRADLE", "{}/bin/gradle"),)),)


def _wrapper_version(project: Project, layout: Layout) -> tuple[int, ...]:
    settings = project.text(prefix_of(layout.root) + "gradle/wrapper/gradle-wrapper.properties")
    found = (
        re.search(r"(?m)^distributionUrl=.*/gradle-(\d[\d.]*)-", settings)
        if layout.tool == "gradle"
        else None
    )
    return Pin(found[1], "").version if found else ()


def _levels(project: Project, layout: Layout) -> Iterator[tuple[int, str]]:
    if layout.tool == "maven":
        module = prefix_of(layout.root) + layout.module
        yield from _maven_levels(project.texts(at_or_above(project.files, module, ("pom.xml",))))
    scripts = (
        file
        for file in project.files
        if file.endswith((".gradle", ".gradle.kts")) and inside(layout.root, file)
    )
    for file, text in project.texts(scripts if layout.tool == "gradle" else ()).items():
        yield from ((int(level), file) for level in _GRADLE_LEVEL.findall(text))


def _maven_levels(poms: dict[str, str]) -> Iterator[tuple[int, str]]:
    """`poms` has the module's own first. A profile's levels are left out, since it may be for another JDK."""
    roots = {}
    for file, text in poms.items():
        with suppress(ElementTree.ParseError, ValueError):
            roots[file] = ElementTree.fromstring(text.lstrip())
    properties = {
        _name(setting): (setting.text or "").strip()
        for root in reversed(roots.values())
        for setting in root.iterfind("{*}properties/*")
    }
    for file, root in roots.items():
        plugins = root.iterfind(
            "{*}build//{*}plugin[{*}artifactId='maven-compiler-plugin']/{*}configuration/*"
        )
        for setting in (*root.iterfind("{*}properties/*"), *plugins):
            text = re.sub(r"\$\{(.*?)\}", lambda name: properties.get(name[1], ""), setting.text or "")
            if _MAVEN_LEVELS.fullmatch(_name(setting)) and (level := _level(text.strip())):
                yield level, file


def _name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _level(text: str) -> int:
    found = re.match(r"(?:1\.)?(\d\d?)\b", text)
    return int(found[1]) if found else 0
