"""Whatever a path or a project's file holds, reading it gives a result or a refusal."""

import io
import json
import posixpath
from contextlib import suppress

import tomlkit
from hypothesis import example, given
from hypothesis import strategies as st

from broker import languages
from broker.errors import InvalidRequest, NotFound
from broker.provisioning.launch import Launch, make_plan
from broker.settings import Settings
from broker.workspaces import editor_json
from broker.workspaces.manifest import Entry
from broker.workspaces.names import CONFIG_FILE, LAUNCH_FILE
from broker.workspaces.paths import Paths
from broker.workspaces.snapshot import Snapshot
from broker.workspaces.text import decode

SETTINGS = Settings(backend="process")
FILES = ["main.py", "app/main.py", "app/café x.py", "web/index.js", "go.mod", "main.go", ".env"]
LINKS = {"out": "../elsewhere", "root": "/etc", "loop": "loop", "alias": "app"}
PATH_PIECES = [
    *"/\\.~: \0%[]\n\ud800",
    "..",
    "C:",
    "file://",
    "file:",
    "%2e",
    "%00",
    "/home/ann/shop",
    *LINKS,
]
VARIABLES = ["workspaceFolder", "file", "fileDirname", "env:X", "input:a", "command:pickArgs", ""]
FIELDS = [
    "program", "module", "args", "cwd", "env", "envFile", "stopOnEntry", "linux", "test", "command", "mode",
    "runtimeExecutable", "runtimeArgs", "mainClass", "script", "environment", "cargo", "projectPath",
    "buildFlags", "vmArgs", "purpose", "request", "type", "name", "value",
]  # fmt: skip
TYPES = sorted({kind for language in languages.LANGUAGES.values() for kind in language.configuration_types})


def texts(pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=8).map("".join)


def documents(keys, leaves):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys), inner, max_size=3),
        max_leaves=6,
    )


paths = texts([*PATH_PIECES, *FILES, "app"])
words = st.sampled_from(FILES) | texts(
    [*PATH_PIECES, *FILES, *"'\"=", *(f"${{{variable}}}" for variable in VARIABLES)]
)
values = documents(FIELDS, st.none() | st.booleans() | st.integers() | words)


def snapshot_of(**contents):
    contents = dict.fromkeys(FILES, b"") | contents
    files = {path: Entry(len(content), "1") for path, content in contents.items()}
    files |= {path: Entry(0, target, link=target) for path, target in LINKS.items()}
    return Snapshot("shop", files, lambda path: io.BytesIO(contents[path]), "/home/ann/shop")


def plan_for(files, configuration=None, program=("main.py",)):
    """None if it is refused."""
    snapshot = snapshot_of(**files)
    launch = Launch(
        snapshot, configuration, "program", program, None, None, (), None, {}, None, (), "none", False
    )
    with suppress(InvalidRequest, NotFound):
        return make_plan(launch, snapshot, SETTINGS)


def assert_sound(plan):
    if plan:
        for path in filter(None, (plan.cwd, plan.project.entry.path)):
            assert not posixpath.normpath(path).startswith(("/", "../"))
        told = [
            *plan.launch.args,
            *plan.launch.words,
            *(name for name, _ in plan.env_templates),
            *(value for _, value in plan.env_templates if value is not None),  # which unsets it
        ]
        assert all(isinstance(event, str) for event in told)


@given(paths)
@example("file://[")
def test_a_path_names_something_of_the_workspace_or_is_refused(path):
    known = Paths(snapshot_of(), "/sandbox/workspace")
    assert known.exact(path) in (*FILES, None)
    with suppress(InvalidRequest, NotFound):
        assert known.file(path).path in FILES
    with suppress(InvalidRequest, NotFound):
        assert known.folder(path) in (".", "app", "web")


@given(
    st.sampled_from(TYPES),
    st.dictionaries(st.sampled_from(FIELDS), words | values, max_size=5),
    st.booleans(),
)
@example("python", {"type": 0}, True)
def test_any_configuration(kind, fields, is_named):
    configuration = {"name": "it", "type": kind, "request": "launch", "program": "main.py", **fields}
    text = json.dumps({"configurations": [configuration], "inputs": [{"id": "a", "default": "b"}]})
    assert_sound(plan_for({LAUNCH_FILE: text.encode()}, "it" if is_named else None))


@given(
    st.dictionaries(st.sampled_from(["image", "containerEnv", "remoteEnv", "remoteUser", "build"]), values)
)
def test_no_devcontainer_keeps_a_program_from_running(described):
    assert_sound(plan := plan_for({".devcontainer.json": json.dumps(described).encode()}))
    assert plan


KEYS = ["image", "system_packages", "install", "build", "env", "include", "services", "other"]


@given(st.dictionaries(st.sampled_from(KEYS), documents(KEYS, st.booleans() | st.integers() | st.text())))
def test_any_project_file(table):
    assert_sound(plan_for({CONFIG_FILE: tomlkit.dumps(table).encode()}))


@given(st.sampled_from([LAUNCH_FILE, CONFIG_FILE, ".devcontainer.json", "pyproject.toml"]), st.binary())
def test_any_bytes_in_a_file(path, content):
    assert_sound(plan_for({path: content}))


@given(
    st.dictionaries(texts(["//", "/*", "*/", '"', "\\", ",}"]), values),
    st.sampled_from(['/* " */', "// ]\n"]),
)
def test_comments_and_trailing_commas_change_nothing(document, comment):
    items = (f"{comment}{json.dumps(key)}: {json.dumps(value)}{comment}," for key, value in document.items())
    assert editor_json.parse("{" + "".join(items) + comment + "}", "x") == json.loads(json.dumps(document))


@given(
    st.text(st.characters(exclude_characters="\ufeff\0", codec="utf-8")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_text_comes_back_however_it_was_saved(text, encoding):
    assert decode(text.encode(encoding)) == text
