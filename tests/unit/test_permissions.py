"""An adapter connection's own checks. The adapter here is a fake that only collects what it is sent."""

import pytest

from broker.adapters.connection import AdapterConnection
from broker.audit.log import AuditLog
from broker.audit.trail import Trail
from broker.auth.identity import Caller, Role
from broker.dap.permissions import RULES
from broker.errors import Forbidden
from broker.languages import LANGUAGES
from broker.languages.python.driver import PYTHON_DEBUGGER
from broker.redaction.redactor import Redactor
from broker.service.installation import Installation
from broker.settings import Settings
from broker.tasks import Tasks


class SilentLink:
    def __init__(self):
        self.written = []

    def receive(self, *_):
        pass

    def write(self, _, data):
        self.written.append(data)


@pytest.mark.parametrize(
    ("role", "command"),
    [
        (Role.ADMIN, "dataBreakpointInfo"),
        (Role.ADMIN, "completions"),
        (Role.OBSERVER, "evaluate"),
        (Role.OBSERVER, "next"),
    ],
)
async def test_an_unknown_or_unauthorised_request_is_never_sent(tmp_path, role, command):
    settings = Settings(data_dir=tmp_path)
    trail = Trail(AuditLog(Installation.open(settings).chain), "s_1", Redactor())
    link = SilentLink()
    connection = AdapterConnection(link, "1", PYTHON_DEBUGGER, trail, Tasks(), 1000, print, print)
    with pytest.raises(Forbidden):
        await connection.request(Caller("someone", role), command, {"expression": "1"})
    assert link.written == []


def test_every_request_that_an_adapter_takes_has_a_rule():
    for language in LANGUAGES.values():
        assert language.adapter.requests <= RULES.keys()
