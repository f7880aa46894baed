import asyncio

import pytest

from broker.provisioning.admission import Admission

pytestmark = pytest.mark.anyio


async def start(admission, user, admitted, done):
    async with admission.turn(user):
        admitted.append(user)
        await done.wait()


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


async def test_users_take_turns_however_many_starts_each_has_queued():
    admission, admitted, done = Admission(1), [], asyncio.Event()
    starts = [asyncio.create_task(start(admission, user, admitted, done)) for user in "aaaaabbc"]
    await settle()
    assert admitted == ["a"]
    done.set()
    await asyncio.gather(*starts)
    assert "".join(admitted) == "aabcabaa"


async def test_a_start_that_is_given_up_frees_its_place():
    admission, admitted, never = Admission(2), [], asyncio.Event()
    starts = {user: asyncio.create_task(start(admission, user, admitted, never)) for user in "abcd"}
    await settle()
    assert not admission.is_quiet
    starts["c"].cancel()
    starts["a"].cancel()
    await settle()
    assert admitted == ["a", "b", "d"]
    for task in starts.values():
        task.cancel()
    await settle()
    assert admission.is_quiet


async def test_a_start_that_is_stuck_does_not_hold_up_the_rest():
    admission = Admission(1, longest_turn=0.01)
    async with admission.turn("stuck"), admission.turn("next"):
        pass
    assert admission.is_quiet
