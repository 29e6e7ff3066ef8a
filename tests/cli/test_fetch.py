"""Downloads, from a server on loopback that holds invented archives."""

import dataclasses
import functools
import hashlib
import http.server
import io
import shlex
import shutil
import ssl
import subprocess
import tarfile
import threading
import zipfile

import pytest

from curiopt.cli.main import run
from curiopt.data import read_events, read_items
from curiopt.data.downloads import DATA_SETS

FILES = {
    "lastfm-1k": {
        "README.txt": "terms",
        DATA_SETS["lastfm-1k"].events: "user_000001\t2009-01-01T00:00:00Z\t\tBand\t\tSong\n",
    },
    "ml-100k": {"README": "terms", "u.data": "1\t2\t3\t880000000\n", "u.item": "2|T|||" + "|1" * 19 + "\n"},
    "ml-1m": {"README": "terms", "ratings.dat": "1::2::3::880000000\n", "movies.dat": "2::T::War\n"},
    "ml-latest-small": {
        "README.txt": "terms",
        "ratings.csv": "userId,movieId,rating,timestamp\n1,2,3,880000000\n",
        "movies.csv": "movieId,title,genres\n2,T,War\n",
    },
}


def pack(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in files.items():
                archive.writestr(f"set/{name}", text)
        return
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"set/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Every data set is pointed at this server, so that no test can reach a publisher."""
    site, asked = tmp_path / "site", []
    site.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.headers["User-Agent"])

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=site)) as httpd:
        httpd.site, httpd.asked, httpd.url = site, asked, f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name, known in DATA_SETS.items():
            archive = site / known.url.rpartition("/")[2]
            pack(archive, FILES[name])
            md5 = known.md5 and hashlib.md5(archive.read_bytes()).hexdigest()
            monkeypatch.setitem(
                DATA_SETS, name, dataclasses.replace(known, url=f"{httpd.url}/{archive.name}", md5=md5)
            )
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def fetch(tmp_path, capsys):
    return lambda *arguments: (
        run(["data", "fetch", *arguments, "-o", str(tmp_path / "my data")]),
        *capsys.readouterr(),
    )


@pytest.mark.parametrize("name", FILES)
def test_a_set_is_fetched_once_with_its_terms_and_loads(fetch, server, name):
    code, out, err = fetch(name)
    assert code == 0
    assert err.startswith("Terms: ")
    assert "commercial" in err
    command = shlex.split(out)
    assert len(read_events(command[2])) == 1
    assert name == "lastfm-1k" or "War" in read_items(command[4])["tags"][0]
    assert fetch(name)[:2] == (0, out)
    assert [agent.partition("/")[0] for agent in server.asked] == ["curiopt"]


def test_a_wrong_checksum_leaves_no_file(fetch, server, tmp_path):
    (server.site / "ml-1m.zip").write_bytes(b"something else")
    code, _, err = fetch("ml-1m")
    assert code == 1
    assert "checksum" in err
    assert not list((tmp_path / "my data" / "ml-1m").iterdir())


def test_a_damaged_copy_is_fetched_again(fetch, server, tmp_path):
    fetch("ml-1m")
    (tmp_path / "my data" / "ml-1m" / "ml-1m.zip").write_bytes(b"damaged")
    assert fetch("ml-1m")[0] == 0
    assert len(server.asked) == 2


def test_a_set_without_a_checksum_must_still_be_its_archive(fetch, server):
    pack(server.site / "ml-latest-small.zip", {"README.txt": "terms"})
    code, _, err = fetch("ml-latest-small")
    assert code == 1
    assert "no movies.csv in it" in err


def test_a_mirror_stands_in_for_a_missing_archive(fetch, server):
    (server.site / "mirror").mkdir()
    (server.site / "ml-1m.zip").rename(server.site / "mirror" / "ml-1m.zip")
    code, _, err = fetch("ml-1m")
    assert code == 1
    assert "HTTP 404" in err
    assert fetch("ml-1m", "--mirror", f"{server.url}/mirror/")[0] == 0


def test_an_unknown_name_lists_the_names(fetch, server):
    code, _, err = fetch("netflix")
    assert code == 1
    assert "lastfm-1k, ml-100k" in err
    assert not server.asked


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_refused_certificate_is_named_with_its_cause(fetch, tmp_path):
    key, context = tmp_path / "key.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    subprocess.run(
        [*command.split(), "-keyout", key, "-out", key.with_stem("site")], check=True, capture_output=True
    )
    context.load_cert_chain(key.with_stem("site"), key)
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as httpd:
        httpd.socket = context.wrap_socket(httpd.socket, server_side=True)
        threading.Thread(target=httpd.handle_request, daemon=True).start()
        code, _, err = fetch("ml-1m", "--mirror", f"https://127.0.0.1:{httpd.server_port}")
    assert code == 1
    assert "its certificate was refused: self" in err  # OpenSSL's words: self-signed certificate
    assert "--mirror" in err


def test_an_edited_file_is_not_replaced(fetch, tmp_path):
    fetch("ml-1m")
    (edited := tmp_path / "my data" / "ml-1m" / "movies.dat").write_text("mine")
    code, _, err = fetch("ml-1m")
    assert (code, edited.read_text()) == (1, "mine")
    assert "movies.dat was changed" in err


def test_an_error_page_is_not_kept_as_the_archive(fetch, server, tmp_path):
    (server.site / "ml-latest-small.zip").write_text("<html>Try later</html>")
    code, _, err = fetch("ml-latest-small")
    assert (code, list((tmp_path / "my data" / "ml-latest-small").iterdir())) == (1, [])
    assert "discarded" in err
    pack(server.site / "ml-latest-small.zip", FILES["ml-latest-small"])
    assert fetch("ml-latest-small")[0] == 0
