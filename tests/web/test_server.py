import http.client
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import pytest
from support.command import run
from support.comparator_files import saved
from support.scripted import fair, pairs

import bakeoff
from bakeoff.web import launch, matcher


def fetch(url, path=None, method="GET", body=None, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection("127.0.0.1", parts.port, timeout=120)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, path or f"{parts.path}?{parts.query}", body, named)
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return SimpleNamespace(status=response.status, text=text, headers=response.headers)


@pytest.fixture
def url():
    with bakeoff.view(saved(), port=0) as viewer:
        yield viewer.url


def test_the_command_prints_a_url_whose_html_holds_the_first_rows():
    command = [sys.executable, "-m", "bakeoff", "view", saved(), "--no-open", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            response = fetch(address)
        finally:
            process.terminate()
    assert (address.startswith("http://127.0.0.1:"), "Prompt 24 on dogs" in response.text) == (True, True)
    assert "default-src 'none'; script-src 'self'" in response.headers["content-security-policy"]


def test_a_wrong_run_file_or_port_exits_2(url):
    wrong = (["nope"], ["nope.json"], ["--port", urlsplit(url).port], ["--reasons", "openai:x"])
    assert [run("view", "--no-open", *each).status for each in wrong] == [2] * 4


def test_foreign_hosts_and_origins_are_refused(url):
    labels = f"{urlsplit(url).path}/labels"
    refused = [
        fetch(url, Host="evil.example"),
        fetch(url, Host="127.0.0.1.evil.example"),
        fetch(url, Origin="http://evil.example"),
        fetch(url, labels, "POST", "choice=a&position=0", Origin="null"),
        fetch(url, labels, "POST", "choice=a&position=0", Sec_Fetch_Site="same-site"),
    ]
    assert [each.status for each in refused] == [403] * 5
    assert (bakeoff.load().to_dict()["human"], fetch(url, Host="localhost:1").status) == (None, 200)


def test_an_address_off_loopback_needs_the_token(monkeypatch):
    # The socket stays on loopback; only the launcher is told otherwise.
    monkeypatch.setattr(
        launch, "ip_address", lambda _: SimpleNamespace(is_loopback=False, is_unspecified=False)
    )
    with bakeoff.view(port=0) as viewer:
        assert [fetch(viewer.url, path).status for path in ("/", "/?token=wrong", "/static/viewer.js")] == [
            403
        ] * 3
        welcome = fetch(viewer.url)
        assert (welcome.status, welcome.headers["location"]) == (303, "/")
        assert fetch(viewer.url, "/", Cookie=welcome.headers["set-cookie"].split(";")[0]).status == 200


def test_results_path_stays_under_the_served_folder(monkeypatch):
    outside = Path(saved()).absolute()
    Path("served").mkdir()
    Path("served/link.json").symlink_to(outside)
    monkeypatch.chdir("served")
    with bakeoff.view(port=0) as viewer:
        for path in ("../results.json", outside, "link.json", f"file://{outside}"):
            assert fetch(viewer.url, f"/?results_path={path}").status == 400


def test_an_oversized_upload_is_refused_before_it_is_read(url):
    response = fetch(url, "/import", "POST", Content_Length=str(10**10))
    assert (response.status, "limit of 200 MB" in response.text) == (400, True)


def test_no_pattern_hangs_the_server(monkeypatch):
    rows = [{**pairs("a")[0], "response_a": "quality 1 " + "a" * 2_000_000 + "!"}]
    with bakeoff.view(bakeoff.compare(rows, judge=fair), port=0) as viewer:
        assert "<b>1</b> of 1" in fetch(f"{viewer.url}?q.a={quote('(a|aa)+b|quality')}").text
        monkeypatch.setattr(matcher, "SECONDS", 1)
        assert "took too long" in fetch(f"{viewer.url}?fn.slow={quote('count:(?s).*NEVER|.')}").text
        monkeypatch.setattr(matcher, "SECONDS", 100)
        assert "<b>0</b> of 1" in fetch(f"{viewer.url}?q.a=absent").text


@pytest.mark.parametrize(
    "query",
    ["rows=x&page=1e99&open=1e99&threshold=nan", "f.nope=1", "sort=-nope&fn=nope&q.nope=x", "f.score=9"],
)
def test_a_mangled_url_still_gives_a_page(url, query):
    assert fetch(f"{url}?{query}").status == 200


def test_in_a_notebook_it_shows_inline(monkeypatch):
    calls = []
    colab = SimpleNamespace(
        output=SimpleNamespace(serve_kernel_port_as_iframe=lambda port, **more: calls.append(more))
    )
    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    with bakeoff.view(saved(), port=0, height=500) as viewer:
        assert f'<iframe src="{viewer.url}"' in viewer._repr_html_()
        assert "frame-ancestors" not in fetch(viewer.url).headers["content-security-policy"]
        viewer._ipython_display_()
    assert calls == [{"path": urlsplit(viewer.url).path, "height": 500}]
