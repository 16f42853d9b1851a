import hashlib
import io
import os
import shutil
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from engine.data.formats import download
from engine.errors import UserError

ARCHIVE = "cifar-10-binary.tar.gz"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A local server that stands in for CIFAR-10's, behind a mirror that has nothing. Gives the paths asked for."""
    (site := tmp_path / "site").mkdir()
    remote, random, asked = download.REMOTES["cifar10"], np.random.default_rng(0), []
    with tarfile.open(site / ARCHIVE, "w:gz") as tar:
        for member in remote.members:
            records = random.integers(0, 2, (4, 3073), np.uint8)
            content = b"plane\ncar\n" if member.endswith(".txt") else records.tobytes()
            entry = tarfile.TarInfo(f"cifar-10-batches-bin/{member}")
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        files = {ARCHIVE: hashlib.md5((site / ARCHIVE).read_bytes()).hexdigest()}
        monkeypatch.setattr(download, "REMOTES", {"cifar10": replace(remote, urls=(url + "gone/", url), files=files)})
        monkeypatch.setenv("GRADWIRE_DATASETS", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_nothing_is_fetched_unasked(served, load):
    with pytest.raises(UserError, match="gradwire download cifar10"):
        load("cifar10")
    assert not served


def test_a_download_reports_progress_and_is_kept(served, load):
    shares = []
    download.download("cifar10", lambda step, share: shares.append(share))
    download.download("cifar10")
    dataset = load("cifar10")
    assert (dataset.schema.classes, len(dataset.x), len(dataset.test)) == (("plane", "car"), 24, 4)
    assert served.count(f"/{ARCHIVE}") == 1
    assert 1.0 in shares


def test_an_archive_put_there_by_hand_is_used(served, load, tmp_path):
    shutil.copytree(tmp_path / "site", download.folder("cifar10"))
    assert len(load("cifar10").x) == 24
    assert not served


def test_a_wrong_checksum_keeps_nothing(served, tmp_path):
    (tmp_path / "site" / ARCHIVE).write_bytes(b"a login page")
    with pytest.raises(UserError, match="wrong checksum"):
        download.download("cifar10")
    assert not list(download.folder("cifar10").iterdir())


def test_a_failed_download_says_where_to_put_the_files(served, tmp_path):
    (tmp_path / "site" / ARCHIVE).unlink()
    with pytest.raises(UserError, match=f"could not be downloaded: try again, or put {ARCHIVE}") as error:
        download.download("cifar10")
    assert str(tmp_path / "cache" / "cifar10") in str(error.value)


@pytest.mark.parametrize("stalled", [False, True], ids=["flowing", "stalled"])
def test_a_download_cancelled_in_mid_transfer_keeps_nothing_and_can_be_repeated(stalled, served, tmp_path, monkeypatch):
    resume, hung_up, shares = threading.Event(), threading.Event(), []

    def trickle(handler, source, socket):
        """Promises far more than it will ever send."""
        try:
            for _ in range(10_000):
                socket.write(bytes(1 << 16))
                resume.wait(None if stalled else 0.01)
        except OSError:
            hung_up.set()

    def cancel(step, share):
        if share:
            shares.append(share)
            raise KeyboardInterrupt

    archive = tmp_path / "site" / ARCHIVE
    content = archive.read_bytes()
    os.truncate(archive, 10_000 << 16)
    with monkeypatch.context() as slow:
        slow.setattr(SimpleHTTPRequestHandler, "copyfile", trickle)
        with pytest.raises(KeyboardInterrupt):
            download.download("cifar10", cancel)
        resume.set()
        assert hung_up.wait(10) and 0 < shares[0] < 0.5
    archive.write_bytes(content)
    folder = download.download("cifar10")
    assert {file.name for file in folder.iterdir()} == {ARCHIVE, *download.REMOTES["cifar10"].members}
