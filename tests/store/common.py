from concurrent.futures import ThreadPoolExecutor

import pytest

from broker.audit.chain import Entry

on_postgres = pytest.mark.parametrize(
    "settings", [pytest.param("postgresql", marks=pytest.mark.container)], indirect=True
)


def at_once(*jobs):
    with ThreadPoolExecutor(len(jobs)) as threads:
        return [future.result() for future in [threads.submit(job) for job in jobs]]


def entry(expression=None, **fields):
    usual = {"user": "ann", "session": "s_1", "action": "evaluate", "outcome": "sent"}
    return Entry(**{**usual, **fields}, expression=expression)
