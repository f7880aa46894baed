"""Release archives, from a loopback server and from a folder."""

import hashlib
import io
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from broker.environments.releases import Releases
from broker.environments.toolchains import Archive, Download
from broker.errors import Unavailable
from broker.languages import LANGUAGES
from broker.settings import Settings

CONTENT = b"an adapter" * 100_000
SHA256, SHA512 = hashlib.sha256(CONTENT).hexdigest(), hashlib.sha512(CONTENT).hexdigest()


class Maker(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/releases/"):
            self.send_response(302)
            self.send_header("Location", self.path.removeprefix("/releases"))
            self.end_headers()
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def maker(tmp_path):
    (tmp_path / "tool-1.tar.gz").write_bytes(CONTENT)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Maker, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/releases"
        server.shutdown()


async def fetch(downloads, folder=None):
    got = io.BytesIO()
    await Releases(Settings(adapter_archives=folder)).fetch(Archive("tool", downloads), "amd64", got)
    return got.getvalue()


@pytest.mark.parametrize("checksum", [SHA256, SHA512.upper()], ids=["256", "512"])
async def test_a_download_is_checked(tmp_path, maker, checksum):
    download = Download(f"{maker}/tool-1.tar.gz", checksum)
    assert await fetch({"amd64": download}) == CONTENT
    (tmp_path / "tool-1.tar.gz").write_bytes(CONTENT + b"!")
    with pytest.raises(Unavailable, match="was not used"):
        await fetch({"any": download})


async def test_a_failed_download_says_how_to_do_without(tmp_path, maker):
    with pytest.raises(Unavailable, match=r"404.*BROKER_ADAPTER_ARCHIVES as tool\.tar\.gz"):
        await fetch({"amd64": Download(f"{maker}/absent.tar.gz", SHA256)})
    with pytest.raises(Unavailable, match="no release for amd64"):
        await fetch({"arm64": Download(f"{maker}/tool-1.tar.gz", SHA256)})


async def test_a_local_archive_carries_its_own_checksum(tmp_path):
    (tmp_path / "tool.tar.gz").write_bytes(CONTENT)
    with pytest.raises(Unavailable, match="sha256sum tool"):
        await fetch({}, tmp_path)
    (tmp_path / "tool.tar.gz.sha256").write_text(f"{SHA256}  tool-1.tar.gz\n")
    assert await fetch({}, tmp_path) == CONTENT
    (tmp_path / "tool.tar.gz").write_bytes(b"torn")
    with pytest.raises(Unavailable, match="was not used"):
        await fetch({}, tmp_path)


def test_every_release_comes_over_tls_for_both_architectures():
    archives = [archive for language in LANGUAGES.values() for archive in language.toolchain.archives]
    assert archives
    for archive in archives:
        assert archive.downloads.keys() in ({"any"}, {"amd64", "arm64"})
        assert all(download.url.startswith("https://") for download in archive.downloads.values())
