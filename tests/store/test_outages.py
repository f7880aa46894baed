"""The audit log while its database fails, at the worst moments."""

from contextlib import contextmanager

import pytest

from broker.audit.log import AuditLog
from broker.errors import Unavailable
from tests.store.common import entry, on_postgres


def written(store):
    assert store.chain.verify().problem is None
    return [(record["expression"], record["outcome"]) for record in store.chain.export()][1:]


@pytest.mark.parametrize("took_effect", [True, False])
async def test_a_commit_whose_answer_is_lost_is_neither_lost_nor_doubled(
    store, settings, monkeypatch, took_effect
):
    fast_path, lost = store.chain._fast_path, Unavailable("the connection broke")
    writing = fast_path.writing

    @contextmanager
    def unanswered():
        monkeypatch.undo()
        with writing():
            yield
            if not took_effect:
                # The chain has sent its commit; the database never gets it.
                raise lost
        raise lost

    monkeypatch.setattr(fast_path, "writing", unanswered)
    audit = AuditLog(store.chain)
    audit.record(entry("batched"))
    with pytest.raises(Unavailable, match="nothing was run"):
        await audit.commit(entry("refused"))
    await audit.commit(entry("later"))
    await audit.close()
    refused = [("refused", "sent"), (None, "refused")] if took_effect else []
    assert written(store) == [("batched", "sent"), *refused, ("later", "sent")]


@on_postgres
async def test_a_server_that_freezes_is_given_up_on_and_used_again(store, settings, postgres):
    audit = AuditLog(store.chain)
    await audit.commit(entry("before"))
    with postgres.frozen():
        audit.record(entry("meanwhile"))
        with pytest.raises(Unavailable, match="Check PostgreSQL at"):
            await audit.commit(entry("refused"))
    await audit.commit(entry("after"))
    await audit.close()
    assert written(store) == [("before", "sent"), ("meanwhile", "sent"), ("after", "sent")]
