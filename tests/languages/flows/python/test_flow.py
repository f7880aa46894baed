import pytest
from flow import band, price

LOADED = band(1)


@pytest.fixture
def units():
    return 7


def test_price(units):
    got = price(units)
    assert got == 1  # @assert
