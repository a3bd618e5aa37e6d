"""LLM Comparator's own app, from its wheel, served on loopback beside the current folder's files."""

import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.needs import unavailable


class _Files(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def app_showing(path):
    """The address at which the app shows this file."""
    app = os.environ.get("BAKEOFF_TEST_COMPARATOR_APP")
    if not app or not Path(app).is_dir():
        unavailable("BAKEOFF_TEST_COMPARATOR_APP does not name the `data` folder of the llm-comparator wheel")
    with serving(app) as page, serving(Path(path).absolute().parent) as files:
        yield f"{page}/index.html?results_path={files}/{Path(path).name}"
