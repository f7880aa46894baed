"""A real cluster for tests, and releases of the chart in it."""

import base64
import getpass
import json
import os
import re
import secrets
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import yaml

from tests.support.brokers import COMMAND, ROOT, TRUST, Broker, clean_environment, eventually

CHART = ROOT / "helm" / "debug-broker"
# Nothing answers there. The images are loaded into the node under these names.
REGISTRY = "localhost/test"
# Only to keep a failure from hanging.
TIMEOUT_SECONDS = 300
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def run(*command, env=None, stdin=None, check=True):
    done = subprocess.run([*map(str, command)], env=env, input=stdin, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def build_images(folder, *arguments, check=True):
    env = clean_environment(data_dir=folder)
    return run(*COMMAND, "images", "build", *arguments, env=env, check=check)


class Cluster:
    """A new one; or the one that TEST_CLUSTER_NAME names, which is started if need be and left running.

    Others may be using that one too, so what is made here has a name of its own, and only that is removed.
    """

    def __init__(self):
        self.mark = secrets.token_hex(3)
        self.is_kept = bool(os.environ.get("TEST_CLUSTER_NAME"))
        self.name = os.environ.get("TEST_CLUSTER_NAME") or f"debug-broker-test-{self.mark}"
        # Pods can mount what is in here. It is where pytest keeps the folders of every run.
        self.share = Path(tempfile.gettempdir(), f"pytest-of-{getpass.getuser()}")
        self._made = []

    def up(self):
        self.share.mkdir(mode=0o700, exist_ok=True)
        self.kubeconfig = Path(self._script("up").stdout.strip())
        server = yaml.safe_load(self.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
        self.address = urlsplit(server).hostname
        # For the servers that tests start.
        self.home = self.namespace("servers")

    def load(self, *images):
        self._script("load", *images)

    def load_languages(self, folder, *languages):
        """The broker's image and those of the languages, by their short names. Python's is always one."""
        names = build_images(folder, *languages, "--registry", REGISTRY, "--tag", self.mark).stdout.split()
        # By its content, so that a cluster that is kept is not sent the same one again.
        self.tag = run("docker", "inspect", "-f", "{{slice .Id 7 19}}", names[0]).stdout.strip()
        run("docker", "tag", names[0], broker := f"{REGISTRY}/debug-broker:{self.tag}")
        run("docker", "rmi", names[0])
        self.load(broker, *names[1:])
        return {"broker": broker} | {re.search(r"broker-(\w+):", name)[1]: name for name in names[1:]}

    def close(self):
        made, self._made = self._made, []
        if not self.is_kept:
            self._script("down")
        elif made:
            self.kubectl("delete", *made, "--ignore-not-found", "--wait=false")

    def own(self, kind, stem):
        """A name for something that is in no namespace, or is one. It is removed at the end."""
        self.also_remove(f"{kind}/{stem}-{self.mark}")
        return f"{stem}-{self.mark}"

    def also_remove(self, reference):
        self._made.append(reference)

    def namespace(self, stem, labels=None):
        self.create("Namespace", name := self.own("namespace", stem), labels=labels)
        return name

    def on_node(self, *command):
        return run("docker", "exec", self.name, *command)

    def kubectl(self, *arguments, **options):
        return self._tool("kubectl", *arguments, **options)

    def helm(self, *arguments, **options):
        return self._tool("helm", *arguments, **options)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "-o", "json").stdout)

    def create(self, kind, name, namespace=None, api="v1", labels=None, **body):
        metadata = {"name": name, "namespace": namespace, "labels": labels}
        manifest = {"apiVersion": api, "kind": kind, "metadata": metadata, **body}
        self.kubectl("create", "-f", "-", stdin=json.dumps(manifest))

    def serve(self, name, port, container, **spec):
        """A Pod behind a Service. Returns its `host:port`."""
        ready = {"tcpSocket": {"port": port}, "periodSeconds": 1}
        container = {"name": name, "imagePullPolicy": "Never", "readinessProbe": ready, **container}
        self.create("Pod", name, self.home, labels={"app": name}, spec={"containers": [container], **spec})
        self.create("Service", name, self.home, spec={"selector": {"app": name}, "ports": [{"port": port}]})
        self.kubectl(
            "wait", "-n", self.home, f"pod/{name}", "--for=condition=Ready", f"--timeout={TIMEOUT_SECONDS}s"
        )
        return f"{name}.{self.home}.svc.cluster.local:{port}"

    def static_volume(self, stem):
        name = self.own("persistentvolume", stem)
        self.on_node("mkdir", path := f"/var/lib/kubelet/{name}")
        anywhere = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
        spec = {
            "capacity": {"storage": "50Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": path},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [anywhere]}},
        }
        self.create("PersistentVolume", name, spec=spec)
        return {"storageClass": "", "volumeName": name}

    def _tool(self, tool, *arguments, **options):
        env = os.environ | {"KUBECONFIG": str(self.kubeconfig)}
        return run(self.kubeconfig.parent / "bin" / tool, *arguments, env=env, **options)

    def _script(self, *arguments):
        env = os.environ | {"TEST_CLUSTER_NAME": self.name, "TEST_CLUSTER_SHARE": str(self.share)}
        return run(ROOT / "scripts" / "test-cluster", *arguments, env=env)


