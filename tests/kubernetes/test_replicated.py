"""Two replicas on PostgreSQL, from `helm install` to `helm uninstall`."""

import itertools
import secrets
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.kubernetes.cluster import RESTRICTED, TIMEOUT_SECONDS, Release, run
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import COMMAND, clean_environment, eventually
from tests.support.servers import postgres_image

pytestmark = [pytest.mark.container, pytest.mark.slow]

COUNTING = "n = 0\nn += 1  # @here\n" + "n += 1\n" * 20 + "print(n)"


@pytest.fixture
def team(cluster, cluster_images):
    """With the operator's own Secret and namespaces. Those stay, so only the hook can remove a sandbox."""
    cluster.load(image := postgres_image())
    database = cluster.serve("postgres", 5432, {"image": image})
    held = {
        "broker.key": secrets.token_hex(32),
        "admin.token": f"dbk_{secrets.token_urlsafe(32)}",
        "url": f"postgresql://postgres@{database}/postgres",
    }
    ours, settings = {"existingSecret": "ours"}, {"BROKER_KUBERNETES_REQUEST_CPUS": 0.01}
    sandboxes = {"namespace": cluster.namespace("boxes", RESTRICTED), "createNamespace": False}
    release = Release(cluster, "team", auth=ours, database=ours, sandboxes=sandboxes, settings=settings)
    cluster.create("Secret", "ours", release.name, stringData=held)
    return release.install()


def test_a_session_outlives_its_replica_and_an_upgrade_but_not_an_uninstall(team, project):
    counts = itertools.count(1)

    def step(agent):
        reply = agent.call("resume", action="step_over", wait_seconds=50)
        count = next(counts)
        assert headline(reply).startswith(f"paused at main.py:{count + 2}")
        assert agent.value("n") == str(count)

    def owners():
        records = [record for record in team.audit() if record["session"] == session]
        return [record["detail"]["replica"] for record in records if record["action"] in ("start", "recover")]

    project.write(COUNTING)
    urls = {pod: team.url_of_replica(pod) for pod in team.replicas()}
    first, second = urls
    # Uploaded through one, and started through the other.
    run(*COMMAND, "sync", project.root, env=clean_environment(url=urls[first], token=team.token))
    with ExitStack() as clients:
        agents = {
            pod: clients.enter_context(connect(SimpleNamespace(url=url, token=team.token), project))
            for pod, url in urls.items()
        }
        session = session_of(agents[second].start(None, "here"))
        for pod in [first, second] * 2:
            step(agents[pod])
        sandbox = team.pod_of(session)["metadata"]["uid"]
        (owner,) = [pod for pod in urls if owners()[-1].startswith(pod)]
        (survivor,) = urls.keys() - {owner}
        team.kubectl("delete", "pod", owner)
        step(agents[survivor])
        step(agents[survivor])
    assert not owners()[-1].startswith(owner)

    team.upgrade(podAnnotations={"example.com/revision": "2"})
    with connect(team, project) as agent:
        step(agent)
    assert owners()[-1].startswith(tuple(team.replicas()))
    assert team.pod_of(session)["metadata"]["uid"] == sandbox
    assert team.cli("audit", "verify").returncode == 0

    team.helm("uninstall")
    assert team.sandboxes() == []
    eventually(lambda: team.get("pods,jobs,roles")["items"] == [], TIMEOUT_SECONDS)
