import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

import pytest

from bakeoff.core import Cause, InputError
from bakeoff.models.base import CallError
from bakeoff.models.local import hub
from bakeoff.models.local.token_spans import load_token_spans

REVISION, WEIGHTS = "a" * 40, b"the weights"
PINNED = hub.PinnedFile("org/model", REVISION, "model.bin", hashlib.sha256(WEIGHTS).hexdigest(), 1)


class Files(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", '"' + "b" * 40 + '"')
        self.send_header("Content-Length", str(len(self.server.body)))
        if self.server.error_code:
            self.send_header("X-Error-Code", self.server.error_code)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A stand-in for the Hub on loopback, and an empty cache."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.status, server.body, server.error_code, server.requests = 200, WEIGHTS, None, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address, constants = f"http://127.0.0.1:{server.server_port}", hub.client().constants
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(import_module("huggingface_hub.hf_api").api, "endpoint", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_and_announced_on_standard_error(server, capsys):
    assert PINNED.fetch().read_bytes() == WEIGHTS
    said = capsys.readouterr()
    assert ("Downloading model.bin" in said.err, said.out) == (True, "")
    server.requests = 0
    assert (PINNED.fetch().read_bytes(), server.requests) == (WEIGHTS, 0)


def test_a_damaged_download_is_refused_and_not_kept(server):
    server.body = b"the wEights"
    with pytest.raises(CallError, match="damaged") as failure:
        PINNED.fetch()
    assert failure.value.cause == Cause.SETUP
    server.body = WEIGHTS
    assert PINNED.fetch().read_bytes() == WEIGHTS


def test_a_file_damaged_in_the_cache_is_fetched_again(server):
    PINNED.fetch().write_bytes(b"the wEights")
    assert PINNED.fetch().read_bytes() == WEIGHTS


@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [(404, "RepoNotFound", "Check the name"), (403, "GatedRepo", "gated"), (403, None, "Could not download")],
)
def test_a_refusal_says_what_to_do(server, status, code, advice):
    server.status, server.error_code, server.body = status, code, b""
    with pytest.raises(CallError, match=advice):
        hub.resolve("org/model")
    with pytest.raises(InputError, match=advice):
        load_token_spans("org/model")


def test_one_copy_of_the_weights_is_chosen():
    names = ["consolidated.safetensors", "pytorch_model.bin", "training_args.bin"]
    assert hub.weight_files(names) == ["pytorch_model.bin"]
    assert hub.weight_files([*names, "model-1-of-1.safetensors"]) == ["model-1-of-1.safetensors"]


def test_a_folder_s_digest_follows_its_model_files_only(tmp_path):
    (folder := tmp_path / "one").mkdir()
    (folder / "model.safetensors").write_bytes(b"1")
    copy = shutil.copytree(folder, tmp_path / "two")
    (copy / "README.md").write_text("notes")
    assert hub.folder_digest(copy) == hub.folder_digest(folder)
    (copy / "model.safetensors").write_bytes(b"2")
    assert hub.folder_digest(copy) != hub.folder_digest(folder)


def test_a_tokenizer_never_cuts_or_pads():
    tokenizer = load_token_spans("Xenova/all-MiniLM-L6-v2")  # its file asks for both, at 128 tokens
    assert [len(tokenizer.of("word " * n)) for n in (2, 300)] == [2, 300]


def test_a_folder_without_a_tokenizer_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=r"tokenizer\.json"):
        load_token_spans(str(tmp_path))
