"""A native process in somebody's Pod, through an ephemeral container."""

import pytest

from tests.attach.services import Service, attach, debug_a_request, in_deployed
from tests.kubernetes.cluster import TIMEOUT_SECONDS
from tests.support.brokers import eventually

pytestmark = [pytest.mark.container, pytest.mark.slow]


def test_a_pod_is_debugged_and_left_serving(agent, broker, project, cluster, cluster_images):
    command = in_deployed(project, "doubler.c", "gcc -g -o doubler doubler.c; exec ./doubler 8000")
    cluster.serve("doubler", 8000, {"image": cluster_images["native"], "command": command})
    home, pod = ("-n", cluster.home), f"{cluster.home}/doubler"
    spec = {"type": "NodePort", "selector": {"app": "doubler"}, "ports": [{"port": 8000}]}
    # The Pod is not ready while it is paused for long.
    cluster.create("Service", "outside", cluster.home, spec=spec | {"publishNotReadyAddresses": True})
    port = cluster.get(*home, "service", "outside")["spec"]["ports"][0]["nodePort"]
    service = Service(port, cluster.address)
    eventually(service.is_up, TIMEOUT_SECONDS)

    def refusal(name):
        return agent.fails("attach", workspace=project.name, pod=name)

    assert "has the label debug-broker.attach=true" in refusal(pod)
    cluster.kubectl(*home, "label", "pod", "doubler", "debug-broker.attach=true")
    assert "No running pod" in refusal(f"{pod}/other")
    assert "does not list the namespace" in refusal(f"{broker.name}/{broker.replicas()[0]}")
    assert "namespace/pod" in refusal("doubler")
    assert "ephemeralContainers" not in cluster.get(*home, "pod", "doubler")["spec"]

    answer = debug_a_request(agent, service, attach(agent, pod=pod))
    assert "detached and left running" in agent.call("stop_debugging")
    service.assert_free(answer)

    def status():
        return cluster.get(*home, "pod", "doubler")["status"]

    eventually(
        lambda: all(
            "terminated" in candidate["state"] for candidate in status()["ephemeralContainerStatuses"]
        )
    )
    assert status()["containerStatuses"][0]["restartCount"] == 0
