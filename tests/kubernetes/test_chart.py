"""What the chart renders, and what it refuses."""

import json
import os
import shutil
from functools import partial
from importlib.metadata import version

import pytest
import yaml

from broker.languages import LANGUAGES
from broker.settings import Settings
from tests.kubernetes.cluster import CHART, run
from tests.support.brokers import ROOT

pytestmark = pytest.mark.slow

EVERYTHING = {
    "image": {"registry": "registry.example/team", "digest": "sha256:" + "0" * 64, "pullSecrets": ["pull"]},
    "database": {"url": "postgresql://broker:made-up@db/broker"},
    "replicas": 3,
    "tls": {"existingSecret": "served"},
    "ingress": {"enabled": True, "host": "debug.example", "className": "any", "tlsSecret": "edge"},
    "serviceMonitor": {"enabled": True, "tokenSecret": "scraper", "labels": {"release": "prometheus"}},
    "sandboxes": {"quota": {"pods": 200}, "pullSecrets": ["pull"], "images": {"go": "go@sha256:1"}},
    "networkPolicy": {
        "clients": [{"ipBlock": {"cidr": "192.0.2.0/24"}}],
        "extraEgress": [{"ports": [{"port": 6379}]}],
    },
    "settings": {"BROKER_SANDBOX_DISK_BYTES": 20 << 30, "BROKER_OUTBOUND_HOSTS": ["a.example", "b.example"]},
    "tests": {"requireNetworkPolicy": True, "tokenSecret": "tester"},
}


@pytest.fixture(scope="module")
def helm():
    """Rendering needs no cluster."""
    if not (shutil.which("helm") or shutil.which("micromamba")) and os.environ.get("CI") != "true":
        pytest.skip("neither helm nor micromamba is on PATH, so the chart was not rendered")
    return partial(run, shutil.which("helm") or run(ROOT / "scripts/test-cluster", "helm").stdout.strip())


def template(helm, values, release="one", **options):
    values = {"image": {"registry": "registry.example"}, **values}
    return helm("template", release, CHART, "-n", "default", "-f", "-", stdin=json.dumps(values), **options)


def rendered(helm, values, release="one"):
    return [document for document in yaml.safe_load_all(template(helm, values, release).stdout) if document]


def only(kind, manifests):
    (found,) = [manifest for manifest in manifests if manifest["kind"] == kind]
    return found


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["defaults", "everything"])
@pytest.mark.smoke
def test_it_passes_lint(helm, values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, "-f", "-", stdin=json.dumps(values)).stdout


@pytest.mark.smoke
def test_it_is_of_this_version_and_knows_every_toolchain():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version("debug-broker")
    sandboxes = json.loads((CHART / "values.schema.json").read_text())["properties"]["sandboxes"][
        "properties"
    ]
    assert set(sandboxes["images"]["propertyNames"]["enum"]) == {
        language.toolchain.name for language in LANGUAGES.values()
    }


@pytest.mark.container
def test_the_api_server_accepts_every_option_under_the_longest_name(helm, cluster):
    manifests = rendered(helm, EVERYTHING, f"r{cluster.mark}".ljust(53, "r"))
    # A dry run makes no namespace, and this cluster has no Prometheus operator.
    cluster.kubectl("create", "-f", "-", stdin=json.dumps(only("Namespace", manifests)))
    cluster.also_remove(f"namespace/{only('Namespace', manifests)['metadata']['name']}")
    known = [
        manifest for manifest in manifests if manifest["kind"] not in ("ServiceMonitor", "Namespace", "Pod")
    ]
    cluster.kubectl("create", "--dry-run=server", "-f", "-", stdin=yaml.safe_dump_all(known))
    assert only("Ingress", manifests)["spec"]["tls"] == [{"hosts": ["debug.example"], "secretName": "edge"}]
    (scraped,) = only("ServiceMonitor", manifests)["spec"]["endpoints"]
    assert (scraped["scheme"], scraped["authorization"]["credentials"]["name"]) == ("https", "scraper")
    wanted = only("ServiceMonitor", manifests)["spec"]["selector"]["matchLabels"]
    assert wanted.items() <= only("Service", manifests)["metadata"]["labels"].items()


@pytest.mark.smoke
def test_the_broker_understands_every_variable(helm):
    deployment = only("Deployment", rendered(helm, EVERYTHING))
    env = {
        name["name"]: name.get("value")
        for name in deployment["spec"]["template"]["spec"]["containers"][0]["env"]
    }
    settings = Settings(
        **{name[7:].lower(): value for name, value in env.items() if name.startswith("BROKER_")}
    )
    assert settings.sandbox_disk_bytes == 20 << 30
    assert settings.outbound_hosts == ["a.example", "b.example"]
    assert settings.kubernetes_images == {"go": "go@sha256:1"}
    assert "debug.example" in settings.allowed_hosts
    assert settings.public_url == "https://debug.example"
    assert "made-up" not in json.dumps(deployment)


@pytest.mark.smoke
def test_the_sandboxes_policy_lets_in_the_broker_alone_and_lets_out_nothing(helm):
    manifests = rendered(helm, {"sandboxes": {"namespace": "boxes"}})
    policy = only(
        "NetworkPolicy",
        [manifest for manifest in manifests if manifest["metadata"].get("namespace") == "boxes"],
    )["spec"]
    assert (policy["podSelector"], policy["policyTypes"], policy.get("egress")) == (
        {},
        ["Ingress", "Egress"],
        None,
    )
    broker = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}},
        "podSelector": only("Deployment", manifests)["spec"]["selector"],
    }
    assert policy["ingress"] == [{"from": [broker], "ports": [{"port": 7438}]}]


@pytest.mark.smoke
def test_only_replicas_may_call_the_port_that_replicas_listen_on(helm):
    manifests = rendered(helm, EVERYTHING)
    replicas = [{"podSelector": only("Deployment", manifests)["spec"]["selector"]}]
    policies = [manifest["spec"] for manifest in manifests if manifest["kind"] == "NetworkPolicy"]
    for direction, peers in (("ingress", "from"), ("egress", "to")):
        rules = [rule for policy in policies for rule in policy.get(direction, [])]
        assert [rule[peers] for rule in rules if {"port": 7439} in rule["ports"]] == [replicas]


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ({"image": {"registry": ""}}, "Set image.registry"),
        ({"replicas": 2}, "SQLite serves one replica"),
        ({"replica": 2}, "replica"),
        ({"database": {"url": "mysql://db"}}, "database"),
        ({"sandboxes": {"namespace": "default"}}, "Choose another sandboxes.namespace"),
        ({"ingress": {"enabled": True}}, "Set ingress.host"),
        ({"serviceMonitor": {"enabled": True}}, "Set serviceMonitor.tokenSecret"),
        ({"settings": {"BROKER_BACKEND": "docker"}}, "The chart sets BROKER_BACKEND"),
        ({"settings": {"pool_size": 1}}, "pool_size"),
    ],
)
@pytest.mark.smoke
def test_bad_values_are_refused(helm, values, advice):
    refusal = template(helm, values, check=False)
    assert refusal.returncode == 1
    assert advice in refusal.stderr
