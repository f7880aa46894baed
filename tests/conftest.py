import itertools
import os
import signal

import pytest
from hypothesis import settings

from tests.kubernetes.cluster import Cluster, usual_release
from tests.support.agent import Project, connect
from tests.support.brokers import SHARED, ComposeBroker, HostBroker, has_engine
from tests.support.checkouts import checkout  # noqa: F401
from tests.support.databases import postgres, postgres_url, replica_settings  # noqa: F401
from tests.support.engines import broker_on

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.register_profile(
    "fuzz",
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 20_000)),
    derandomize=False,
    print_blob=True,
)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

NO_ENGINE = "no Docker engine answers, so the container tests were skipped"
_numbers = itertools.count(1)
_clusters = []
# Those that have yet to run.
_tests_on_pods = set()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker takes a whole group, so that what its tests share is started once."""
    for item in items:
        if any("broker" in name for name in item.fixturenames):
            item.add_marker(pytest.mark.broker)
        if "python_image" in item.fixturenames:
            item.add_marker(pytest.mark.container)
        sample = getattr(item, "callspec", None) and item.callspec.params.get("sample")
        folder = item.path.parent.name
        group = sample.language if sample else item.path.stem if folder == "languages" else folder
        is_on_pods = getattr(item, "callspec", None) and item.callspec.params.get("broker") == "kubernetes"
        if is_on_pods or "cluster" in item.fixturenames:
            group = "kubernetes"
        # It would take the sandboxes of a compose broker that another worker has down for a moment.
        if item.get_closest_marker("cleanup"):
            group = "product"
        # Groups go out largest first. These few long tests would else keep one worker alone at the end.
        if group not in ("test_go_projects", "test_java_builds"):
            item.add_marker(pytest.mark.xdist_group(group))


def _group_of(item):
    marker = item.get_closest_marker("xdist_group")
    return marker and marker.args[0]


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """An idle cluster would take CPU from the rest of the run."""
    _tests_on_pods.discard(item)
    if nextitem and not _tests_on_pods:
        while _clusters:
            _clusters.pop().close()


def pytest_collection_finish(session):
    _tests_on_pods.update(item for item in session.items if _group_of(item) == "kubernetes")
    needing = [item for item in session.items if item.get_closest_marker("container")]
    if needing and not has_engine():
        if os.environ.get("CI") == "true":
            pytest.exit("CI=true, and no Docker engine answers. Run scripts/test-engine.", returncode=1)
        for item in needing:
            item.add_marker(pytest.mark.skip(reason=NO_ENGINE))


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def projects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects")
    (folder / "empty").mkdir()
    return folder


@pytest.fixture
def project(projects):
    return Project(projects / f"project{next(_numbers)}")


def _serve(broker):
    try:
        yield broker.start()
    finally:
        broker.stop()


@pytest.fixture(scope="session")
def process_broker(tmp_path_factory, projects):
    yield from _serve(HostBroker(tmp_path_factory.mktemp("process"), projects, **SHARED))


@pytest.fixture(scope="session")
def python_image(tmp_path_factory, projects):
    return (
        HostBroker(tmp_path_factory.mktemp("images"), projects)
        .cli("images", "build", "python")
        .stdout.strip()
    )


@pytest.fixture(scope="session")
def attach_broker(tmp_path_factory, projects, python_image):
    yield from _serve(HostBroker(tmp_path_factory.mktemp("attach"), projects, "docker", **SHARED))


@pytest.fixture(scope="session")
def network_broker(tmp_path_factory, projects, python_image):
    yield from _serve(ComposeBroker(tmp_path_factory.mktemp("network"), projects))


@pytest.fixture(scope="session")
def podman_broker(tmp_path_factory, projects):
    yield from _serve(broker_on("podman", tmp_path_factory.mktemp("podman"), projects))


@pytest.fixture(scope="session")
def newer_docker_broker(tmp_path_factory, projects):
    yield from _serve(broker_on("docker", tmp_path_factory.mktemp("newer_docker"), projects))


@pytest.fixture(scope="session")
def cluster():
    _clusters.append(cluster := Cluster())
    try:
        cluster.up()
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(scope="session")
def cluster_images(cluster, tmp_path_factory):
    return cluster.load_languages(tmp_path_factory.mktemp("images"), "c")


@pytest.fixture(scope="session")
def kubernetes_broker(cluster, cluster_images, projects):
    return usual_release(cluster, projects).install()


@pytest.fixture(params=["process", pytest.param("attach", marks=pytest.mark.container)])
def broker(request):
    """Two backends, which also run two versions of Python. A module narrows or widens this."""
    return request.getfixturevalue(f"{request.param}_broker")


@pytest.fixture
def agent(broker, project):
    with connect(broker, project) as connected:
        yield connected
        connected.stop_all()


@pytest.fixture(params=["process", pytest.param("docker", marks=pytest.mark.container)])
def backend(request):
    if request.param == "docker":
        request.getfixturevalue("python_image")
    return request.param


@pytest.fixture
def own_broker(tmp_path, projects):
    """Makes brokers with settings of their own, for tests that break or restart one."""
    made = []

    def make(backend="process", **settings):
        folder = tmp_path / f"broker{len(made)}"
        folder.mkdir()
        made.append(HostBroker(folder, projects, backend, **settings))
        return made[-1].start()

    yield make
    for started in made:
        started.stop()
