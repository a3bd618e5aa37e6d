"""A notebook whose kernel is on another machine, behind a stand-in for jupyter-server-proxy."""

import http.client
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from support.scripted import fair, pairs

import bakeoff

PREFIX = "/user/me/"


class Jupyter(BaseHTTPRequestHandler):
    """Serves a cell's output, and passes on what is under its proxy's path."""

    def do_GET(self):
        if not self.path.startswith(f"{PREFIX}proxy/"):
            self.server.own_paths.append(self.path)
            page = f'<link rel="icon" href="data:,">{self.server.output}'
            self.answer(200, [("Content-Type", "text/html")], page.encode())
            return
        port, _, path = self.path.removeprefix(f"{PREFIX}proxy/").partition("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        viewer = http.client.HTTPConnection("127.0.0.1", int(port), timeout=120)
        viewer.request(self.command, f"/{path}", body, dict(self.headers))
        response = viewer.getresponse()
        self.answer(response.status, response.getheaders(), response.read())
        viewer.close()

    def do_POST(self):
        self.do_GET()

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def jupyter(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", PREFIX)
    with ThreadingHTTPServer(("127.0.0.1", 0), Jupyter) as server:
        server.own_paths = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_frame_reaches_the_viewer_only_through_the_notebooks_server(tab, jupyter):
    page, notebook, asked = tab.page, f"http://localhost:{jupyter.server_port}", []
    page.on("request", lambda request: asked.append(request.url))
    with bakeoff.view(bakeoff.compare(pairs("abb"), judge=fair), port=0) as viewer:
        jupyter.output = viewer._repr_html_()
        page.goto(f"{notebook}/notebook")
        frame = page.frame_locator("iframe")
        frame.locator(".outcomes").get_by_role("link", name="B wins").click()
        expect(frame.locator("#count b")).to_have_text("2")
        with page.frames[1].expect_navigation():
            frame.get_by_role("link", name="Label", exact=True).click()
        frame.get_by_role("button", name="Tie").click()
        expect(frame.locator("#label-count")).to_have_text("1")
        frame.get_by_role("link", name="Bakeoff").click()
        expect(frame.locator(".runs tbody tr")).to_have_count(1)
        address = page.frames[1].url
        page.goto("about:blank")
        page.context.clear_cookies()
        assert page.request.get(address).status == 403
    assert ([x for x in asked if not x.startswith(notebook)], jupyter.own_paths) == ([], ["/notebook"])
