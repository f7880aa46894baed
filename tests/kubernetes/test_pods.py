"""Debugging on a real cluster, after `helm install`."""

import json
from types import SimpleNamespace

import pytest

from tests.kubernetes.cluster import REGISTRY, TIMEOUT_SECONDS, run
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import HostBroker, eventually
from tests.support.servers import database_image, package_index

pytestmark = [pytest.mark.container, pytest.mark.slow]

PYTHON = "import os\ntotal = 20\ntotal += 1  # @here\nprint(total * 2)"
C = """
    #include <stdio.h>
    int main(void) {
        int total = 20;
        total += 1;  // @here
        printf("%d\\n", total * 2);
    }
"""


def debug_to_the_end(agent, reply):
    assert headline(reply).startswith(f"paused at {agent.project.place('here')}")
    assert "total = 21" in agent.call("resume", action="step_over", wait_seconds=50)
    assert agent.value("total + 1") == "22"
    ended = agent.call("resume", wait_seconds=50)
    assert headline(ended) == "exited with code 0"
    assert ended.endswith("42")


def test_python_starts_in_a_warm_pod_that_goes_with_its_secret(agent, broker, cluster):
    assert broker.filled_pool()["sandboxes"] >= 1
    waiting = {sandbox["metadata"]["uid"] for sandbox in broker.sandboxes()}
    reply = agent.start(PYTHON, "here")
    pod = broker.pod_of(session_of(reply))["metadata"]
    assert pod["uid"] in waiting
    debug_to_the_end(agent, reply)

    def remains():
        return cluster.kubectl("get", "pods,secrets", "-n", broker.sandbox_namespace).stdout.count(
            pod["name"]
        )

    assert remains() == 2
    agent.call("stop_debugging")
    eventually(lambda: not remains(), TIMEOUT_SECONDS)


def test_c_is_built_and_debugged(agent, project):
    project.write(C, "main.c")
    debug_to_the_end(agent, agent.start(None, "here", program="main.c"))


@pytest.mark.parametrize(
    ("source", "file", "image"), [(PYTHON, "main.py", "native"), (C, "main.c", "python")], ids=["python", "c"]
)
def test_an_own_image_is_lent_the_debugger_that_it_lacks(
    agent, broker, project, cluster_images, source, file, image
):
    project.write(source, file)
    reply = agent.start(None, "here", program=file, image=cluster_images[image])
    assert broker.pod_of(session_of(reply))["spec"]["containers"][0]["image"] == cluster_images[image]
    debug_to_the_end(agent, reply)