class Release(Broker):
    """The chart, installed in a namespace of its own and reached through a node port."""

    backend = "kubernetes"

    def __init__(self, cluster, stem, **values):
        # Only a folder of the node's is more than the strictest standard allows.
        labels = None if "extraVolumes" in values else RESTRICTED
        self.cluster, self.name = cluster, cluster.namespace(stem, labels)
        self.deployment = f"{self.name}-debug-broker"
        self.sandbox_namespace = values.get("sandboxes", {}).get("namespace") or (
            f"{self.name}-{self.deployment}-sandboxes"
        )
        cluster.also_remove(f"namespace/{self.sandbox_namespace}")
        self.values = {
            "image": {"registry": REGISTRY, "tag": cluster.tag},
            "service": {"type": "NodePort"},
            "allowedHosts": [cluster.address],
            # The node has few CPUs to promise.
            "resources": {"requests": {"cpu": "10m"}},
            **values,
        }

    def install(self):
        self._apply("install")
        self.url = self._url_of(self.deployment)
        secret = self.values.get("auth", {}).get("existingSecret", self.deployment)
        self.token = base64.b64decode(self.get("secret", secret)["data"]["admin.token"]).decode()
        return self

    def upgrade(self, **values):
        """Returns when the old Pods are gone."""
        old = set(self.replicas())
        self.values |= values
        self._apply("upgrade")
        eventually(lambda: not old & set(self.replicas()), TIMEOUT_SECONDS)
        self._url_of(self.deployment)

    def helm(self, action, *arguments, **options):
        limit = f"--timeout={TIMEOUT_SECONDS}s"
        return self.cluster.helm(action, "-n", self.name, self.name, *arguments, limit, **options)

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl("-n", self.name, *arguments, **options)

    def get(self, *arguments):
        return self.cluster.get("-n", self.name, *arguments)

    def cli(self, *arguments, check=True):
        command = ("exec", f"deployment/{self.deployment}", "--", "debug-broker")
        return self.kubectl(*command, *arguments, check=check)

    def replicas(self):
        pods = self.get("pods", "-l", "app.kubernetes.io/component=broker")["items"]
        return [pod["metadata"]["name"] for pod in pods]

    def url_of_replica(self, pod):
        self.kubectl("label", "pod", pod, f"replica={pod}")
        spec = {"type": "NodePort", "selector": {"replica": pod}, "ports": [{"port": 7437}]}
        self.cluster.create("Service", pod, self.name, spec=spec)
        return self._url_of(pod)

    def sandboxes(self):
        return self.cluster.get("-n", self.sandbox_namespace, "pods")["items"]

    def pod_of(self, session):
        name = self.starts(session)[-1]["sandbox"]
        (pod,) = [
            sandbox
            for sandbox in self.sandboxes()
            if sandbox["metadata"]["annotations"].get("debug-broker.sandbox") == name
        ]
        return pod

    def _apply(self, action, *options):
        done = self.helm(action, CHART, "--values=-", *options, stdin=json.dumps(self.values))
        self.notes = done.stdout
        rollout = ("rollout", "status", f"deployment/{self.deployment}", f"--timeout={TIMEOUT_SECONDS}s")
        if self.kubectl(*rollout, check=False).returncode:
            logs = self.kubectl("logs", "-l", "app.kubernetes.io/component=broker", check=False).stdout
            raise AssertionError(self.kubectl("describe", "pods").stdout + logs)

    def _url_of(self, service):
        """Once it answers there."""
        url = f"http://{self.cluster.address}:{self.get('service', service)['spec']['ports'][0]['nodePort']}"

        def answers():
            try:
                return httpx2.get(f"{url}/readyz", verify=TRUST).is_success
            except httpx2.TransportError:
                return False

        eventually(answers, TIMEOUT_SECONDS)
        return url


def mounting(folder, place):
    return {
        "extraVolumes": [{"name": "shared", "hostPath": {"path": str(folder)}}],
        "extraVolumeMounts": [{"name": "shared", "mountPath": place, "readOnly": True}],
    }


def usual_release(cluster, projects):
    """On SQLite, with the tests' projects, and with every way of placing a sandbox in use."""
    projects.chmod(0o755)  # a broker in a Pod is not root
    assert projects.is_relative_to(cluster.share), "The node cannot see a --basetemp."
    runtime = cluster.own("runtimeclass", "plain")
    cluster.create("RuntimeClass", runtime, api="node.k8s.io/v1", handler="runc")
    settings = {
        "BROKER_PROJECTS_DIR": "/projects",
        "BROKER_ALLOWED_IMAGES": [f"{REGISTRY}/*"],
        "BROKER_ALLOW_SYSTEM_PACKAGES": True,
        "BROKER_MIRRORS": {"python": f"http://index.{cluster.home}.svc.cluster.local:8080/simple"},
        "BROKER_SANDBOX_MEMORY_BYTES": 1 << 30,
        "BROKER_KUBERNETES_REQUEST_CPUS": 0.01,
        "BROKER_KUBERNETES_REQUEST_MEMORY_BYTES": 32 << 20,
        "BROKER_POOL_SIZE": 1,
    }
    sandboxes = {
        "runtimeClassName": runtime,
        "nodeSelector": {"kubernetes.io/hostname": "node"},
        "tolerations": [{"key": "sandboxes", "operator": "Exists", "effect": "NoSchedule"}],
        "podAnnotations": {"example.com/note": "a, b=$(HOME)"},
    }
    volume, mounts = cluster.static_volume("sqlite"), mounting(projects, "/projects")
    values = {"settings": settings, "sandboxes": sandboxes, "attach": {"namespaces": [cluster.home]}}
    return Release(cluster, "usual", persistence=volume, **values, **mounts)
