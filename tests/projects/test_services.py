"""The databases of a project's compose file, with real servers."""

from contextlib import closing

import docker
import pytest

from tests.support.agent import connect, headline
from tests.support.brokers import eventually
from tests.support.servers import database_image

pytestmark = [pytest.mark.container, pytest.mark.slow]

REDIS = """
    import socket
    link = socket.create_connection(("cache", 6379))
    link.sendall(b"INCR runs\\r\\n")
    print("runs", link.recv(100).decode().strip(":\\r\\n"))
"""


@pytest.fixture
def broker(attach_broker):
    return attach_broker


def containers_of(image):
    with closing(docker.from_env()) as engine:
        return [
            container.attrs
            for container in engine.containers.list(
                all=True, filters={"ancestor": image}, ignore_removed=True
            )
        ]


def test_databases_are_healthy_confined_and_reached_by_name_and_by_published_port(agent, project):
    compose = f"""
        services:
          db:
            image: {database_image("postgres")}
            privileged: true
            network_mode: host
            environment:
              POSTGRES_USER: ${{DB_USER:-shop}}
            ports: ["127.0.0.1:5544:5432"]
            volumes: ["./init.sql:/docker-entrypoint-initdb.d/init.sql", "/:/host", "data:/var/lib/data"]
            healthcheck:
              test: pg_isready -h 127.0.0.1
          orders:
            image: {database_image("mariadb")}
          web:
            build: .
            environment: ["KEY=${{KEY?not set}}"]
    """
    project.write(compose, "compose.yaml")
    project.write("CREATE TABLE stock AS SELECT 7 AS count;", "init.sql")
    project.write("pg8000\npymysql", "requirements.txt")
    source = """
        import pg8000.native, pymysql
        places = ("db", 5432), ("localhost", 5544)
        links = [pg8000.native.Connection("shop", host, "postgres", port) for host, port in places]
        counts = [link.run("SELECT count FROM stock")[0][0] for link in links]
        size = len(links[0].run("SELECT repeat('x', 5000000)")[0][0])
        rows = pymysql.connect(host="orders", user="root").cursor().execute("SELECT 1")
        print(counts)  # @read
    """
    reply = agent.start(source, "read")
    assert "counts = [7, 7]" in reply and "size = 5000000" in reply and "rows = 1" in reply
    assert "note: started db, orders of compose.yaml" in reply
    (container,) = containers_of(database_image("postgres"))
    host = container["HostConfig"]
    assert not host["Privileged"] and host["CapDrop"] == ["ALL"] and host["NetworkMode"] == "none"
    assert not host["PortBindings"] and all(mount["Type"] != "bind" for mount in container["Mounts"])
    agent.stop_all()
    assert eventually(lambda: not containers_of(database_image("postgres")))


def test_a_restart_keeps_the_data_and_another_session_has_its_own(agent, broker, project):
    compose = f"""
        services:
          cache:
            image: {database_image("redis")}
            command: redis-server /etc/cache.conf --masterauth Zqmadeup
            volumes: ["./cache.conf:/etc/cache.conf"]
          broken:
            image: {database_image("redis")}
            command: "false"
    """
    project.write(compose, "docker-compose.yml")
    project.write("port 6379", "cache.conf")
    assert agent.start(REDIS).endswith("runs 1")
    assert agent.call("restart_debugging", wait_seconds=50).endswith("runs 2")
    assert agent.start().endswith("runs 1")
    assert (started := broker.audit(action="start_service")) and "Zqmadeup" not in str(started)
    project.write("services = []", ".debug-broker.toml")
    assert "gaierror" in agent.start()


def test_a_migration_is_run_until_it_succeeds(agent, project):
    project.write(
        f"services: {{db: {{image: {database_image('postgres')}, environment: [POSTGRES_USER=a]}}}}",
        "compose.yaml",
    )
    project.write("alembic", "requirements.txt")
    project.write("[alembic]\nscript_location = migrations", "alembic.ini")
    project.write("raise ValueError('made-up fault')", "migrations/env.py")
    assert "no tables, since `alembic upgrade head` failed: ValueError: made-up fault" in agent.start("pass")
    project.write(
        "import os; print('once', file=open(os.environ['HOME'] + '/log', 'a'))", "migrations/env.py"
    )
    project.write("import os; print(open(os.environ['HOME'] + '/log').read().split())")
    for _ in range(2):
        assert agent.call("restart_debugging", wait_seconds=50).endswith("['once']")


def test_a_service_that_cannot_start_fails_only_a_project_that_names_it(agent, project):
    compose = (
        f"services:\n  cache:\n    image: {database_image('redis')}\n    command: redis-server --no-such"
    )
    project.write(compose, "compose.yaml")
    reply = agent.start("print('ran')")
    assert (
        reply.endswith("ran")
        and "the service cache of compose.yaml is not running. It ended with code 1" in reply
    )
    project.write('services = ["cache"]', ".debug-broker.toml")
    assert "no-such" in agent.fails_to_start(program="main.py")


def test_the_operator_says_which_images_may_run(own_broker, python_image, project):
    project.write(f"services:\n  cache:\n    image: {database_image('redis')}", "compose.yaml")
    with connect(own_broker("docker", allowed_images="postgres:*"), project) as agent:
        assert "BROKER_ALLOWED_IMAGES has: postgres:*" in agent.start("print('ran')")
    assert not containers_of(database_image("redis"))


def test_nothing_is_left_when_the_broker_is_killed(own_broker, python_image, project):
    project.write(f"services:\n  cache:\n    image: {database_image('redis')}", "compose.yaml")
    broker = own_broker("docker", pool_size=0, reconcile_seconds=1)
    with connect(broker, project) as agent:
        assert headline(agent.start(REDIS + "    pass  # @end", "end")).startswith("paused")
    broker.kill()
    with connect(broker.start(), project) as agent:
        assert "cache ended with the last broker" in eventually(
            lambda: "paused" in (reply := agent.call("get_status")) and reply
        )
        assert eventually(lambda: not containers_of(database_image("redis")))
        assert "runs 1" in agent.call("restart_debugging", wait_seconds=50)
        agent.stop_all()
    assert eventually(lambda: not broker.leftovers())
