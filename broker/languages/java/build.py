"""Installs and builds, as calls to the shell functions in image/bin/functions.sh."""

import itertools
import posixpath
import re
import shlex

from broker.environments.dependencies import Install
from broker.environments.inputs import Interest
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import Build, LaunchContext, Project
from broker.languages.java.layout import Layout, inside, sources_in, survey, tool_of_command

KOTLIN_VERSION = "2.2.21"

_FUNCTIONS = f". {ADAPTER_FOLDER}/bin/functions.sh"
_MANIFESTS = {
    "maven": re.compile(r"(^|/)(pom\.xml|\.mvn/.*\.(xml|config|properties))$"),
    "gradle": re.compile(r"(\.gradle(\.kts)?|\.versions\.toml|\.lockfile|gradle(-wrapper)?\.properties)$"),
}
# These files also affect what is fetched: a repository inside the project, and Gradle's build logic.
_DECIDES_FETCHING = re.compile(r"(?<!-wrapper)\.(jar|pom)$|(^|/)(buildSrc|build-logic)/")
_KOTLIN_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>debug-broker</groupId><artifactId>kotlin</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>"""
_KOTLIN_PART = """
    <dependency>
      <groupId>org.jetbrains.kotlin</groupId><artifactId>{}</artifactId><version>{}</version>
    </dependency>"""
# Surefire fetches its provider only as it runs tests. The JVM that it forks is made to end at once instead.
_WITHOUT_RUNNING_TESTS = (
    *("-Dmaven.surefire.debug=-version", "-Dmaven.failsafe.debug=-version", "-Dmaven.test.failure.ignore"),
    *("-Dmaven.install.skip", "-Dmaven.deploy.skip", "--fail-never"),
)
_MAVEN_PHASES = ("compile", "test-compile", "test", "package", "integration-test", "verify", "install")


def install(project: Project) -> Install | None:
    layout = survey(project)
    inputs = {}
    if project.install_steps == ():
        return None
    if project.install_steps:
        steps = [f"cd {_in_workspace(project.folder)}", *project.install_steps]
    elif layout.tool == "maven":
        steps = ["enter_copy", *_fetch_for_maven(project, layout)]
    elif layout.tool == "gradle":
        steps = [
            "enter_copy",
            "run_gradle debugFetch" if tool_of_command(project) else shlex.join(_gradle(layout)),
        ]
    elif any(source.is_kotlin for source in layout.sources):
        parts = ("kotlin-compiler-embeddable", "kotlin-test-junit5")
        inputs["kotlin.xml"] = _KOTLIN_POM.format(
            "".join(_KOTLIN_PART.format(part, KOTLIN_VERSION) for part in parts)
        )
        steps = ['fetch_kotlin "$TMPDIR/kotlin.xml"']
    else:
        return None
    pattern = _MANIFESTS.get(layout.tool)
    manifests = [
        file for file in project.files if pattern and pattern.search(file) and inside(layout.root, file)
    ]
    return Install(
        folder=layout.root,
        steps=(_FUNCTIONS, "go_online", *steps, "go_offline"),
        manifests=project.texts(manifests),
        inputs=inputs,
        env={"DEBUG_JAVA_MIRROR": project.mirror} if project.mirror else {},
        # The install builds a throwaway copy, which reads every file. Only what it fetched is kept.
        interest=Interest(file=lambda path: bool(_DECIDES_FETCHING.search(path))),
    )


def build(context: LaunchContext) -> Build | None:
    project = context.project
    layout = survey(project)
    steps = [_FUNCTIONS, "require_jdk"]
    if tool_of_command(project) or (layout.tool == "none" and not layout.sources):
        return Build(tuple(steps)) if project.has_own_image else None
    if layout.tool == "maven":
        command: tuple[str, ...] = (*_maven(layout), "--offline")
    elif layout.tool == "gradle":
        command = _gradle(layout)
    else:
        command = _compile(project, layout, context.workspace)
    steps += [f"cd {_in_workspace(layout.root)}", shlex.join(("build_with", *command))]
    return Build(tuple(steps), follows=(".java", ".kt") if layout.tool == "gradle" else (".java",))


def _in_workspace(folder: str) -> str:
    return f'"$WORKSPACE"/{shlex.quote(folder)}'


def _maven(layout: Layout) -> tuple[str, ...]:
    return ("maven_build", layout.module, "compile" if layout.source_set == "main" else "test-compile")


def _gradle(layout: Layout) -> tuple[str, ...]:
    return ("gradle_build", layout.module, layout.source_set)


def _fetch_for_maven(project: Project, layout: Layout) -> list[str]:
    if not tool_of_command(project):
        # An error in the source is for the build to report.
        return [shlex.join((*_maven(layout), "-Dmaven.compiler.failOnError=false"))]
    words = project.entry.command[1:]
    phases = [word for word in words if word in ("clean", *_MAVEN_PHASES)]
    # A goal such as exec:java would run the program: its plugin's `help` brings the same files.
    goals = [f"{word.rpartition(':')[0]}:help" for word in words if re.fullmatch(r"\w[\w.:-]*:[\w-]+", word)]
    profiles = [word for word in words if word.startswith("-P") and word != "-P"]
    profiles += [f"-P{name}" for flag, name in itertools.pairwise(words) if flag == "-P"]
    wrapper = ["sh mvnw --version"] if project.entry.command[0].endswith("mvnw") else []
    return [
        *wrapper,
        # Broken source must fail here, or the later plugins would be missing from the cache.
        shlex.join(("maven", *profiles, "test-compile", *goals)),
        *([shlex.join(("maven", *profiles, *phases, *_WITHOUT_RUNNING_TESTS))] if phases else []),
    ]


def _compile(project: Project, layout: Layout, workspace: str) -> tuple[str, ...]:
    """With no build file: the sources that the entry point leads to, and any jars in a `lib` folder."""
    first = layout.sources[0]
    beside = (re.sub(r"\btests?\b", name, first.root) for name in ("main", "src"))
    roots = list(dict.fromkeys((first.root, *beside)))
    resources = [re.sub(r"/(java|kotlin)$", "/resources", root) for root in roots]
    jars = sorted(file for file in project.files if re.search(r"(^|/)libs?/.*\.jar$", file))
    entries = dict.fromkeys((*jars, *roots, *resources))
    class_path = [posixpath.normpath(f"{workspace}/{entry}") for entry in entries]
    if layout.source_set != "main":
        class_path.append(f"{ADAPTER_FOLDER}/junit/*")
    files = [f"./{source.path}" for source in layout.sources]
    if not first.is_kotlin:
        return ("compile_java", ":".join(roots), ":".join(class_path), *files)
    # Kotlin's compiler must be given every file. Other programs are left out, as they may clash.
    others = (source for root in roots for source in sources_in(project, root) if source.is_kotlin)
    files += [
        f"./{other.path}"
        for other in others
        if not other.has_tests and (first.has_tests or not other.has_main)
    ]
    return ("compile_kotlin", ":".join(class_path), *dict.fromkeys(files))
