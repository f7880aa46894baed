"""A chore that misses its cancellation keeps the broker from ever shutting down."""

import asyncio

import pytest

from broker.provisioning.admission import Admission
from broker.provisioning.pool import Pool
from broker.settings import Settings


@pytest.mark.parametrize("turns", range(6))
async def test_the_pool_ends_when_it_is_cancelled_just_as_work_arrives(turns):
    pool = Pool(None, None, None, Admission(1), None, Settings())
    running = asyncio.create_task(pool.run())
    await asyncio.sleep(0)
    pool.expect_run("ann", object(), asyncio.Event().wait)
    for _ in range(turns):
        await asyncio.sleep(0)
    running.cancel()
    await asyncio.wait([running], timeout=10)
    assert running.cancelled()
