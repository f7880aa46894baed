"""Maven and Gradle: installs, offline builds, their own commands, and a published project."""

import base64
import io
import subprocess
import tarfile
import zipfile

import pytest

from tests.languages.sample import archives
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import eventually
from tests.support.servers import private_authority, web_server

pytestmark = pytest.mark.slow

PASSWORD = "made-up-password"
PRICES = """
    package shop;

    public class Prices {
        public static int withTax(int net) {
            int tax = net / 5; // @tax
            return net + tax; // @gross
        }
    }
"""
PRICES_TEST = """
    package shop;

    import static org.junit.jupiter.api.Assertions.*;
    import org.junit.jupiter.api.*;

    class PricesTest {
        @Test
        void refusesNull() {
            assertThrows(NullPointerException.class, () -> Prices.withTax((Integer) null));
        }

        @Nested
        class Small {
            @Test
            void roundsUp() {
                int gross = Prices.withTax(4);
                assertEquals(5, gross); // @fails
            }
        }
    }
"""


def pom(name, *parts):
    coordinates = f"<groupId>made.up</groupId><artifactId>{name}</artifactId><version>1</version>"
    return f"<project><modelVersion>4.0.0</modelVersion>{coordinates}{''.join(parts)}</project>"


def needs(*coordinates):
    listed = "".join(
        "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>".format(
            *coordinate.split(":")
        )
        for coordinate in coordinates
    )
    return f"<dependencies>{listed}</dependencies>"


def parent(name):
    return f"<parent><groupId>made.up</groupId><artifactId>{name}</artifactId><version>1</version></parent>"


