import hashlib
import io
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
import requests

from pyg_dapath.datasets import UMLS, DownloadError, download

CONTENT = b"a\tr\tb\n"


@pytest.fixture(autouse=True)
def tiny_umls(monkeypatch, tmp_path):
    files = [f"{download.MINERVA}/umls/{split}.txt" for split in ("train", "dev", "test")]
    monkeypatch.setattr(
        download, "checksums", lambda: dict.fromkeys(files, hashlib.sha256(CONTENT).hexdigest())
    )
    monkeypatch.setenv("PYG_DAPATH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PYG_DAPATH_MIRROR", str(tmp_path / "mirror"))
    for file in files:
        (tmp_path / "mirror" / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mirror" / file).write_bytes(CONTENT)


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(server.body) + server.missing))
            self.end_headers()
            self.wfile.write(server.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.body, server.missing = 200, CONTENT, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("PYG_DAPATH_MIRROR", server.url + "/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def cached(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_downloads_once_with_progress_on_standard_error(server, capsys):
    assert UMLS().graph.triples() == [("a", "r", "b")]
    printed = capsys.readouterr()
    assert "100%" in printed.err and not printed.out
    server.status = 500
    UMLS()


@pytest.mark.parametrize("fault", [{"body": b"a\tr\tc\n"}, {"missing": 9, "body": b"a\t"}, {"status": 404}])
def test_a_bad_download_is_not_kept(server, tmp_path, fault):
    vars(server).update(fault)
    with pytest.raises(DownloadError, match=r"train\.txt"):
        UMLS()
    assert not cached(tmp_path)


def test_offline_says_what_to_do(monkeypatch):
    def offline(url, **_):
        assert url.startswith("https://raw.githubusercontent.com/shehzaadzd/MINERVA/d2f44ad7")
        raise requests.ConnectionError

    monkeypatch.setattr(requests, "get", offline)
    monkeypatch.delenv("PYG_DAPATH_MIRROR")
    with pytest.raises(DownloadError, match=r"Check your connection.*PYG_DAPATH_MIRROR"):
        UMLS()


def test_an_altered_cache_is_mended_from_a_file_url(monkeypatch, tmp_path):
    monkeypatch.setenv("PYG_DAPATH_MIRROR", (tmp_path / "mirror").as_uri())
    UMLS()
    for path in cached(tmp_path):
        path.write_text("x\ty\tz\n")
    assert UMLS().graph.triples() == [("a", "r", "b")]


def test_a_zipped_folder_appears_whole_or_not_at_all(server, tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("biokg/raw/file", CONTENT)
    server.body = archive.getvalue()[:-30]
    with pytest.raises(DownloadError, match="cut off"):
        download.fetch_zipped_folder(f"{server.url}/biokg.zip", tmp_path / "cache" / "ogbl_biokg")
    assert not cached(tmp_path)
    server.body = archive.getvalue()
    download.fetch_zipped_folder(f"{server.url}/biokg.zip", tmp_path / "cache" / "ogbl_biokg")
    assert cached(tmp_path) == [tmp_path / "cache" / "ogbl_biokg" / "raw" / "file"]
