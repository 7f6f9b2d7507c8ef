"""Downloads, from a server on loopback alone."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import typer
from typer.testing import CliRunner

from experiments.eisner_2002.__main__ import app as eisner
from experiments.jin_schuler_2019.__main__ import app as jin_schuler
from jaxgram import JaxgramError, download, read_corpus
from jaxgram.cli import treebanks

UD_PATH = "/UniversalDependencies/UD_Toy-Bank/archive/refs/tags/r2.15.zip"
WSJ_PATH = "/nltk/nltk_data/gh-pages/packages/corpora/treebank.zip"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


UD = zipped(
    {
        "UD_Toy-Bank-r2.15/xx_bank-ud-test.conllu": "1\thello\t_\tINTJ\t_\t_\t0\troot\t_\t_\n",
        "UD_Toy-Bank-r2.15/LICENSE.txt": "Share [alike].\n",
        "UD_Toy-Bank-r2.15/not-to-release/draft.conllu": "unfinished",
        "UD_Toy-Bank-r2.15/../../outside.conllu": "outside",
    }
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.path not in self.server.files:
            self.send_error(404)
            return
        body, length = self.server.files[self.path]
        self.send_response(200)
        if length:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {UD_PATH: (UD, len(UD))}, 0
        server.options = {"mirror": f"http://127.0.0.1:{server.server_port}", "cache": tmp_path}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_a_treebank_is_fetched_once_and_its_licence_shown(server, tmp_path, capsys):
    folder = download("Toy-Bank", **server.options)
    assert read_corpus(folder)[0].words == ("hello",)
    assert files_in(tmp_path) == ["LICENSE.txt", "xx_bank-ud-test.conllu"]
    printed = capsys.readouterr()
    assert "Share [alike]." in printed.err and f"{len(UD)}/{len(UD)}" in printed.err
    assert download("UD_Toy-Bank", release="r2.15", progress=False, **server.options) == folder
    assert server.requests == 1
    assert (printed.out, *capsys.readouterr()) == ("", "", "")


def test_the_command_prints_the_folder_of_the_wsj_sample(server, tmp_path):
    files = {"combined/wsj_0001.mrg": "( (S (N a)))", "raw/wsj_0001": "a", "README": "Fair use"}
    server.files[WSJ_PATH] = zipped({f"treebank/{name}": files[name] for name in files}), None
    app = typer.Typer()
    app.command()(treebanks.download)
    options = [f"--{name}={value}" for name, value in server.options.items()]
    result = CliRunner().invoke(app, ["wsj-sample", *options])
    assert result.stdout == f"{tmp_path / 'wsj-sample'}\n"
    assert "Fair use" in result.stderr
    assert files_in(tmp_path) == ["README", "wsj_0001.mrg"]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((UD[:200], len(UD)), "the transfer failed"),
        ((UD[:200], None), "the archive is damaged"),
        ((UD.replace(b"alike", b"al1ke"), None), "the archive is damaged"),
        ((zipped({"UD_Toy-Bank/README.md": "Soon"}), None), "no treebank files"),
    ],
    ids=["cut", "cut without a length", "corrupt", "empty"],
)
def test_a_broken_transfer_leaves_nothing(server, tmp_path, response, message):
    server.files[UD_PATH] = response
    with pytest.raises(JaxgramError, match=message):
        download("Toy-Bank", **server.options)
    assert list((tmp_path / "ud-2.15").iterdir()) == []
    server.files[UD_PATH] = UD, None
    assert len(read_corpus(download("Toy-Bank", **server.options))) == 1


@pytest.mark.parametrize(
    ("name", "release", "message"),
    [
        ("Toy-Bank", "2.99", "answered 404; check the name and --release"),
        ("../Toy", "2.15", "neither wsj-sample nor a UD name"),
        ("Toy-Bank", "latest", "--release must be"),
    ],
)
def test_unknown_treebanks(server, name, release, message):
    with pytest.raises(JaxgramError, match=message):
        download(name, release=release, **server.options)


@pytest.mark.parametrize(
    ("experiment", "options", "stop"),
    [
        (eisner, "--download Greek-GDT", "at least 3 sentences"),
        (jin_schuler, "--download --languages Greek --tabulate", "holds no run"),
    ],
)
def test_an_experiment_fetches_its_data(server, tmp_path, monkeypatch, experiment, options, stop):
    """One sentence is too few for either, so each stops soon after."""
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    server.files[UD_PATH.replace("Toy-Bank", "Greek-GDT")] = UD, None
    places = ["--mirror", server.options["mirror"], "--out", str(tmp_path / "out")]
    with pytest.raises(JaxgramError, match=stop):
        CliRunner().invoke(experiment, [*options.split(), *places], catch_exceptions=False)
    assert "xx_bank-ud-test.conllu" in files_in(tmp_path / "cache" / "ud-2.15" / "Greek-GDT")
