import pytest


@pytest.fixture
def broker(process_broker):
    """None of this depends on the backend."""
    return process_broker