def test_a_compose_service_is_a_confined_pod_that_goes_with_its_session(agent, broker, cluster, project):
    run("docker", "tag", database_image("postgres"), image := f"{REGISTRY}/postgres:17")
    cluster.load(image)
    project.write(
        f"services: {{db: {{image: '{image}', environment: [POSTGRES_USER=shop]}}}}", "compose.yaml"
    )
    source = """
        import socket
        link = socket.create_connection(("db", 5432))
        link.sendall(bytes.fromhex("0000000804d2162f"))  # asks whether it has TLS
        print(link.recv(1))
    """
    reply = agent.start(source)
    assert reply.endswith("b'N'"), reply

    def pods():
        listed = cluster.get("pods", "--all-namespaces")["items"]
        return [pod for pod in listed if pod["spec"]["containers"][0]["image"] == image]

    (pod,) = pods()
    assert pod["spec"]["containers"][0]["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    agent.stop_all()
    assert eventually(lambda: not pods())


def test_a_pod_is_confined_and_placed_as_the_values_say(agent, broker, cluster):
    pod = broker.pod_of(session_of(agent.start(PYTHON, "here")))
    status = agent.value("open('/proc/self/status').read().split()")
    for setting in ("'CapBnd:', '0000000000000000'", "'NoNewPrivs:', '1'", "'Seccomp:', '2'"):
        assert setting in status
    assert agent.value("os.getuid(), os.stat('.').st_uid") == "(10001, 10001)"
    assert (
        agent.value("os.access('/var/tmp', os.W_OK), os.access('/proc/1/environ', os.R_OK)")
        == "(False, False)"
    )
    assert agent.value("os.path.exists('/var/run/secrets')") == "False"
    assert (
        agent.value("[each for each in os.environ if each.startswith(('KUBE', 'SANDBOX', 'OPENSSL'))]")
        == "[]"
    )
    assert agent.value("open('/etc/resolv.conf').read().split()") == "['nameserver', '127.0.0.1']"
    assert "PRIVATE KEY" not in json.dumps(pod)
    assert cluster.kubectl("logs", "-n", broker.sandbox_namespace, pod["metadata"]["name"]).stdout == ""

    spec = pod["spec"]
    assert spec["containers"][0]["resources"]["limits"] == {
        "cpu": "2",
        "memory": str(1 << 30),
        "ephemeral-storage": str(9 << 30),
    }
    assert 8 * 3600 < spec["activeDeadlineSeconds"] < 10 * 3600
    assert (spec["runtimeClassName"], spec["nodeSelector"]["kubernetes.io/hostname"]) == (
        broker.values["sandboxes"]["runtimeClassName"],
        "node",
    )
    assert broker.values["sandboxes"]["tolerations"][0] in spec["tolerations"]
    assert pod["metadata"]["annotations"]["example.com/note"] == "a, b=$(HOME)"
    lax = cluster.kubectl(
        "run", "lax", "--image=any", "-n", broker.sandbox_namespace, "--dry-run=server", check=False
    )
    assert 'violates PodSecurity "restricted' in lax.stderr


def test_the_broker_has_rights_over_sandboxes_and_nothing_else(broker, cluster):
    def rights(account, namespace):
        who = f"--as=system:serviceaccount:{broker.name}:{account}"
        listed = cluster.kubectl("auth", "can-i", "--list", who, "-n", namespace).stdout
        return {" ".join(line.split()) for line in listed.splitlines()}

    def granted(namespace):
        return rights(broker.deployment, namespace) - rights("default", namespace)

    assert granted(broker.sandbox_namespace) == {
        "pods [] [] [create get list delete]",
        "secrets [] [] [create]",
    }
    assert granted(broker.name) == set()


def test_dependencies_come_from_an_index_in_the_cluster_once(
    agent, broker, cluster, cluster_images, project, tmp_path
):
    wheel = "simple/madea/madea-1.5-py3-none-any.whl"
    (index := tmp_path / "index").joinpath(wheel).parent.mkdir(parents=True)
    (index / wheel).write_bytes(package_index(SimpleNamespace(path=f"/{wheel}"))[2])
    server = {
        "image": cluster_images["python"],
        "command": ["python3", "-m", "http.server", "8080", "-d", "/index"],
        "volumeMounts": [{"name": "index", "mountPath": "/index"}],
    }
    address = cluster.serve(
        "index", 8080, server, volumes=[{"name": "index", "hostPath": {"path": str(index)}}]
    )
    project.write("madea", "requirements.txt")
    replies = [agent.start("import madea\nprint('version', madea.VERSION)") for _ in range(2)]
    assert all("version 1.5" in reply for reply in replies)
    records = [record for record in broker.audit() if record["session"] in map(session_of, replies)]
    assert [record["action"] for record in records].count("install") == 1
    assert {record["detail"]["to"] for record in records if record["action"] == "connect"} == {address}


def test_what_a_cluster_cannot_supply_is_said(agent, broker, project):
    project.write(PYTHON)
    failure = agent.fails_to_start(program="main.py", image=f"{REGISTRY}/absent:1")
    assert f"cannot pull the image {REGISTRY}/absent:1: " in failure
    assert "BROKER_KUBERNETES_PULL_SECRETS" in failure
    project.write('system_packages = ["jq"]', ".debug-broker.toml")
    assert "Push an image that has them" in agent.fails_to_start(program="main.py")


def test_an_evicted_pod_gives_its_reason_and_is_replaced(agent, broker, cluster):
    name = broker.pod_of(session_of(agent.start(PYTHON, "here")))["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/{broker.sandbox_namespace}/pods/{name}/eviction"
    cluster.kubectl("create", "--raw", path, "-f", "-", stdin=json.dumps(eviction))
    eventually(lambda: headline(agent.attempt("get_status")[0]).startswith("failed"), TIMEOUT_SECONDS)
    assert "was evicted (EvictionByEvictionAPI)" in agent.fails("get_status")
    debug_to_the_end(agent, agent.settled(agent.call("restart_debugging", wait_seconds=50)))


@pytest.mark.parametrize("limit", ["kubernetes_schedule_seconds", "kubernetes_start_seconds"])
def test_a_pod_that_fits_no_node_gives_the_schedulers_reason(
    broker, cluster, projects, project, tmp_path, limit
):
    settings = {
        "namespace": broker.sandbox_namespace,
        "registry": REGISTRY,
        "node_selector": "pool=absent",
    }
    settings = {f"kubernetes_{name}": value for name, value in settings.items()} | {limit: 3}
    outside = HostBroker(tmp_path, projects, "kubernetes", pool_size=0, **settings)
    outside.env["KUBECONFIG"] = str(cluster.kubeconfig)
    project.write(PYTHON)
    try:
        with connect(outside.start(), project) as agent:
            failure = agent.fails_to_start(program="main.py")
            assert "could not be scheduled: 0/1 nodes are available" in failure
            assert "didn't match Pod's node affinity/selector" in failure
            assert f"BROKER_{limit.upper()}" in failure
            agent.stop_all()
    finally:
        outside.stop()
    eventually(
        lambda: not [sandbox for sandbox in broker.sandboxes() if "pool" in sandbox["spec"]["nodeSelector"]]
    )


def test_doctor_tries_a_pod_and_cleanup_spares_those_in_use(agent, broker):
    agent.start(PYTHON, "here")
    runtime, said = broker.values["sandboxes"]["runtimeClassName"], broker.cli("doctor").stdout
    assert f"ok    sandboxes: Kubernetes Pods under {runtime}, reached over TLS; one started" in said
    assert broker.cli("cleanup").stdout == "Removed 0 sandboxes.\n"
    assert agent.value("total") == "20"
