from tests.languages.conftest import broker  # noqa: F401
