"""`hf:` data sets, through the real Hub client against a stand-in on loopback."""

import gzip
import json
import os
import subprocess
import sys
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

GAME = {"decision": "A>B", "judgment": {"judge_model": "m"}}
PAIR = {"question": "Q", "response_A": "x", "response_B": "y", "judgments": [GAME]}
FILES = {
    "data/gpt-00000-of-00001.jsonl": json.dumps({**PAIR, "label": "A>B"}),
    "data/claude-00000-of-00001.jsonl": json.dumps({**PAIR, "label": "B>A"}),
    "en/check-00000-of-00002.jsonl": json.dumps({**PAIR, "label": "A>B"}),
    "en/check-00001-of-00002.jsonl": json.dumps({**PAIR, "label": "A>B", "question": "R"}),
    "de/check-00000-of-00001.jsonl": json.dumps({**PAIR, "label": "B>A"}),
    "packed.jsonl.gz": json.dumps({**PAIR, "label": "A>B"}),
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        listing = [{"type": "file", "path": name, "size": 1, "oid": "c" * 40} for name in FILES]
        name = next((name for name in FILES if self.path.endswith(name)), None)
        body = (FILES[name] if name else json.dumps(listing)).encode()
        if name and name.endswith(".gz"):
            body = gzip.compress(body, mtime=0)
        self.send_response(200 if "/ScalerLab/JudgeBench/" in self.path else 404)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{sha1(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def audit(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hub")}
        command = [sys.executable, "-m", "bakeoff", "audit", "--json"]
        yield lambda spec: subprocess.run(
            [*command, spec], env=os.environ | hub, capture_output=True, text=True
        )
        server.shutdown()


def test_only_the_named_split_is_read(audit):
    summary = json.loads(audit("hf:ScalerLab/JudgeBench:gpt").stdout)
    assert (summary["source"], summary["cases"]) == ("hf:ScalerLab/JudgeBench:gpt", 1)
    assert summary["judges"][0]["accuracy"]["value"] == 1


@pytest.mark.parametrize(("split", "cases"), [("en/check", 2), ("packed", 1)])
def test_a_subset_and_a_packed_file_are_read(audit, split, cases):
    summary = json.loads(audit(f"hf:ScalerLab/JudgeBench:{split}").stdout)
    assert (summary["cases"], summary["judges"][0]["accuracy"]["value"]) == (cases, 1)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("hf:ScalerLab/JudgeBench:test", "has no split 'test'. Its tables are: data/gpt"),
        ("hf:ScalerLab/JudgeBench", "names no split"),
        ("hf:ScalerLab/JudgeBench:check", "JudgeBench:de/check, hf:ScalerLab/JudgeBench:en/check"),
        ("hf:No/Such:gpt", "Could not download the data set No/Such"),
    ],
)
def test_a_wrong_name_is_explained(audit, spec, message):
    ran = audit(spec)
    assert (ran.returncode, message in ran.stderr) == (2, True)