def fetch(folder, *artifacts):
    for artifact in artifacts:
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
        command = ["mvn", "-B", "-q", goal, f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"]
        subprocess.run(command, cwd=folder, check=True)


def outcome(agent, reply):
    """A build tool can outlast a wait, and Gradle's own sockets make it look like a server."""

    def has_come():
        nonlocal reply
        if headline(reply).startswith(("starting", "running")):
            reply = agent.attempt("get_status", session=session_of(reply), wait_seconds=50)[0]
        return not headline(reply).startswith(("starting", "running"))

    eventually(has_come, 600)
    return reply


def stop_at(agent, reply, marker):
    reply = outcome(agent, reply)
    assert f"paused at {agent.project.place(marker)} in " in reply, reply
    return reply


@pytest.fixture
def repository(own_broker, tmp_path, python_image):
    """A private Maven repository that a new broker mirrors. Its `files` are by path."""
    authority, certificate = private_authority(tmp_path)
    login = "Basic " + base64.b64encode(f"reader:{PASSWORD}".encode()).decode()
    files = {}

    def answer(request):
        if request.path.startswith("/maven/") and request.headers.get("Authorization") != login:
            return 401, {"WWW-Authenticate": 'Basic realm="maven"'}, b""
        return (200, {}, files[request.path]) if request.path in files else (404, {}, b"")

    with web_server(answer, certificate) as server:
        mirror = f"java=https://reader:{PASSWORD}@{server.address}/maven"
        server.files, server.broker = files, own_broker("docker", mirrors=mirror, ca_file=authority)
        yield server


def test_a_maven_module_is_built_with_the_modules_that_it_needs(agent, project):
    release = "".join(f"<maven.compiler.{key}>17</maven.compiler.{key}>" for key in ("source", "target"))
    modules = "<packaging>pom</packaging><modules><module>prices</module><module>apps/till</module></modules>"
    project.write(pom("shop", modules, f"<properties>{release}</properties>"), "pom.xml")
    project.write(pom("prices", parent("shop")), "prices/pom.xml")
    far_parent = parent("shop").replace("</parent>", "<relativePath>../..</relativePath></parent>")
    wanted = needs("made.up:prices:1", "org.junit.jupiter:junit-jupiter-api:5.11.4")
    project.write(pom("till", far_parent, wanted), "apps/till/pom.xml")
    project.write(PRICES.replace("/ 5", "/ five"), "prices/src/main/java/shop/Prices.java")
    project.write(PRICES_TEST, "apps/till/src/test/java/shop/PricesTest.java")

    # The install survives broken source, so mending it needs only a build.
    failure = agent.fails_to_start(test="apps/till")
    assert "the build ended" in failure and "five" in failure and "Prices.java" in failure
    project.write(PRICES, "prices/src/main/java/shop/Prices.java")
    assert "expected: <5> but was: <4>" in stop_at(agent, agent.call("restart_debugging"), "fails")

    agent.call("set_breakpoints", breakpoints=[project.at("gross")])
    assert "tax = 0" in stop_at(agent, agent.call("restart_debugging"), "gross")

    reply = agent.start(
        command=["mvn", "test", "-Dtest=PricesTest*", "-Dsurefire.failIfNoSpecifiedTests=false"]
    )
    assert "gross = 4" in stop_at(agent, reply, "fails")
    reply = agent.call("resume", session=session_of(reply), wait_seconds=50)
    assert headline(reply) == "exited with code 1" and "BUILD FAILURE" in reply


def test_a_published_maven_project_stops_in_its_own_code(agent, project, tmp_path):
    published = "org.apache.commons:commons-csv:1.11.0"
    fetch(tmp_path, f"{published}:pom", f"{published}:jar:sources", f"{published}:jar:test-sources")
    (tmp_path / "commons-csv-1.11.0.pom").rename(project.root / "pom.xml")
    for kind, name in (("main", "sources"), ("test", "test-sources")):
        with zipfile.ZipFile(tmp_path / f"commons-csv-1.11.0-{name}.jar") as jar:
            sources = [member for member in jar.namelist() if member.endswith(".java")]
            jar.extractall(project.root / f"src/{kind}/java", sources)
    reply = agent.start(
        test="src/test/java/org/apache/commons/csv/CSVPrinterTest.java::testQuoteAll",
        breakpoints=[{"function": "CSVFormat.printWithQuotes"}],
    )
    reply = outcome(agent, reply)
    assert "paused at src/main/java/org/apache/commons/csv/CSVFormat.java:" in reply, reply
    assert 'object = "a"' in reply and agent.value("quoteMode") == "QuoteMode.ALL"
    assert agent.value('org.apache.commons.codec.binary.Hex.encodeHexString("a".getBytes())') == '"61"'
    agent.call("remove_breakpoints", all=True)
    assert "1 passed, 0 failed" in agent.call("resume", wait_seconds=50)


@pytest.mark.container
def test_maven_reaches_a_private_mirror_and_keeps_no_password(repository, project):
    inherited = "<packaging>pom</packaging><properties><motto>from afar</motto></properties>"
    repository.files["/maven/made/up/base/1/base-1.pom"] = pom("base", inherited).encode()
    project.write(pom("app", parent("base"), "<name>${motto}</name>"), "pom.xml")
    project.write(f'install = ["mvn validate"]\nbuild = ["! grep -r {PASSWORD} $HOME"]', ".debug-broker.toml")
    with connect(repository.broker, project) as agent:
        reply = outcome(agent, agent.start(command=["mvn", "validate"]))
    assert headline(reply) == "exited with code 0" and "Building from afar" in reply


def gradle_release():
    """As the wrapper downloads it, and the wrapper's own jar."""
    release = io.BytesIO()
    with tarfile.open(archives() / "gradle.tar.gz") as tar, zipfile.ZipFile(release, "w") as zipped:
        for member in tar:
            if member.isdir():
                zipped.mkdir(member.name)
            else:
                zipped.writestr(member.name, tar.extractfile(member).read())
    with zipfile.ZipFile(release) as zipped:
        (holder,) = (member for member in zipped.namelist() if "gradle-wrapper-main" in member)
        with zipfile.ZipFile(zipped.open(holder)) as jar:
            return release.getvalue(), jar.read("gradle-wrapper.jar")


@pytest.mark.container
def test_a_gradle_project_is_built_by_its_wrapper_from_a_private_mirror(repository, project, tmp_path):
    fetch(tmp_path, "junit:junit:4.13.2", "org.hamcrest:hamcrest-core:1.3")
    for name, jar in (("junit", "junit-4.13.2.jar"), ("hamcrest", "hamcrest-core-1.3.jar")):
        repository.files[f"/maven/made/up/{name}/1/{name}-1.pom"] = pom(name).encode()
        repository.files[f"/maven/made/up/{name}/1/{name}-1.jar"] = (tmp_path / jar).read_bytes()
    repository.files["/gradle.zip"], wrapper = gradle_release()
    project.write(f"distributionUrl={repository.url}/gradle.zip", "gradle/wrapper/gradle-wrapper.properties")
    project.write('#!/bin/sh\nexec java -jar gradle/wrapper/gradle-wrapper.jar "$@"', "gradlew")
    project.write("include 'prices', 'till'", "settings.gradle")
    project.write("plugins { id 'java-library' }", "prices/build.gradle")
    build = """
        plugins { id 'java' }
        repositories { mavenCentral() }
        dependencies {
            implementation project(':prices')
            testImplementation 'made.up:junit:1', 'made.up:hamcrest:1'
        }
    """
    project.write(build, "till/build.gradle")
    project.write(PRICES, "prices/src/main/java/shop/Prices.java")
    test = """
        public class TillTest {
            @org.junit.Test
            public void roundsUp() {
                org.junit.Assert.assertEquals(5, shop.Prices.withTax(4)); // @fails
            }
        }
    """
    project.write(test, "till/src/test/java/TillTest.java")
    with connect(repository.broker, project) as agent:
        assert "since the project has no Gradle wrapper" in stop_at(agent, agent.start(test="till"), "fails")
        agent.stop_all()
        (project.root / "gradle/wrapper/gradle-wrapper.jar").write_bytes(wrapper)
        reply = agent.start(None, "gross", test="till/src/test/java/TillTest.java::roundsUp")
        assert "net = 4" in stop_at(agent, reply, "gross")
        assert "expected:<5> but was:<4>" in stop_at(agent, agent.call("resume"), "fails")
        agent.stop_all()

        (project.root / "gradlew").chmod(0o755)
        reply = agent.start(command=["./gradlew", "test"])
        assert "(test failed)" in stop_at(agent, reply, "fails")
