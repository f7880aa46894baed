import json
import signal
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.store.released import FILES, KEEP_FOR_EVER, answers
from tests.support.agent import Project, connect, session_of
from tests.support.brokers import HostBroker

checkout, name = Path(sys.argv[1]).resolve(), sys.argv[2]
with tempfile.TemporaryDirectory() as scratch:
    (offered := Path(scratch, "offered")).mkdir()
    project = Project(Path(scratch, "shop"))
    for file, text in FILES.items():
        project.write(text, file)
    broker = HostBroker(Path(scratch), offered, **KEEP_FOR_EVER)
    broker.env["PYTHONPATH"] = str(checkout)
    broker.command = [sys.executable, "-P", "-m", "broker"]
    broker.start()
    token = broker.cli("token", "create", "ann", "--workspace", "sh*").stdout.strip()
    broker.cli("token", "create", "bo", "--role", "observer", "--strict")
    broker.cli("token", "revoke", "bo")
    broker.env |= {"BROKER_URL": broker.url, "BROKER_TOKEN": token}
    broker.cli("sync", str(project.root))
    with connect(broker, project, token=token) as agent:
        recorded = session_of(agent.start(record=["*"]))
        agent.stop_all()
        with connect(broker, token=token, path="/mcp/debugmcp") as other:
            other.call("add_breakpoint", fileFullPath="shop.py", line=2, condition="n == 1")
        left_open = session_of(
            agent.start(breakpoints=[{"file": "main.py", "line": 5, "condition": "n == 2"}])
        )
        agent.value("total + 40")
    expected = {"token": token, "recorded": recorded, "open": left_open}
    expected["answers"] = answers(broker, token, recorded)
    broker.stop(signal.SIGTERM)
    expected["audit"] = broker.audit()
    broker.cli("cleanup")
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.gz"), "w:gz") as packed:
        packed.add(broker.data, "data")
    Path(__file__).with_name(f"{name}.json").write_text(json.dumps(expected, indent=1) + "\n")
