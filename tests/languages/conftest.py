import pytest

from tests.languages.sample import archives
from tests.support.brokers import SHARED, HostBroker, free_port


@pytest.fixture(scope="session")
def broker(tmp_path_factory, projects, python_image):
    """On Docker, with the test archives."""
    served = HostBroker(
        tmp_path_factory.mktemp("languages"),
        projects,
        "docker",
        adapter_archives=archives(),
        port=free_port(),
        **SHARED,
    )
    try:
        yield served.start()
    finally:
        served.stop()
